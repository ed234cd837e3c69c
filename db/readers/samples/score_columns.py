"""Which columns of a plain table hold scores: several of one model, or one for each model."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.table import Table, with_columns
from db.readers.roles import Profile, Roles, column_flags
from db.readers.samples.results import Score, is_usable, score_in
from db.readers.unnest import INHERITED
from rl_core.spelling import column_key
from rl_core.typing import FloatArray
from rl_core.vocabulary import ITEM_IDS, SUMMING_UP, direction, verdict_of, word_set

#: For each metric, the column of each model.
Wide = dict[str, dict[str, str]]

_PASSES = (
    *("correct", "is_correct", "correctness", "passed", "pass", "is_pass", "is_passed"),
    *("resolved", "is_resolved", "solved", "is_solved", "exact_match", "em"),
)
SCORES = ("score", *_PASSES, "acc", "accuracy", "reward", "grade", "match", "f1")
#: These may be about something else, such as whether the request went through.
_LESSER_PASSES = ("success", "is_success", "pass_fail", "result", "verdict", "outcome", "status")
LESSER_SCORES = (
    *_LESSER_PASSES,
    "ok",
    "valid",
    "is_valid",
    "matched",
    "is_match",
    "rating",
    "value",
)
COUNTS = ("n_correct", "num_correct", "correct_count", "n_solved", "num_solved")
_TRIES = (
    *("n_samples", "num_samples", "n_attempts", "num_attempts", "n_tries", "n_trials"),
    *("num_trials", "n_rollouts", "num_rollouts", "n_total", "num_total", "total", "n", "k"),
)
_SCORE_WORD = re.compile(
    r"(?<![a-z])(score|(is_)?correct|pass(ed)?|acc(uracy)?|success|ok)(?![a-z])"
)
_CRITERION = re.compile(
    r"(?<![a-z])(scores|rouge\w*|meteor|bert\w*|chrf|comet|mrr|ndcg|hit|faithful\w*|relevan\w+"
    r"|coheren\w+|fluency|helpful\w*|grounded\w*|similarity|safety|completeness|correctness"
    r"|quality|clarity|consistency|factual\w*|match|[a-z]+@\d+)(?![a-z])"
)
#: Columns that are neither a model nor its score.
_ASIDE = re.compile(
    r"(?<![a-z])(id|idx|index|unnamed|column|cost|tokens?|latency|time|seconds|ms|length|count|num"
    r"|^n(?=_)"
    r"|difficulty|level|label|target|gold|truth|expected|answers?|year|seed|total|mean|avg|average"
    r"|diff|delta|max|min|threshold|confidence|logprob|prob|weight|temperature|errors?|rank|is|has"
    r"|reason\w*|explanation|category|split|agree\w*|limit|cached?|elapsed|runtime|timeout"
    r"|(pars\w+|extract\w*|json|api|request|http)[_/](ok|success))"
    r"(?![a-z])"
)
#: What tells one model's scores apart.
_PARTS = re.compile(
    r"(judge|llm|human|auto|final|overall|raw|normali[sz]ed|strict|loose|exact|partial|format|eval"
    r"|retrieval|tool|tests?|keyword|semantic|metrics?|results?|norm|rate|top\d*|at|\d|[@^]\w+)([_/@]|$)"
)
_AT_K = re.compile(r"(?P<model>.+)[_ /-](?P<metric>[A-Za-z][A-Za-z\d]*@\d+)")
_TELLING = re.compile(r"pass|correct|wrong|solved|[✓✔✅]", re.IGNORECASE)
_MOST_VERDICTS = 12
_RIGHT = word_set(
    "correct correctness pass passed solved resolved exact match em score acc accuracy verdict"
)
#: Who graded an answer, or how.
_OF_GRADING = word_set(
    "is final overall answer judge judged grader llm human strict loose lenient relaxed fuzzy "
    "semantic normalized normalised"
)
#: Two ways to grade may differ on this share of the results without a word.
_MOST_DISAGREEING = 0.05
_PREDICTED = word_set("predicted prediction pred")
_TRUE = word_set("expected gold true target truth ground reference label actual correct")
_ANSWERS = word_set("pred prediction output response completion generation answer")
_OF_A_CLASS = word_set("answer class choice y model")
#: A word for a model's part in a comparison, a version such as `name-4`, or a size.
LIKE_A_MODEL = re.compile(
    r"(?<![a-z])(model|baseline|base|old|new|before|after|ours|candidate|control|(fine_?)?tuned"
    r"|checkpoint|ckpt|v\d+|\d+b|[a-z]{3,}[-_]?\d(\.\d|[a-z]|[-_][a-z]+))(?![a-z])"
)


def metrics_in(roles: Roles) -> dict[str, Score]:
    """The columns that are named or filled like scores, in its sample, the likeliest first."""
    worded = [profile for profile in roles.free() if _is_worded(profile.name)]
    worded.sort(key=lambda profile: profile.words.isdisjoint(SUMMING_UP))
    plain = roles.spelled(SCORES, nested=False)
    # A comparison of strings is only the first step towards a `final_correct`.
    is_literal = bool(plain) and plain[0] in roles.spelled(("exact_match", "em"))
    final = [p.name for p in worded if _is_of_answer(p) and p.words & {"final", "overall"}]
    tiers = (
        final if is_literal else [],
        plain,
        [profile.name for profile in roles.free(_says_pass_or_fail)],
        roles.spelled(SCORES),
        [profile.name for profile in worded],
        roles.spelled(LESSER_SCORES),
    )
    metrics, own = {}, {profile.name for profile in _own_columns(roles)}
    for name in dict.fromkeys(name for tier in tiers for name in tier if name in own):
        score, key = score_in(roles[name].sample, name), column_key(name).rpartition("/")[2]
        # `correct` may be the number of the right choice, and `result` the model's own answer.
        is_flag = is_named_as_flag(key)
        is_request = key == "status" and not _says_pass_or_fail(roles[name])
        is_request = is_request or (key == "ok" and len(roles[name].seen) == 1)
        is_score = is_usable(score) or _says_pass_or_fail(roles[name])
        if is_score and (score.is_share or not is_flag) and not is_request:
            metrics[name] = score
    return metrics


def _is_of_answer(profile: Profile) -> bool:
    """Whether it says that the whole answer was right, unlike `format_ok` or `retrieval_hit`."""
    rest = profile.words - _OF_GRADING
    return profile.is_verdict and bool(rest) and rest <= _RIGHT


def rival_of(roles: Roles, scores: Mapping[str, Score]) -> str:
    """Say if another column could as well be the main pass or fail, and often disagrees with it."""
    main, *others = scores
    if not roles[main].is_verdict:
        return ""
    ending = f"/{main.rpartition('/')[2]}"
    namesakes = [name for name in others if "/" in main and name.endswith(ending)]
    for name in others:
        if not (_is_of_answer(roles[name]) or (name in namesakes and roles[name].is_verdict)):
            continue
        both = np.column_stack([scores[main].values, scores[name].values])
        both = both[np.isfinite(both).all(axis=1)]
        differing = np.count_nonzero(both[:, 0] != both[:, 1])
        if differing > _MOST_DISAGREEING * len(scores[main].values):
            roles.doubt(f"{name} could be the score, and not {main}.", *column_flags(score=name))
            ours, theirs = both.mean(axis=0)
            return (
                f"This goes by {main}, which passes {ours:.0%} of the results in "
                f"{roles.table.path.name}, but {name} passes {theirs:.0%} and disagrees on "
                f"{differing:,} of {len(both):,}."
            )
    return ""


def is_named_as_flag(key: str) -> bool:
    return key in (*_PASSES, *LESSER_SCORES) and key not in ("correctness", "rating", "value")


def _own_columns(roles: Roles) -> list[Profile]:
    """A number that a row has from its parent sums up the parent's children."""
    inherited = roles.table.meta.get(INHERITED, ())
    return roles.free(lambda profile: profile.name not in inherited)


