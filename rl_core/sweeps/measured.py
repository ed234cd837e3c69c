"""Which columns were set before each trial, and which were measured in it, if nothing marks them.

Settings come from a grid, or are drawn evenly and whatever the others are. Names break ties.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from math import prod, sqrt

import numpy as np

from rl_core.curves.names import better_way, is_bookkeeping, is_diagnostic, is_setting
from rl_core.sweeps.effects import Axis, effects, unevenness
from rl_core.typing import FloatArray
from rl_core.vocabulary import verdict_of, word_set, words

_MOST_IN_A_GRID = 8
#: From this many values on, an even spread is no chance.
_MANY = 100
#: Of the values that are drawn evenly, 97% are less uneven than this over the root of their count.
_UNEVEN = 0.62
#: Even draws deviate by 0.29 of their range or more. Measured values bunch in the middle.
_BUNCHED = 0.26
_STARTS_A_SETTING = word_set("target init initial")
_ENDS_A_SETTING = word_set(
    "coef coeff coefficient range clip scale weight factor lambda tau beta temperature warmup freq "
    "interval size dim layer unit"
)
_OF_A_RESULT = word_set("final best last peak mean avg average duration minute hour")


def left_out(
    axes: Mapping[str, Axis], unmarked: Collection[str], results: FloatArray
) -> tuple[list[str], list[str]]:
    """Of the `unmarked` columns, those that were measured, and those that may have been."""
    unsure = [name for name in axes if name in unmarked and not _is_set(name, axes[name])]
    measured = [n for n in unsure if _is_named_like_a_result(n) and not _has_few_values(axes[n])]
    rest = {name: axis for name, axis in axes.items() if name not in measured}
    # Beside a whole grid, nothing is left to draw.
    is_grid = _is_whole_grid([axis for name, axis in rest.items() if name not in unsure])
    unsure = [name for name in unsure if name in rest]
    return measured, [name for name in unsure if is_grid or not _was_drawn(name, rest, results)]


def _is_set(name: str, axis: Axis) -> bool:
    if _is_named_like_a_setting(name):
        return True
    if not axis.numbers and not all(verdict_of(str(level)) for level in axis.levels):
        return True
    counts = set(Counter(axis.values).values())
    if len(counts) == 1 and counts != {1}:
        return True
    if _is_named_like_a_result(name):
        return False
    return _has_few_values(axis) or (axis.is_numeric and _unevenness(axis) < 1e-3)


def _has_few_values(axis: Axis) -> bool:
    """Whether its values could be those of a grid.

    In a small table each may occur once, but those that a person chose are round.
    """
    is_round = all(float(f"{n:.2g}") == n or np.log2(abs(n)) % 1 == 0 for n in axis.numbers)
    count = len(axis.levels)
    return count <= _MOST_IN_A_GRID and (is_round or count <= len(axis.values) / 2)


def _is_named_like_a_setting(name: str) -> bool:
    parts = words(name)
    is_tuned = bool(_STARTS_A_SETTING & {*parts[:1]} or _ENDS_A_SETTING & {*parts[-1:]})
    return is_setting(name) or (is_tuned and _OF_A_RESULT.isdisjoint(parts))


def _is_named_like_a_result(name: str) -> bool:
    if better_way(name) or is_diagnostic(name) or is_bookkeeping(name):
        return True
    return name.casefold() in ("converged", "diverged") or not _OF_A_RESULT.isdisjoint(words(name))


def _is_whole_grid(axes: list[Axis]) -> bool:
    counts = Counter(zip(*(axis.values for axis in axes), strict=True))
    is_whole = len(counts) == prod(len(set(axis.values)) for axis in axes)
    return len(counts) > 2 and is_whole and len(set(counts.values())) == 1


def _was_drawn(name: str, axes: Mapping[str, Axis], results: FloatArray) -> bool:
    axis = axes[name]
    if not axis.is_numeric or _unevenness(axis) > _UNEVEN / sqrt(len(axis.numbers)):
        return False
    places = np.nan_to_num([axis.position(value) for value in axis.values], nan=0.5)
    if np.std([axis.position(number) for number in axis.numbers]) < _BUNCHED:
        return False
    others = {other: own for other, own in axes.items() if other != name}
    if any(effect.matters for effect in effects(others, places).values()):
        return False
    # Another measure of the result rises or falls with it. A setting is usually best in between.
    effect = effects({name: axis}, results)[name]
    if not effect.matters or len(axis.numbers) >= _MANY:
        return True
    return bool(np.corrcoef(places, results)[0, 1] ** 2 < 0.7 * effect.importance)


def _unevenness(axis: Axis) -> float:
    return unevenness(np.array([axis.position(number) for number in axis.numbers]))
