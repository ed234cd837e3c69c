"""The dashboard on ten times the battles or points: from launch until the checks are done."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import requests

from benchmarks.cases.large_arenas import MEGABYTES
from benchmarks.dashboard import rlboard_server
from benchmarks.inputs.battles import simulate, write_csv
from benchmarks.inputs.runs import write_run
from benchmarks.job import peak_megabytes
from benchmarks.measure import Measured, Row, agree, within
from tests.serving import eventually

_INPUTS: dict[str, Callable[[Path, int], Path]] = {
    "battles": lambda path, count: write_csv(simulate(count, 130, logged=True), path),
    "points": write_run,
}


def run(folder: Path) -> Iterator[Row]:
    for what in _INPUTS:
        base, ours = (_opened(folder / f"{what}-{n}", what, n) for n in (1, 10))
        row = within(f"Open a dashboard on {ours.who}", 12, ours, base, ours.answer)
        fits = ours.megabytes is not None and ours.megabytes < MEGABYTES
        yield replace(row, target=f"{row.target}, under 2 GB", met=row.met and fits)


def _opened(folder: Path, what: str, millions: int) -> Measured:
    folder.mkdir()
    count = millions * 1_000_000
    path = _INPUTS[what](folder / f"{what}.csv", count)
    start = time.perf_counter()
    with rlboard_server(folder, path) as server:

        def ask(question: str) -> requests.Response:
            return requests.post(f"{server.url}/api/v1/ask/{question}", json={}, timeout=600)

        # The Overview's question fits, audits and judges everything.
        eventually(lambda: ask("Survey").json(), 600)
        seconds, peak = time.perf_counter() - start, peak_megabytes(server.process.pid)
        if what == "battles":
            found = ask("ArenaSummaries").json()[0]["battles"]
        else:
            found = ask("RunSummaries").json()["runs"][0]["points"]
    remark = agree(f"the {what} written and shown", found - count, 0)
    return Measured(f"{millions}M {what}", seconds, peak, remark)