def with_matches(roles: Roles, metrics: Sequence[str]) -> Table | None:
    """The table with a column `matches`, if it has no verdict but a predicted and a true class."""
    if any(name in roles.spelled(SCORES) or roles[name].is_verdict for name in metrics):
        return None
    classes = roles.free(lambda p: (p.holds == "labels" or p.is_whole) and 1 < len(p.seen) <= 30)
    for said in (profile for profile in classes if profile.words & _PREDICTED):
        for true in (profile for profile in classes if profile.words & _TRUE):
            is_twin = (
                said.words - _PREDICTED - _TRUE - _OF_A_CLASS == true.words - _TRUE - _OF_A_CLASS
            )
            if is_twin and not true.words & _PREDICTED and said.share(true.seen.__contains__) > 0.7:
                first, second = (pc.utf8_lower(roles.table.text(p.name)) for p in (said, true))
                same = pc.if_else(pc.equal(second, ""), None, pc.equal(first, second))
                roles.doubt(f"an item counts as right where {said.name} equals {true.name}.")
                return with_columns(roles.table, matches=same.cast(pa.string()))[0]
    return None


def with_pass_rates(roles: Roles, count: str) -> tuple[Table, str]:
    """The table with a column `pass_rate`, and the column of tries that the `count` is out of.

    Totals that vary may be the sizes of subjects, whose mean would not be the model's score.
    """
    table = roles.table
    passes, has_ids = table.numbers(count).values, bool(roles.spelled(ITEM_IDS))
    own = [profile.name for profile in _own_columns(roles) if profile.is_whole]
    totals: dict[str, FloatArray | int] = {
        name: table.numbers(name).values
        for name in roles.spelled(_TRIES)
        if name in own and (has_ids or len(roles[name].seen) == 1)
    }
    # A setting of the whole file may count its items, unless some item passed that often.
    settings, most = table.meta.get("document") or {}, int(np.nanmax(passes))
    totals |= {name: most for name in _TRIES if most and settings.get(name) == most}
    for name, tries in totals.items():
        if count in own and not ((passes > tries) | (passes < 0)).any():
            rates = pa.array(passes / np.where(tries > 0, tries, np.nan), from_pandas=True)
            return with_columns(table, pass_rate=rates)[0], name
    why = f"{count} is a count, and no column says how many tries of one item it is out of."
    raise roles.lacking(why, column_flags(score=count))


