"""Logging a call and learning from it, against making the same writes and nothing else.

A commit for each call. The bare loop replays the same 20 writes a call, with the same pragmas and
no reads. These must agree: every row.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import OURS, Row, agree, measure, within

_CALLS = 2000


def run(folder: Path) -> Iterator[Row]:
    ours = measure("rlboard", OURS, "agent.logging_calls", folder, _CALLS)
    bare = measure("bare sqlite3", OURS, "agent.bare_writes", folder, _CALLS)
    differing = _rows(folder / "ours-0.sqlite") ^ _rows(folder / "bare-0.sqlite")
    remark = (
        f"{agree('The rows of every table', len(differing), 0)}; "
        f"{ours.seconds / _CALLS * 1000:.2f} ms and {bare.answer:.0f} writes a call"
    )
    yield within(f"Log {_CALLS:,} calls and update Q, a commit each", 3, ours, bare, remark)


def _rows(path: Path) -> set[str]:
    with closing(sqlite3.connect(path)) as database:
        return {line for line in database.iterdump() if line.startswith("INSERT")}
