"""Questions that set runs, or algorithms, against each other."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from db.errors import InputError, NotFound
from rl_core.compare.grouping import NAME, Groups, Where, group_by, group_by_patterns, matching
from rl_core.compare.related import Profile, related
from rl_core.compare.result import Comparison
from rl_core.compare.runs import have_steps
from rl_core.curves.run import Run
from rl_core.vocabulary import Better
from rl_core.wording import counted
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.compare.comparing import (
    compare_groups,
    compare_score_tables,
    filter_notes,
    folder_of,
    is_of_scores,
    only_runs,
    with_notes,
)
from rlboard.kinds.training.curves import has_monitor
from rlboard.kinds.training.logs import every_run, find_run, judged_log


@dataclass(frozen=True)
class CompareRuns(Question[Comparison]):
    """What `rlboard compare` gives for runs.

    `patterns`, if any, make the groups instead of `by`. `only` keeps some of the groups.
    `runs` and `where` keep some of the runs, by name and by setting.
    """

    kind = "runs"

    by: str = NAME
    patterns: tuple[tuple[str, str], ...] = ()
    only: tuple[str, ...] = ()
    metric: str | None = None
    at: float | None = None
    x: str | None = None
    better: Better | None = None
    runs: tuple[str, ...] = ()
    where: tuple[tuple[str, str], ...] = ()

    def answer(self, data: Project) -> Comparison:
        found = every_run(data)
        groups = _groups(found, self.by, self.patterns, self.runs, self.where)
        filtered = [run for runs in groups.values() for run in runs]
        notes = filter_notes(filtered, None if self.patterns else self.by, self.where)
        if 0 < len(set(self.runs)) < len(found):
            notes.append(f"A filter keeps {len(set(self.runs))} of {counted(len(found), 'run')}.")

        def along(run: Run, x: str | None) -> Run:
            return run if x in (None, run.x_name) else find_run(data, run.name, x)[1]

        kept = {
            name: [along(run, self.x) for run in runs]
            for name, runs in groups.items()
            if name in self.only or not self.only
        }
        names = {run.name for runs in kept.values() for run in runs}
        entries = dict.fromkeys(entry for entry, run in found if run.name in names)
        readings = list(filter(None, (judged_log(data, entry).reading for entry in entries)))
        has_steps = any(map(have_steps, kept.values()))
        for entry in entries:
            if not has_steps and is_of_scores(data.dataset(entry)):
                why = f"{entry.name} is a table of scores, in which a row is a task and not a step."
                raise InputError(why, command="compare")
        result = compare_groups(kept, along, readings, self.metric, self.x, self.at, self.better)
        return with_notes(result, notes)


@dataclass(frozen=True)
class GroupChoice:
    name: str
    runs: tuple[str, ...]
    #: Those that all its runs have.
    metrics: tuple[str, ...]
    #: It is one of the largest set of groups that seem to be on one task.
    suggested: bool
    #: Whether its runs can be compared by environment steps or by episodes.
    monitors: bool = False


@dataclass(frozen=True)
class RunGroups(Question[tuple[GroupChoice, ...]]):
    """The groups that the runs fall into, and which of them to compare at first.

    Groups that lack the `metric`, if one is named, are not suggested.
    """

    kind = "runs"

    by: str = NAME
    patterns: tuple[tuple[str, str], ...] = ()
    runs: tuple[str, ...] = ()
    where: tuple[tuple[str, str], ...] = ()
    metric: str | None = None

    def answer(self, data: Project) -> tuple[GroupChoice, ...]:
        found = every_run(data)
        groups = _groups(found, self.by, self.patterns, self.runs, self.where)
        levels = {
            stored.row.name: astuple(known) if (known := stored.row.summary.levels) else ()
            for entry in dict.fromkeys(entry for entry, _ in found)
            for stored in judged_log(data, entry).runs
        }
        suggested = related(
            {name: Profile.of(runs, self.metric, levels) for name, runs in groups.items()}
        )
        return tuple(
            GroupChoice(
                name,
                tuple(run.name for run in runs),
                tuple(m for m in runs[0].metrics if all(m in run.metrics for run in runs)),
                name in suggested,
                all(map(has_monitor, runs)),
            )
            for name, runs in groups.items()
        )


@dataclass(frozen=True)
class ScoreTableNames(Question[tuple[str, ...]]):
    """The names of the project's tables of scores."""

    kind = "scores"

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("scores"))


@dataclass(frozen=True)
class CompareScores(Question[Comparison]):
    """What `rlboard compare` gives for a table of scores."""

    kind = "scores"

    table: str
    better: Better | None = None

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("scores", self.table)

    def answer(self, data: Project) -> Comparison:
        table = data.dataset(data.entry("scores", self.table)).read()
        return compare_score_tables([table], better=self.better)


def _groups(
    found: Sequence[tuple[Entry, Run]], by: str, patterns: Where, names: Sequence[str], where: Where
) -> Groups:
    runs = [run for _, run in found]
    folders = {run.name: folder_of(Path(entry.home)) for entry, run in found}
    if missing := [name for name in names if name not in folders]:
        raise NotFound(f"There is no run called {missing[0]!r} in this project.")
    wanted = set(names or folders)
    kept = matching([run for run in runs if run.name in wanted], where, folders)
    if patterns:
        return only_runs(group_by_patterns(runs, patterns), kept)
    return group_by(kept, by, folders)