def with_main_first(roles: Roles, metrics: dict[str, Score]) -> list[str]:
    """A score that never changes, beside a pass or fail column that does, may be no score."""
    main, *others = metrics
    varying = [name for name in others if len(roles[name].seen) > 1]
    if len(roles[main].seen) > 1 or roles[main].distinct > 2:
        return list(metrics)
    is_sure = main in roles.spelled(SCORES) or _says_pass_or_fail(roles[main])
    if not is_sure and not varying and not roles[main].is_verdict:
        varying = _varying_beside(roles, main)
    if not is_sure:
        return list(dict.fromkeys([*varying, *metrics]))
    verdicts = roles.spelled((*_PASSES, *_LESSER_PASSES))
    rivals = [name for name in varying if name in verdicts or _says_pass_or_fail(roles[name])]
    if rivals and len(set(roles[main].values) - {""}) == 1:
        raise roles.refusal(
            f"{main} is the same in every row, while {rivals[0]} passes some and fails others. "
            "Say which of them is the score.",
            *column_flags(score=rivals[0]),
        )
    return list(metrics)


def _varying_beside(roles: Roles, name: str) -> list[str]:
    """The other grades of the object that holds it, such as `judge/tone` beside `judge/safety`."""
    parent = name[: name.rfind("/") + 1]
    siblings = roles.free(lambda p: bool(parent) and p.name.startswith(parent))
    grades = (p for p in siblings if p.is_whole and not p.is_verdict and len(p.seen) > 1)
    return [p.name for p in grades if not _ASIDE.search(column_key(p.name))]


def _says_pass_or_fail(profile: Profile) -> bool:
    """In words that leave no doubt, unlike true and false, or the ok and error of a request."""
    if profile.holds != "labels" or len(profile.seen) > _MOST_VERDICTS or profile.is_flag:
        return False
    if not profile.words.isdisjoint(("expected", "gold", "truth", "label", "target", "predicted")):
        return False
    stated = profile.table.conventions.corrections
    telling = profile.share(lambda v: _TELLING.search(v) if verdict_of(v) else stated.meaning_of(v))
    return telling > (0 if profile.is_verdict else 0.15)


def _is_criterion(key: str) -> bool:
    return bool(_CRITERION.search(key) or direction(key))


def _is_worded(name: str) -> bool:
    key = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    is_aside = _ASIDE.search(re.sub(r"is_|answer_(?=\w)|total_|error_(?=rate)", "", key))
    return bool(_SCORE_WORD.search(key) or _is_criterion(key)) and not is_aside


