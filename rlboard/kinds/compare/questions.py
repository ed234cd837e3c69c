"""Questions that set runs, or algorithms, against each other."""

from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from rl_core.compare.result import Comparison
from rl_core.compare.runs import NAME, Groups, compare_runs, group_by, group_by_patterns
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.compare.comparing import compare_score_tables, folder_of
from rlboard.kinds.training.logs import every_run


@dataclass(frozen=True)
class CompareRuns(Question[Comparison]):
    """`patterns`, if any, make the groups instead of `by`. `only` keeps some of the groups."""

    kind = "runs"

    by: str = NAME
    patterns: tuple[tuple[str, str], ...] = ()
    only: tuple[str, ...] = ()
    metric: str | None = None
    at: float | None = None

    def answer(self, data: Project) -> Comparison:
        groups = _groups(data, self.by, self.patterns)
        kept = {name: runs for name, runs in groups.items() if name in self.only or not self.only}
        return compare_runs(kept, self.metric, self.at)


@dataclass(frozen=True)
class GroupChoice:
    name: str
    runs: tuple[str, ...]
    #: Those that all its runs have.
    metrics: tuple[str, ...]
    #: It has several runs, and the reward and x axis that most such groups have.
    suggested: bool


@dataclass(frozen=True)
class RunGroups(Question[tuple[GroupChoice, ...]]):
    kind = "runs"

    by: str = NAME
    patterns: tuple[tuple[str, str], ...] = ()

    def answer(self, data: Project) -> tuple[GroupChoice, ...]:
        groups = _groups(data, self.by, self.patterns)
        kinds = {
            name: frozenset((r.x_name, r.reward) for r in runs) for name, runs in groups.items()
        }
        seeded = [name for name, runs in groups.items() if len(runs) > 1 and len(kinds[name]) == 1]
        candidates = seeded if len(seeded) > 1 else list(groups)
        usual = mode(kinds[name] for name in candidates)
        return tuple(
            GroupChoice(
                name,
                tuple(run.name for run in runs),
                tuple(m for m in runs[0].metrics if all(m in run.metrics for run in runs)),
                name in candidates and kinds[name] == usual,
            )
            for name, runs in groups.items()
        )


@dataclass(frozen=True)
class ScoreTableNames(Question[tuple[str, ...]]):
    kind = "scores"

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("scores"))


@dataclass(frozen=True)
class CompareScores(Question[Comparison]):
    kind = "scores"

    table: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("scores", self.table)

    def answer(self, data: Project) -> Comparison:
        return compare_score_tables([data.dataset(data.entry("scores", self.table)).read()])


def _groups(data: Project, by: str, patterns: tuple[tuple[str, str], ...]) -> Groups:
    found = every_run(data)
    runs = [run for _, run in found]
    if patterns:
        return group_by_patterns(runs, patterns)
    return group_by(runs, by, {run.name: folder_of(Path(entry.home)) for entry, run in found})
