"""Which models are versions of one, and which came later. Only its gains are called fixes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rl_core.curves.names import is_setting
from rl_core.vocabulary import word_set, words
from rl_core.wording import natural

_VERSION = re.compile(
    r"(?P<date>20\d\d-?[01]\d-?[0-3]\d(?:t\d\d[-:]\d\d[-:]\d\d)?)(?!\d)"
    r"|(?:(?P<mark>(?<![a-z])(?:v|version|release|steps?|checkpoint|ckpt|iter|iteration|epoch)"
    r"[-_=: ]?|@)|(?<![\d.=])(?=\d+\.\d))"
    r"(?P<number>\d{1,15}(?:\.\d{1,15})*+)(?P<scale>[km])?"
    r"(?:[-.]?(?P<stage>dev|alpha|beta|pre|rc)\.?(?P<turn>\d{0,15}))?(?![a-z\d])"
)
_STAGES = ("dev", "alpha", "beta", "pre", "rc", None)
#: After these, a number such as 1.5 is a setting.
_SETTINGS = word_set("t temp p top alpha beta gamma lambda kl cfg scale penalty weight wd ratio")
_SCALES = {"k": 1e3, "m": 1e6}
_OLD_WORDS = {"old", "older", "baseline", "before", "previous"}
_NEW_WORDS = {"new", "newer", "candidate", "after"}
#: Within a longer name, such as `bert-base`, these mean something else.
_OLD_NAMES = {"base", "control"}


class Newer(NamedTuple):
    name: str
    #: What shows it, as in "going by the baseline".
    basis: str


def newer_of(a: str, b: str, baseline: str | None, days: tuple[str, str]) -> Newer | None:
    """The later of two models.

    None if nothing says. `days` are the ISO dates of their logs, or empty.
    """
    if baseline in (a, b):
        return Newer(b if baseline == a else a, "the baseline")
    if age_word(a) != age_word(b):
        return Newer(max(a, b, key=age_word), "the names")
    (stem_a, version_a), (stem_b, version_b) = _versions(a), _versions(b)
    if stem_a == stem_b and version_a != version_b:
        return Newer(a if version_a > version_b else b, "the names")
    if not all(days) or days[0] == days[1]:
        return None
    earlier, later = (a, b) if days[0] < days[1] else (b, a)
    if _numbers(later) and _numbers(later) < _numbers(earlier):
        return None  # gpt-4 is no newer than gpt-5 for having been evaluated later.
    return Newer(later, "the dates of the logs")


def age_word(model: str) -> int:
    """1 if its name calls it new, -1 if old, and otherwise 0."""
    name = model.casefold().rpartition("/")[2]
    words = set(re.findall(r"[a-z]+", name))
    return bool(words & _NEW_WORDS) - (bool(words & _OLD_WORDS) or name in _OLD_NAMES)


def _versions(model: str) -> tuple[str, list[list[float]]]:
    """The name without its versions, steps and dates, and those. A size or a seed is none."""
    name, versions = model.casefold(), []

    def taken(found: re.Match[str]) -> str:
        if found["date"]:
            versions.append([float(re.sub(r"\D", "", found["date"]).ljust(14, "0"))])
            return "#"
        parts = [float(part) for part in found["number"].split(".")]
        if not found["mark"] and (found["scale"] or _is_a_setting(name[: found.start()], parts)):
            return found[0]
        if found["scale"] and len(parts) < 3:
            parts = [float(found["number"]) * _SCALES[found["scale"]]]
        padding = [0.0] * (4 - len(parts))
        versions.append([*parts, *padding, _STAGES.index(found["stage"]), int(found["turn"] or 0)])
        return "#"

    return _VERSION.sub(taken, name), versions


def _is_a_setting(before: str, parts: Sequence[float]) -> bool:
    """Whether a bare number such as 0.7 or 1.5 is more likely a temperature than a version."""
    last = words(before)[-1:]
    is_named = bool(last) and (last[0] in _SETTINGS or is_setting(last[0]))
    return len(parts) < 3 and (is_named or parts[0] == 0)


def lineages(models: Sequence[str]) -> list[list[str]]:
    """Each set of models whose names differ only in a version, date or step, oldest first."""
    stems: dict[str, list[str]] = {}
    for model in sorted(models, key=lambda model: _versions(model)[1]):
        stems.setdefault(_versions(model)[0], []).append(model)
    found = [own for own in stems.values() if len({str(_versions(m)[1]) for m in own}) > 1]
    return sorted(found, key=len, reverse=True)


def in_order(models: Sequence[str], days: Sequence[str]) -> tuple[list[str], str]:
    """Models that are said to be versions of one, oldest first, and what shows that order."""
    for lineage in lineages(models):
        if len(lineage) == len(models):
            return lineage, "their names"
    if len({re.sub(r"\d+", "#", model) for model in models}) == 1:
        return sorted(models, key=natural), "their names"
    if all(days) and len(set(days)) == len(days):
        return [
            model for _, model in sorted(zip(days, models, strict=True))
        ], "the dates of the logs"
    return sorted(models, key=age_word), "the order in which they were given"


def _numbers(model: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,15}", model)]
