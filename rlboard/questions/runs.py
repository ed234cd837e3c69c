"""Questions about training runs. A run's name is unique in its project, and is its key."""

from dataclasses import dataclass

from db.errors import InputError
from db.readers.runs.assembly import RunLog
from rl_core.curves.lens import Lens
from rl_core.curves.run import Run
from rl_core.curves.summary import RunSummary, summarise
from rl_core.curves.view import RunView
from rl_core.curves.viewing import view_run
from rlboard.curves import Curves
from rlboard.questions.base import Entry, ProjectData, Question


@dataclass(frozen=True)
class RunSummaries(Question[Curves]):
    """Every run's figures, verdict and findings, as `rlboard curve` gives them."""

    kind = "runs"

    def answer(self, data: ProjectData) -> Curves:
        summaries: list[RunSummary] = []
        failures = []
        for entry in data.entries("runs"):
            try:
                summaries += _summaries(data, entry)
            except InputError as error:
                failures.append(str(error))
        return Curves(tuple(summaries), tuple(failures))


@dataclass(frozen=True)
class RunChart(Question[RunView]):
    """What is drawn of one run. `also` adds panels, and `x_range` gets the most detail."""

    run: str
    metric: str | None = None
    x: str | None = None
    window: int | None = None
    also: tuple[str, ...] = ()
    x_range: tuple[float, float] | None = None

    kind = "runs"

    def reads(self, entry: Entry) -> bool:
        return entry.kind == "runs" and f"{self.run} ".startswith(f"{entry.name} ")

    def answer(self, data: ProjectData) -> RunView:
        # Longest first: "log 2" is a file of its own before it is a part of "log".
        for entry in sorted(filter(self.reads, data.entries("runs")), key=lambda e: -len(e.name)):
            for run in _runs(data, entry, self.x):
                if run.name == self.run:
                    lens = Lens(self.window, self.x_range)
                    return view_run(run, self._summary(data, entry, run), lens, self.also)
        raise InputError(f"There is no run called {self.run!r} in this project.")

    def _summary(self, data: ProjectData, entry: Entry, run: Run) -> RunSummary:
        if self.metric is None and self.x is None:
            return next(each for each in _summaries(data, entry) if each.name == run.name)
        key = ("run summary", run.name, self.metric, self.x)
        return data.remember(key, [entry], lambda: summarise(run, self.metric))


def _runs(data: ProjectData, entry: Entry, x: str | None = None) -> tuple[Run, ...]:
    log: RunLog = data.remember(
        ("runs", entry.name, x), [entry], lambda: data.dataset(entry).read(x)
    )
    return log.runs


def _summaries(data: ProjectData, entry: Entry) -> tuple[RunSummary, ...]:
    return data.remember(
        ("run summaries", entry.name), [entry], lambda: tuple(map(summarise, _runs(data, entry)))
    )
