"""A project's runs, read once for all the questions about them."""

from contextlib import suppress

from db.errors import InputError, NotFound
from db.readers.runs.assembly import RunLog
from rl_core.curves.listing import RunRow, run_row
from rl_core.curves.run import Run
from rl_core.curves.summary import summarise
from rlboard.questions.base import Entry, ProjectData


def every_run(data: ProjectData) -> list[tuple[Entry, Run]]:
    found: list[tuple[Entry, Run]] = []
    for entry in data.entries("runs"):
        with suppress(InputError):  # `ListRuns` reports it.
            found += ((entry, run) for run in _runs(data, entry))
    return found


def may_hold(entry: Entry, run: str) -> bool:
    return entry.kind == "runs" and f"{run} ".startswith(f"{entry.name} ")


def find_run(data: ProjectData, name: str, x: str | None) -> tuple[Entry, Run]:
    entries = (entry for entry in data.entries("runs") if may_hold(entry, name))
    # Longest first: "log 2" is a file of its own before it is a part of "log".
    for entry in sorted(entries, key=lambda entry: -len(entry.name)):
        for run in _runs(data, entry, x):
            if run.name == name:
                return entry, run
    raise NotFound(f"There is no run called {name!r} in this project.")


def _runs(data: ProjectData, entry: Entry, x: str | None = None) -> tuple[Run, ...]:
    log: RunLog = data.remember(("runs", x), [entry], lambda: data.dataset(entry).read(x))
    return log.runs


def run_rows(data: ProjectData, entry: Entry) -> tuple[RunRow, ...]:
    return data.remember(
        "run rows", [entry], lambda: tuple(run_row(r, summarise(r)) for r in _runs(data, entry))
    )
