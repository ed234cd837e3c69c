"""Whether logs that are ranked together hold the same battles, as two exports of one sheet do."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.battles.log import Battles
from rl_core.wording import counted

Keys = NDArray[np.uint64]

_LEAST_ROWS, _MOST_LOGS, _MOST_NOTES, _NEARLY_ALL = 5, 100, 5, 0.9


def overlap_notes(logs: Mapping[str, Battles]) -> list[str]:
    """Two rows with the same models and result are usual, so more than that must be shared."""
    if len(logs) < 2:
        return []
    largest = sorted(logs, key=lambda name: -len(logs[name]))[:_MOST_LOGS]
    keys = {name: _keys(logs[name]) for name in sorted(largest)}
    notes = [
        f"{counted(count, 'row')} of {first} seem{'s' * (count == 1)} to be in {second} too. "
        "Shared battles count twice, and make the intervals too narrow: rank only one of the two."
        for first, second in combinations(keys, 2)
        if (count := _shared(keys[first], keys[second]))
    ]
    return notes[:_MOST_NOTES]


def _keys(battles: Battles) -> dict[str, Keys]:
    """For each row, a hash of its result, and of each thing that is known about it."""
    names = pd.util.hash_array(np.array(battles.models, dtype=object))
    found = {"result": _mixed([names[battles.a], names[battles.b], battles.outcome.astype(float)])}
    for role in ("prompt", "judge", "experiment"):
        if role in battles.roles:
            labels = battles.labels(battles.roles[role])
            found[role] = pd.util.hash_array(np.array([*labels.values, ""], object))[labels.codes]
    if not np.isnan(battles.time).any():
        found["time"] = pd.util.hash_array(np.ascontiguousarray(battles.time))
    return found


def _mixed(parts: list[Keys]) -> Keys:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(parts))), index=False))


def _shared(first: Mapping[str, Keys], second: Mapping[str, Keys]) -> int:
    known = [name for name in first if name in second]
    short, long = sorted((_mixed([log[n] for n in known]) for log in (first, second)), key=len)
    count = int(pd.Series(short).isin(long).sum())
    if "time" in known or {"prompt", "judge"} <= set(known):
        return count
    if len(short) < _LEAST_ROWS or count < _NEARLY_ALL * len(short):
        return 0
    # Two judges often agree on nine prompts in ten, but hardly on all.
    if "prompt" in known:
        return count if count >= 0.98 * len(short) else 0
    # With nothing to tell one battle from another, only their order shows a copy.
    for part in (long[: len(short)], long[-len(short) :]):
        same, by_chance = (short == part).mean(), (short == np.roll(part, 1)).mean()
        if same == 1 or (same >= _NEARLY_ALL and by_chance < 0.6):
            return int((short == part).sum())
    return 0
