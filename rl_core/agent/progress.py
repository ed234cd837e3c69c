"""Whether an agent gets better: from release to release, or over its episodes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rl_core.agent.cohorts import Release, release_of
from rl_core.agent.comparison import ReleaseComparison, compare
from rl_core.agent.differences import EACH_WAY
from rl_core.agent.releases import Releases
from rl_core.curves.evidence import JudgedRun
from rl_core.curves.run import Run, Series

#: Only so many of the latest releases get a verdict.
_MOST_JUDGED = 12
#: Episodes are taken in stretches of at least this many, and in at most so many stretches.
_STRETCH, _MOST_STRETCHES, _FEWEST_STRETCHES = 10, 200, 10


def release_history(releases: Releases) -> tuple[Release, ...]:
    """Oldest first, each against the one that it replaced and the best before it."""
    groups, found = releases.groups, []
    judged = list(groups)[-_MOST_JUDGED:]
    best = next(iter(judged), "")
    for name, group in groups.items():
        release, old = release_of(group), releases.baseline(name)
        if old and name in judged[1:]:
            last = compare(groups[old], group, explains=False)
            ever = last if old == best else _against_best(releases, best, name, explains=False)
            release = replace(release, verdict=last.verdict, best=best, against_best=ever.verdict)
            if ever.verdict != "unknown" and ever.changes[0].after >= ever.changes[0].before:
                best = name
        found.append(release)
    return tuple(found)


def _against_best(releases: Releases, best: str, new: str, explains: bool) -> ReleaseComparison:
    """The best was the luckiest of several, so it takes far stronger evidence."""
    alpha = EACH_WAY / (5 * min(_MOST_JUDGED, list(releases.groups).index(new)))
    return compare(releases.groups[best], releases.groups[new], alpha, explains)


def lasting_regression(
    releases: Releases, history: tuple[Release, ...]
) -> ReleaseComparison | None:
    """The serving release against the best, if it is worse and nothing has mended that in part.

    Matching a bad release is no recovery, but a gate must let a partial fix through.
    """
    is_mending = False
    for release in history:
        is_mending = {"better": True, "worse": False}.get(release.verdict or "", is_mending)
        is_behind = release.against_best == "worse" and not is_mending
        if release.name == releases.current and is_behind and release.best:
            return _against_best(releases, release.best, release.name, explains=True)
    return None


@dataclass(frozen=True)
class SuccessCurve:
    """The share of episodes that succeeded, judged as a training run's reward is."""

    #: A run's outcome, such as `learned`, `no_gain` or `worse`.
    outcome: str
    start: float
    now: float
    #: Its best level, if it has since clearly fallen from that.
    fell_from: float | None
    #: The number of the last episode in each stretch, and the share of it that succeeded.
    episodes: tuple[float, ...]
    shares: tuple[float, ...]

    @property
    def sentence(self) -> str:
        """How the agent's success has moved. Empty unless it has clearly moved."""
        over = f"from {self.start:.0%} to {self.now:.0%} over {self.episodes[-1]:,.0f} episodes"
        if self.fell_from is not None:
            reached = f"The agent's success reached {self.fell_from:.0%}"
            return f"{reached}, and has fallen to {self.now:.0%}."
        if self.outcome == "learned" and self.now > self.start:
            return f"The agent is getting better: its success rose {over}."
        if self.outcome == "worse":
            return f"The agent has got worse: its success fell {over}."
        return ""


def success_curve(episodes: pd.DataFrame) -> SuccessCurve | None:
    """The share of episodes that succeeded, over time.

    None without times, since the order of a file's rows may mean nothing.
    """
    timed = episodes[episodes["outcome"].notna() & episodes["created_at"].notna()]
    count = min(_MOST_STRETCHES, len(timed) // _STRETCH, timed["created_at"].nunique())
    if count < _FEWEST_STRETCHES:
        return None
    solved = (timed.sort_values("created_at", kind="stable")["outcome"] == "success").to_numpy()
    stretches = np.array_split(solved, count)
    x = np.cumsum([len(stretch) for stretch in stretches], dtype=float)
    y = np.array([stretch.mean() for stretch in stretches])
    judged = JudgedRun(Run("", "episode", {"reward": Series(x, y)}, "reward"), "reward")
    assert judged.levels is not None
    has_fallen = judged.outcome == "learned" and judged.course.has_fallen_back
    has_fallen = has_fallen or judged.outcome == "collapsed"
    return SuccessCurve(
        outcome=judged.outcome,
        start=judged.levels.start,
        now=judged.levels.now,
        fell_from=judged.levels.best if has_fallen else None,
        episodes=tuple(x.tolist()),
        shares=tuple(y.tolist()),
    )
