"""What every check reports: a verdict in a sentence, and the figures behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from rl_core.wording import count_text, listed

Status = Literal["concern", "fine", "unchecked"]
Unit = Literal["share", "points", "whole"]

MOST_FIGURES = 200


@dataclass(frozen=True)
class CheckFigure:
    """One judge, pair or model. `low` and `high` bound its own 95% interval.

    `flagged` allows for how many were tested, so an interval can miss the line without it.
    """

    name: str
    value: float
    low: float | None = None
    high: float | None = None
    reference: float | None = None
    count: float | None = None
    flagged: bool = False


@dataclass(frozen=True)
class Legend:
    """Headings for the fields of a check's figures. `line` is the value they are held against."""

    name: str
    value: str
    unit: Unit
    reference: str | None = None
    count: str | None = None
    line: float | None = None


@dataclass(frozen=True)
class Check:
    """`needs` names the column without which the check could not be made.

    A concern is `settled` if it is strong enough to hold although a growing log is checked again
    and again. Only such a concern opens an alert.
    """

    key: str
    title: str
    status: Status
    sentence: str
    legend: Legend
    figures: tuple[CheckFigure, ...] = ()
    needs: str | None = None
    settled: bool = False


@dataclass(frozen=True)
class Topic:
    key: str
    title: str
    legend: Legend

    def found(
        self,
        concern: bool,
        sentence: str,
        figures: Iterable[CheckFigure] = (),
        settled: bool = False,
    ) -> Check:
        shown = sorted(figures, key=lambda figure: not figure.flagged)[:MOST_FIGURES]
        status: Status = "concern" if concern else "fine"
        return Check(
            self.key, self.title, status, sentence, self.legend, tuple(shown), None, settled
        )

    def unchecked(self, sentence: str, needs: str | None = None) -> Check:
        return Check(self.key, self.title, "unchecked", sentence, self.legend, needs=needs)

    def lacks(self, role: Literal["judge", "prompt"]) -> Check:
        names = {"judge": "judge, judge_model or worker", "prompt": "question_id or prompt_id"}
        return self.unchecked(f"This needs a {role} column, such as {names[role]}.", role)


def tidy(value: float) -> float:
    """Round a figure, so that the order in which rows were summed does not show."""
    return round(float(value), 6) + 0.0


def share_text(value: float, low: float, high: float) -> str:
    return f"{value:.1%} (95% interval {low:.1%} to {high:.1%})"


def flagged_text(opening: str, shares: Sequence[CheckFigure]) -> str:
    """A sentence that lists those that are flagged, lowest first, if any is."""
    flagged = sorted((share for share in shares if share.flagged), key=lambda share: share.value)
    names = [f"{share.name} ({share.value:.0%})" for share in flagged]
    return f" {opening}: {listed(names)}." if names else ""


STATUS_WORDS: dict[Status, str] = {
    "concern": "Concern",
    "fine": "Fine",
    "unchecked": "Cannot be checked",
}
LOW, HIGH, FLAG = "95% low", "95% high", "Finding"


def figures_frame(check: Check) -> pd.DataFrame:
    """A check's figures as a table.

    Figures stay numbers, so that they sort. A column that none of them fills is left out.
    """
    legend, figures = check.legend, check.figures
    columns: dict[str | None, list[object]] = {
        legend.name: [figure.name for figure in figures],
        legend.value: [figure.value for figure in figures],
        LOW: [figure.low for figure in figures],
        HIGH: [figure.high for figure in figures],
        legend.reference: [figure.reference for figure in figures],
        legend.count: [figure.count for figure in figures],
        FLAG: [STATUS_WORDS["concern"] if figure.flagged else "" for figure in figures],
    }
    return pd.DataFrame(
        {
            heading: cells
            for heading, cells in columns.items()
            if heading and any(cell not in (None, "") for cell in cells)
        }
    )


def measured_columns(check: Check) -> list[str]:
    """The headings whose cells are in the check's unit."""
    return [name for name in (check.legend.value, LOW, HIGH, check.legend.reference) if name]


def value_text(value: float, unit: Unit) -> str:
    if unit == "share":
        return f"{value:.1%}"
    return str(round(value)) if unit == "points" else count_text(value)
