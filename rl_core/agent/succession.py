"""The order of an agent's releases, which one each replaced, and which were rolled back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rl_core.typing import IntArray

#: Fewer sessions in a row can be the stragglers of a rollout, or a pause in a canary's traffic.
_STRETCH = 20
#: A release's share of the traffic is judged by so many of its sessions.
_SAMPLE = 50
_STAGES = ("dev", "alpha", "beta", "pre", "rc", None)
_VERSION = re.compile(
    r"v?(?P<numbers>\d+(\.\d+)+)([-.]?(?P<stage>dev|alpha|beta|pre|rc)\.?(?P<turn>\d*))?"
)


@dataclass(frozen=True)
class Succession:
    #: Oldest first.
    order: tuple[str, ...]
    #: For each release but the oldest, the one that was serving when it came.
    replaced: Mapping[str, str]
    #: Those whose traffic has gone back to an older release.
    withdrawn: frozenset[str]

    def current(self, among: Sequence[str]) -> str | None:
        """The newest of these that still stands, or else the newest."""
        newest_first = [name for name in reversed(self.order) if name in among]
        standing = [name for name in newest_first if name not in self.withdrawn]
        return next(iter(standing or newest_first), None)


def succession_of(episodes: pd.DataFrame) -> Succession:
    """From all of an agent's episodes, in the order in which they began."""
    served, names = pd.factorize(episodes["release"])
    served = served[served >= 0]
    places = {str(name): np.flatnonzero(served == code) for code, name in enumerate(names)}
    is_timed = bool(episodes["created_at"].groupby(episodes["release"]).count().all())
    order = _oldest_first(places, is_timed)
    if not is_timed and order != list(places):  # The rows are not in the order in which they ran.
        return Succession(tuple(order), {new: old for old, new in pairwise(order)}, frozenset())
    ages = np.array([order.index(name) for name in places], np.intp)[served]
    replaced, withdrawn = {}, set()
    for age, name in enumerate(order[1:], 1):
        own = places[name]
        before = ages[max(places[order[age - 1]][0], own[0] - _STRETCH) : own[0]]
        counts = np.bincount(before[before < age], minlength=age)
        replaced[name] = order[age - 1 - int(counts[::-1].argmax())]
        since = ages[own[-1] :]
        returned = (since < age) & np.isin(since, ages[: own[-1]])
        # Without times, the old release's last rows may only be tasks that the new one lacks.
        if is_timed and returned.sum() >= _longest_pause(own[-_SAMPLE:]):
            withdrawn.add(name)
    return Succession(tuple(order), replaced, frozenset(withdrawn))


def _oldest_first(places: Mapping[str, IntArray], is_timed: bool) -> list[str]:
    """By first appearance, which says nothing of those that were serving when the log began."""
    opening = [
        name
        for name, own in places.items()
        if not is_timed or own[0] < _longest_pause(own[:_SAMPLE])
    ]
    if is_timed and opening:
        # A canary has the smaller share at first, so it takes longer to serve as many sessions.
        enough = min(_STRETCH, *(len(places[name]) for name in opening))
        opening.sort(key=lambda name: int(places[name][enough - 1]))
    if len({re.sub(r"\d+(\.\d+)*", "0", name) for name in opening}) == 1:
        opening.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    elif all(map(_version, opening)):
        opening.sort(key=_version)
    return opening + [name for name in places if name not in opening]


def _version(name: str) -> list[int]:
    """What orders `v1.9-hotfix`, `2.0-rc1` and `2.0`. Empty if the name begins with no version."""
    found = _VERSION.match(name.lower())
    if not found:
        return []
    numbers = [int(number) for number in found["numbers"].split(".")]
    padding = [0] * (4 - len(numbers))
    return [*numbers, *padding, _STAGES.index(found["stage"]), int(found["turn"] or 0)]


def _longest_pause(own: IntArray) -> int:
    """How many other sessions can pass without one of a release that is serving at this pace."""
    return max(_STRETCH, 2 * int(np.diff(own).max(initial=0)))
