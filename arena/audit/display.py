"""An audit's cells as people read them, the same in a terminal and on a page."""

import pandas as pd

from arena.audit.check import Check, Status, Unit
from rl_core.wording import count_text

STATUS_WORDS: dict[Status, str] = {
    "concern": "Concern",
    "fine": "Fine",
    "unchecked": "Cannot be checked",
}
LOW, HIGH, FLAG = "95% low", "95% high", "Finding"


def figures_frame(check: Check) -> pd.DataFrame:
    """Figures stay numbers, so that they sort. A column that none of them fills is left out."""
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
