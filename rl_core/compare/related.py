"""Which groups can be set against each other unasked, because they seem to be on one task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from rl_core.compare.settings import task_of
from rl_core.curves.run import Run

_MOST_CENTRES = 50


@dataclass(frozen=True)
class Profile:
    runs: int
    x: str
    metric: str
    task: str | None
    metrics: frozenset[str]
    #: The lowest and the highest level of its usual run's reward.
    span: tuple[float, float] | None

    @staticmethod
    def of(
        runs: Sequence[Run], metric: str | None, levels: Mapping[str, Sequence[float]]
    ) -> "Profile | None":
        """The profile of a group's runs.

        None for a group that lacks the metric, or that is itself a mixture.
        """
        tasks = set(filter(None, map(task_of, runs)))
        measured = {(run.x_name, metric or run.metric) for run in runs}
        metrics = frozenset(name for run in runs for name in run.metrics)
        if len(tasks) > 1 or len(measured) > 1 or (metric and metric not in metrics):
            return None
        if not metric and any(run.doubt for run in runs):
            return None
        known = [levels[run.name] for run in runs if levels.get(run.name)]
        span = (median(map(min, known)), median(map(max, known))) if known else None
        x, name = measured.pop()
        return Profile(len(runs), x, name, next(iter(tasks), None), metrics, span)

    def is_like(self, other: "Profile") -> bool:
        if (self.x, self.metric, self.task) != (other.x, other.metric, other.task):
            return False
        if self.task:
            return True
        shared, fewest = self.metrics & other.metrics, min(len(self.metrics), len(other.metrics))
        # Seeds on both sides are a sign of a sweep, in which algorithms log different things.
        is_sweep = min(self.runs, other.runs) > 1
        enough = fewest / 3 if is_sweep else 0.8 * len(self.metrics | other.metrics)
        return len(shared) >= enough and not _on_other_scales(self.span, other.span)


def _on_other_scales(a: tuple[float, float] | None, b: tuple[float, float] | None) -> bool:
    """Whether two ranges of reward are too far apart to be of one task.

    Runs on one task start from much the same reward, so what they cover meets or comes near.
    """
    if a is None or b is None:
        return False
    (_, below), (above, _) = sorted((a, b))
    near, far = sorted((abs(below), abs(above)))
    if below < 0 < above:
        return near > 1
    return below < above and far > 5 * max(near, 0.2)


def related(groups: Mapping[str, Profile | None]) -> set[str]:
    """The largest set of like groups, of those with several seeds if two such are alike."""
    known = {name: profile for name, profile in groups.items() if profile}
    for fewest in (2, 1):
        pool = {name: profile for name, profile in known.items() if profile.runs >= fewest}
        sets = (
            {name for name, profile in pool.items() if centre.is_like(profile)}
            for centre in list(pool.values())[:: 1 + len(pool) // _MOST_CENTRES]
        )
        largest = max(sets, key=len, default=set())
        if len(largest) > 1:
            return largest
    return set()