def is_model_name(key: str) -> bool:
    """`base-max` and `name-4o` are models, and `base_tokens` is not."""
    sure = re.sub(r"(?<![a-z])(max|min|reason\w*)(?![a-z])", "", key)
    return bool(LIKE_A_MODEL.search(key)) and not (_ASIDE.search(sure) or _is_criterion(sure))


def model_columns(roles: Roles, is_of_one: bool, other: Sequence[str]) -> Wide:
    """Its scores, the main one first, if it has a column a model. The `other` are none.

    If the rest of a row `is_of_one` model, only names such as `base` and `v2` show several.
    """
    by_word: Wide = defaultdict(dict)
    plain: dict[str, Score] = {}
    has_criteria = False
    for profile in (own for own in _own_columns(roles) if own.name not in other):
        name = profile.name
        metric, own = _split_name(name)
        key = column_key(own)
        if (
            not key
            or key in LESSER_SCORES
            or not is_usable(score := score_in(profile.sample, name))
        ):
            continue
        if not is_model_name(key) and (_is_criterion(key) or _PARTS.match(key)):
            has_criteria = has_criteria or not _ASIDE.search(key)
        elif is_model_name(key) or not _ASIDE.search(key):
            if metric:
                by_word[metric][own] = name
            else:
                plain[name] = score
    answered, by_ending = _by_endings(roles, other)
    of_models = [
        columns
        for columns in (*by_word.values(), *(() if is_of_one else by_ending.values()))
        if any(is_model_name(column_key(model)) for model in columns)
    ]
    is_of_one = is_of_one or has_criteria
    for models in (*answered, *of_models, *(() if is_of_one else by_word.values())):
        if len(models) > 1:
            return {
                metric: {model: columns[model] for model in models}
                for metric, columns in (by_word | by_ending).items()
                if columns.keys() >= models.keys()
            }
    named = [name for name in plain if is_model_name(column_key(name))]
    if len(named) < 2 and (by_word or is_of_one):
        return {}
    scaled = _on_one_scale(plain, named)
    return {"score": {name: name for name in scaled}} if len(scaled) > 1 else {}


def _by_endings(roles: Roles, other: Sequence[str]) -> tuple[list[dict[str, str]], Wide]:
    """`x_f1` and `y_f1` may be one metric of two models, and are if there is an `x_output` too.

    It returns the columns that have answers, and then all by their metric.
    """
    by_ending: Wide = defaultdict(dict)
    answering = set()
    for name in (own.name for own in _own_columns(roles) if own.name not in other):
        for cut in reversed(list(re.finditer("[ _/-]", name))):
            stem, ending = name[: cut.start()], name[cut.end() :]
            if not _may_name_model(column_key(stem)):
                continue
            if column_key(ending) in _ANSWERS:
                answering.add(stem)
            elif _is_worded(ending) and roles[name].holds == "numbers":
                by_ending[ending][stem] = name
    answered = [{m: own[m] for m in own if m in answering} for own in by_ending.values()]
    return answered, by_ending


def _may_name_model(key: str) -> bool:
    is_other = _is_criterion(key) or _PARTS.match(key) or _ASIDE.search(key)
    return is_model_name(key) or bool(key and not is_other)


def _split_name(name: str) -> tuple[str, str]:
    """`base_correct`, `base_p@5` and `scores/base` are a metric and a model."""
    outer, _, inner = name.rpartition("/")
    if column_key(outer) in ("scores", "results", "rewards"):
        return "score", inner
    if at_k := _AT_K.fullmatch(name):
        return at_k["metric"], at_k["model"]
    word = _SCORE_WORD.search(column_key(name))
    if word is None:
        return "", name
    written = word[0].replace("_", "[ _-]") + "(?![a-z])"
    rest = re.sub(written, "", name, count=1, flags=re.IGNORECASE)
    return word[0], rest.strip("_-/:.() ")


def _on_one_scale(scores: dict[str, Score], named: Sequence[str]) -> list[str]:
    """Models are scored on one scale, where an age and a balance are not."""
    shares = [name for name, score in scores.items() if score.is_share]
    if len(shares) > 1 and (not named or set(named) & set(shares)):
        return shares
    tops = {name: float(np.nanmax(np.abs(score.values))) for name, score in scores.items()}
    top = max((tops[name] for name in named or tops), default=0)
    alike = [name for name in scores if name in named or top / 2 <= tops[name] <= top]
    return alike if named or (len(alike) == len(scores) and top <= 100) else []
