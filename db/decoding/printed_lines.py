"""The named figures in one line that a training job printed."""

import re
from collections.abc import Iterator
from functools import lru_cache

from db.decoding.table import unique_names
from rl_core.curves import names

Figures = list[tuple[str, float]]

#: The position of a progress bar is named by this and its total, which tells the bars apart.
BAR = "_bar/"

DECORATION = re.compile(
    r"(?:\x1b|␛|\^\[|#033)\[[0-9;?]*[A-Za-z]|\[\d\d?(?:;\d+)*m|[\0\b\ufeff]"
    r"|\([^()]{0,80}pid=\d+[^()]{0,40}\)"  # Ray names the process.
    r"|\b(?:np\.\w+|numpy\.\w+|tensor|array|Array)\(\[*"
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\b\d\d?:\d\d:\d\d(?:[.,]\d+)?")
_PLACE_IN_CODE = re.compile(r"\.(?:py|cc)\W{1,2}(?:line:)?\d+|:[\w<>]+:\d+ - ")
NUMBER = (
    r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
    r"|[-+]?(?i:nan|inf(?:inity)?)"
)
_FIGURE = re.compile(
    rf"(?<![\w.])(?P<number>(?>{NUMBER}))(?P<unit>%|m?s|[kKM])?(?![\w]|[-:.]\d)"
    rf"(?:\s?/\s?\d[\d,]*(?<!,))?(?:\s*(?:\+/?-|±)\s*(?:{NUMBER}))?"
)
SCALE = {"%": 0.01, "k": 1e3, "K": 1e3, "M": 1e6}
_ITEM = re.compile(rf"""['"]([^'"]{{1,200}})['"]: *['"]?({NUMBER})['")\]]*(?=[,}}])""")
_VERL = re.compile(r"\bstep:\d+ - \S+:")
_BOX_ROW = re.compile(r"(?:^|\s)\| +([^|]{1,200}?) *\| +([^|]{0,80}?) *\|$")
TQDM = re.compile(r"\d+%\|[^|]{0,400}\| *(\d+)/(\d+) \[[^,\]]*(?:,[^,\]]*)?")
KERAS = re.compile(r"^\s*(\d+)/(\d+) +(?:\[[=>.]+\]|━+)")
_HEADING = re.compile(
    r"(?<![\w/.])(?:eval|evaluation|val|validation|test)(?: set)?"
    r"(?: (?:results?|metrics|summary)\W*|\s*:)$",
    re.IGNORECASE,
)
_BREAK = re.compile(r"[,;|\t:=\[\]{}>*]| -+ |  |[.!] |\((?![^()]*\))|^[^(]*\)")
_PROSE = re.compile(
    r"^.*\b(?:INFO|DEBUG|WARNING|with|and|got|finished|done|completed|secs?|seconds)\b "
)
#: As in `Mean loss after 3 epochs is 0.5`.
_AFTER = re.compile(r"(\w+) after (\d+) (epoch|step|episode|iteration)s?(?: is| was)?[:= ]+", re.I)
#: As in `[epoch3]`, but not in a path such as `out/epoch3.pt`.
_JOINED = re.compile(r"(?<![^\s\[(|,])(epoch|episode|iter|step)(?=\d+(?:[\s\]):,|]|/\d))", re.I)
_WIDE_MARKS = str.maketrans("：，；｜＝％（）【】", ":,;|=%()[]")
#: Chinese leaves no space between its own words and a number or an English word.
_CHANGE_OF_SCRIPT = re.compile(r"(?<=[一-鿿])(?=[A-Za-z\d])|(?<=[A-Za-z\d])(?=[一-鿿])")
#: Chinese puts the number of an epoch or a step before its name.
_ORDINAL = re.compile(r"第\s*(\d+)(?:\s*/\s*\d+)?\s*[个次]?\s*(轮次?|步|回合|迭代|[A-Za-z]+)")
_NEXT_IN_LIST = re.compile(rf",? *(?:{NUMBER})[, \]]")
#: As in `Best epoch 3, accuracy 0.9`, which recalls figures that were printed before.
_RECALLS = re.compile(r"\D*\bbest\b", re.IGNORECASE)
_QUALIFIERS = frozenset(
    {"avg", "average", "mean", "total", "best", "max", "min", "running", "moving", "last", "std"}
    | names.TRAINING
    | names.EVALUATION
    | {"global", "episode", "episodic", "policy", "value", "actor", "critic", "entropy"}
)
_SETTINGS = frozenset({"lr", "epsilon", "eps", "entropy", "kl", "fps", "length"})


def undecorated(line: str) -> str:
    """Without colour codes, Ray's prefix, and the wrappers in which arrays print a number."""
    return DECORATION.sub("", line).strip()


def time_of(line: str) -> str | None:
    found = _TIME.search(line, 0, 60)
    return found[0] if found and found[1] else None


def box_row(line: str) -> tuple[str, str] | None:
    """A name and a value in one of the boxes that Stable-Baselines3 and Baselines print."""
    found = _BOX_ROW.search(line) if line.endswith("|") and line.count("|") in (3, 4, 5) else None
    return (found[1], found[2]) if found and line[: found.start()][-1:] != "|" else None


def heads_evaluation(line: str) -> bool:
    """Such as `Evaluation results:`, above figures that do not say that they are held out."""
    return bool(_HEADING.search(line[-60:]))


def number(text: str) -> float | None:
    return float(text.replace(",", "")) if re.fullmatch(NUMBER, text) else None


def of_tool(line: str) -> Figures:
    """Those of a dict, as the Trainer prints, or of one of verl's lines."""
    if found := _VERL.search(line):
        pairs = (part.rpartition(":") for part in line[found.start() :].split(" - "))
        read = ((key, number(text.strip().partition(" ")[0].rstrip(")"))) for key, _, text in pairs)
        return [(key, value) for key, value in read if key and value is not None]
    start = line.find("{")
    if start < 0 or "}" not in line:
        return []
    figures = [(key, float(text.replace(",", ""))) for key, text in _ITEM.findall(line, start)]
    if not any(is_goal(key) for key, _ in figures):
        return []
    return [pair for pair in of_prose(line[:start]) if is_counter(pair[0])] + figures


def of_prose(line: str) -> Figures:
    """Such as `Epoch [3/10] Loss: 0.3`, `step=3 reward=5` or a progress bar's postfix."""
    if line.startswith(("wandb:", "│", "┃", "╭")):  # A closing summary, or tables of completions.
        return []
    bars: Figures = []
    if keras := KERAS.match(line):
        if keras[1] != keras[2]:  # A running mean, which the end of the epoch overwrites.
            return []
        line = line[keras.end() :]
    elif "%|" in line and (bar := TQDM.search(line)):
        bars = [(BAR + bar[2], float(bar[1]))]
        line = f"{line[: bar.start()]},{line[bar.end() :]}"
    line = _PLACE_IN_CODE.sub(",", _TIME.sub(",", _spaced(line)))
    if " after " in line and (late := _AFTER.search(line)) and is_goal(late[1]):
        line = f"{line[: late.end(1)]}: {line[late.end() :]}, {late[3]}: {late[2]}"
    pairs = list(_pairs(line))
    keys = unique_names([key for key, _ in pairs])
    if len(keys) > 1 and _RECALLS.match(line) and is_counter(keys[0].rpartition(" ")[2]):
        keys = [key if "best" in key.lower() else f"best {key}" for key in keys]
    return bars + [(key, value) for key, (_, value) in zip(keys, pairs, strict=True)]


def _spaced(line: str) -> str:
    """With plain punctuation, and a space between a name and its number."""
    if not line.isascii():
        line = _ORDINAL.sub(r",\2 \1,", line.translate(_WIDE_MARKS))
        line = _CHANGE_OF_SCRIPT.sub(" ", line)
    counters = _JOINED.findall(line)
    if counters and len(set(counters)) == len(counters):  # `step1` and `step2` together are names.
        return _JOINED.sub(r"\1 ", line)
    return line


def _pairs(line: str) -> Iterator[tuple[str, float]]:
    """After a word such as `Eval`, the figures are held out until a word such as `Train`."""
    at, held_out = 0, False
    for found in _FIGURE.finditer(line):
        before = line[max(at, found.start() - 120) : found.start()]
        key, stage = _key(before)
        if not key:
            continue
        at, held_out = found.end(), held_out if stage is None else stage
        if before.endswith("[") and _NEXT_IN_LIST.match(line, at) and not is_counter(key):
            key += "[0]"  # The first of a list does not stand for all of it.
        if held_out and not (is_counter(key) or names.is_evaluation(key)):
            key = f"eval/{key}"
        yield key, float(found["number"].replace(",", "")) * SCALE.get(found["unit"], 1)


@lru_cache(maxsize=5_000)
def _key(before: str) -> tuple[str, bool | None]:
    """The name of the number that follows, if it has one, and whether a stage is named."""
    spoken = re.findall(r"(?<![\w/.-])[a-z]+(?![\w/-])", before.lower())
    stages = [w for w in spoken if names.is_evaluation(w) or w in names.TRAINING]
    stage = names.is_evaluation(stages[-1]) if stages else None
    text = before.rstrip(" \t[(#'\"")
    is_stated = text.endswith((":", "="))
    text = re.sub(r" (?:is|was|of)$", "", text.rstrip(":= \t'\""))
    words = _PROSE.sub("", _BREAK.split(text)[-1]).strip(" -#.'\"").split()[-7:]
    if not words or not any(map(str.isalpha, "".join(words))):
        return "", stage
    if not is_stated:
        if not (is_counter(words[-1]) or is_goal(words[-1]) or words[-1].lower() in _SETTINGS):
            return "", stage
        kept = 1
        while kept < len(words) and words[-kept - 1].lower() in _QUALIFIERS:
            kept += 1
        words = words[-kept:]
    if stage and is_counter(words[-1]) and "step" in words[-1].lower():
        words = words[-1:]  # An evaluation counts its own episodes, but the steps are training's.
    return " ".join(words), stage


@lru_cache(maxsize=5_000)
def is_counter(name: str) -> bool:
    return name.startswith(BAR) or bool(names.x_candidates([name]))


@lru_cache(maxsize=5_000)
def is_goal(name: str) -> bool:
    """Whether it is named like a reward, a score, an accuracy or a loss."""
    return len(name) > 2 and names.default_metric([name]) is not None
