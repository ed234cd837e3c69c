"""A project's runs, read once for all the questions about them."""

from contextlib import suppress

from db.errors import InputError, NotFound
from db.readers.runs.assembly import RunLog
from rl_core.curves.listing import RunRow, run_row
from rl_core.curves.run import Run
from rl_core.curves.summary import summarise
from rlboard.engine.project import Entry, Project


def every_run(data: Project) -> list[tuple[Entry, Run]]:
    found: list[tuple[Entry, Run]] = []
    for entry in data.entries("runs"):
        with suppress(InputError):  # `ListRuns` reports it.
            found += ((entry, run) for run in run_log(data, entry).runs)
    return found


def may_hold(entry: Entry, run: str) -> bool:
    return entry.kind == "runs" and f"{run} ".startswith(f"{entry.name} ")


def find_run(data: Project, name: str, x: str | None) -> tuple[Entry, Run]:
    entries = (entry for entry in data.entries("runs") if may_hold(entry, name))
    # Longest first: "log 2" is a file of its own before it is a part of "log".
    for entry in sorted(entries, key=lambda entry: -len(entry.name)):
        for run in run_log(data, entry, x).runs:
            if run.name == name:
                return entry, run
    raise NotFound(f"There is no run called {name!r} in this project.")


def run_log(data: Project, entry: Entry, x: str | None = None) -> RunLog:
    log: RunLog = data.remember(("runs", x), [entry], lambda: data.dataset(entry).read(x))
    return log


def run_rows(data: Project, entry: Entry) -> tuple[RunRow, ...]:
    def rows() -> tuple[RunRow, ...]:
        return tuple(run_row(run, summarise(run)) for run in run_log(data, entry).runs)

    return data.remember("run rows", [entry], rows)
