"""What is left of a run's name without the parts that differ from seed to seed."""

import re
from collections import Counter
from collections.abc import Sequence

_SEED = re.compile(r"(?<![a-z])(?:seed|run|trial|rep|s)[ _=-]?\d+(?![\w.])|seed[ _=-]?\d+", re.I)
_INNER_SEED = re.compile(r"(?<![a-z\d])(?:run|trial|rep|sd?)[ _=-]?\d+(?=_)", re.I)
# Not the end of 0.5, of 1e-3 or of CartPole-v1.
_LAST_NUMBER = re.compile(r"(?<![\d.])(?<!\de-)(?<!\de)(?<!-v)\d+$")

_YEAR, _MONTH, _DAY = r"20[1-4]\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_HOUR, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_CLOCK = rf"{_HOUR}[-_:.h]?{_SIXTY}(?:[-_:.m]?{_SIXTY}(?:[-_.]\d{{6}}|\.\d+)?[sZ]?)?"
_THEN = r"(?:[-_ T/.]{1,3})"
_STAMPS = (
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}",
    # Ray Tune's trial id, and the eight characters that it once put straight after the time.
    r"(?<=_)[\da-f]{5}_\d{5}(?:_\d+(?=_))?",
    rf"{_YEAR}-{_MONTH}-{_DAY}_\d\d-\d\d-\d\d[a-z\d_]{{8}}$",
    rf"{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}(?:{_THEN}?{_CLOCK})?",
    rf"{_DAY}[-_.]{_DAY}[-_.]{_YEAR}(?:{_THEN}{_CLOCK})?",
    rf"(?<![A-Za-z])[12]\d(?P<mark>[-_.]?){_MONTH}(?P=mark){_DAY}{_THEN}{_CLOCK}",
    # With no year it could be two sizes, as in 1024_2048.
    rf"(?!1024[-_](?:1024|2048)){_MONTH}[-_.]?{_DAY}{_THEN}{_CLOCK}(?<!000)",
    # PyTorch and the Trainer follow this one with the machine's name.
    rf"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec){_DAY}_{_CLOCK}(?:_[^_/]+$)?",
    rf"{_HOUR}[-:]{_SIXTY}[-:]{_SIXTY}",
    r"1[4-9](?!0{7})\d{8}(?:\d{3}|\.\d+)?",
)
_STAMP = re.compile(rf"(?<!\d)(?<!\d\.)(?:{'|'.join(_STAMPS)})(?!\d)")
_WORD = re.compile(r"(?<![^\W_])(?<!\d\.)[A-Za-z\d]{4,}(?![^\W_]|\.\d)")
_SETTING = re.compile(r"[A-Za-z]+\d+(?:e\d+|[kmbKMB])?|\d+(?:e\d+|[kmbKMB])?")


def tidy(name: str) -> str:
    return re.sub(r"([ _/=,-])[ _/=,-]+", r"\1", name).strip(" _/=,-")


def names_a_seed(name: str) -> bool:
    return bool(_SEED.search(name) or _INNER_SEED.search(name))


def without_seed(name: str) -> str:
    """A name without its seed.

    `ppo_seed3`, `ppo/s3` and `ppo-3` are all `ppo`. Of `seed3`, nothing is left.
    """
    marker = next((m for m in (_SEED, _INNER_SEED) if m.search(name)), _LAST_NUMBER)
    return tidy(marker.sub("", name))


def without_stamps(names: Sequence[str]) -> list[str]:
    """Each name without its date, time and hash. One that has none stays exactly as it is."""
    undated = [_STAMP.sub("", name) for name in names]
    hashes = _hashes([_WORD.findall(name) for name in undated])
    bare = (_WORD.sub(lambda word: "" if word[0] in hashes else word[0], name) for name in undated)
    return [new if new == old else tidy(new) for old, new in zip(names, bare, strict=True)]


def _hashes(words: Sequence[Sequence[str]]) -> set[str]:
    """The words that are hashes.

    A hash is in one name only. It may be all digits by chance, so its fellows vouch for it.
    """
    uses = Counter(word for found in words for word in set(found))
    by_shape: dict[tuple[int, int], list[str]] = {}
    for found in words:
        own = [word for word in found if uses[word] == 1 and not _SEED.fullmatch(word)]
        for place, word in enumerate(reversed(own)):
            by_shape.setdefault((place, len(word)), []).append(word)
    return {
        word
        for alike in by_shape.values()
        if len(alike) > 1 and 2 * sum(map(_looks_random, alike)) >= len(alike)
        for word in alike
    }


def _looks_random(word: str) -> bool:
    is_hex = re.fullmatch(r"[\da-f]+", word) and not (word.isalpha() or _SETTING.fullmatch(word))
    is_mixed = len(word) >= 6 and re.search(r"\d[A-Za-z]", word) and not _SETTING.fullmatch(word)
    return bool(is_hex or (is_mixed and not word.isdigit()))
