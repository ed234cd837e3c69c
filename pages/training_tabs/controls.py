"""The choices that the tabs share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import streamlit as st

from rl_core.curves.listing import Listing, RunRow
from rlboard import shell
from rlboard.questions.runs import WALL_TIME

AUTOMATIC = "Automatic"
WINDOWS = {AUTOMATIC: None, "Off": 1} | {f"{n} points": n for n in (5, 10, 25, 50, 100, 1000)}


@dataclass(frozen=True)
class Look:
    x: str | None
    window: int | None
    log: bool


def pick_run(listing: Listing) -> RunRow:
    rows = {row.name: row for row in listing.rows}
    return rows[shell.pick("Run", list(rows), "run", kind="runs")]


def pick_metric(metrics: Iterable[str]) -> str | None:
    """Sorted, so that metrics with one prefix stand together. Typing searches them."""
    metric = shell.pick("Metric", [AUTOMATIC, *sorted(set(metrics))], "metric", AUTOMATIC)
    return None if metric == AUTOMATIC else metric


def pick_look(has_times: bool, axes: Sequence[str] = ()) -> Look:
    x = shell.pick("Along", [AUTOMATIC, *[WALL_TIME] * has_times, *axes], "x", AUTOMATIC, width=150)
    window = shell.pick("Smoothing", list(WINDOWS), "window", AUTOMATIC, width=140)
    log = st.toggle("Log scale", help="Hides values of 0 or less.", **shell.in_url("log", False))
    return Look(None if x == AUTOMATIC else x, WINDOWS[window], log)
