"""Whether logs that are ranked together hold the same battles, as two exports of one sheet do."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.battles.log import Battles
from rl_core.typing import BoolArray
from rl_core.wording import counted

Keys = NDArray[np.uint64]

_LEAST_ROWS, _MOST_LOGS, _MOST_NOTES, _NEARLY_ALL = 5, 100, 5, 0.9
#: Fewer rows than this can be the same in two logs by chance.
_LEAST_COPIED = 20


@dataclass(frozen=True, eq=False)
class Overlap:
    """Each log without the rows that are plainly copies of another's, and what to say of that."""

    battles: dict[str, Battles]
    notes: tuple[str, ...]


def without_copies(logs: Mapping[str, Battles]) -> Overlap:
    """Drop the rows of each log that are plainly copies of another's.

    Two rows with the same models and result are usual, so more than that must be shared.
    """
    kept, notes = dict(logs), []
    largest = sorted(logs, key=lambda name: (-len(logs[name]), name))[:_MOST_LOGS]
    keys = {name: _keys(logs[name]) for name in largest} if len(logs) > 1 else {}
    for long, short in combinations(keys, 2):
        if not (len(kept[long]) and len(kept[short])):
            continue
        count = _shared(keys[long], keys[short])
        if not count:
            continue
        copied = _copied(kept[short], kept[long], keys[short], keys[long])
        if copied.any():
            kept[short] = kept[short].select(~copied)
            keys[short] = {name: own[~copied] for name, own in keys[short].items()}
            rows = counted(int(copied.sum()), "row")
            notes.append(f"{long} has {rows} of {short} too. Each counts once.")
        else:
            first, second = sorted((long, short))
            verb = "seems" if count == 1 else "seem"
            notes.append(
                f"{counted(count, 'row')} of {first} {verb} to be in {second} too. That could be "
                "chance, so both count. If they are the same battles, rank only one of the two."
            )
    return Overlap(kept, tuple(notes[:_MOST_NOTES]))


def _copied(
    short: Battles, long: Battles, short_keys: Mapping[str, Keys], long_keys: Mapping[str, Keys]
) -> BoolArray:
    """The rows of `short` that `long` has too, in every column, if chance cannot explain that."""
    known = [name for name in short_keys if name in long_keys]
    columns = [str(name) for name in short.columns if name in list(long.columns)]
    own, other = (
        _mixed([*(keys[name] for name in known), *(_hashed(log, name) for name in columns)])
        for log, keys in ((short, short_keys), (long, long_keys))
    )
    # Two exports may cover periods that only overlap.
    within = np.ones(len(own), dtype=bool)
    if "time" in known:
        within = (short.time >= long.time.min()) & (short.time <= long.time.max())
    turn = pd.Series(own).groupby(own).cumcount().to_numpy()
    matched: BoolArray = turn < pd.Series(other).value_counts().reindex(own).to_numpy()
    distinct = len(np.unique(own[within]))
    if distinct >= max(_LEAST_COPIED, within.sum() / 3) and matched[within].mean() >= 0.98:
        return matched
    # Where rows are much alike, only their order shows a copy.
    is_varied = (own != np.roll(own, 1)).sum() >= _LEAST_COPIED / 2
    ends = other[: len(own)], other[-len(own) :]
    is_copy = is_varied and any(np.array_equal(own, end) for end in ends)
    return np.full(len(own), is_copy)


def _hashed(battles: Battles, column: str) -> Keys:
    labels = battles.labels(column)
    return pd.util.hash_array(np.array([*labels.values, ""], object))[labels.codes]


def _keys(battles: Battles) -> dict[str, Keys]:
    """For each row, a hash of its result, and of each thing that is known about it."""
    names = pd.util.hash_array(np.array(battles.models, dtype=object))
    found = {"result": _mixed([names[battles.a], names[battles.b], battles.outcome.astype(float)])}
    for role in ("prompt", "judge", "experiment"):
        if role in battles.roles:
            found[role] = _hashed(battles, battles.roles[role])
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
