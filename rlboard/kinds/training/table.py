"""Runs as text, the same in a report and in a notebook."""

from collections.abc import Sequence

from rl_core.curves.summary import RunSummary
from rl_core.curves.wording import finding_name, number, title
from rl_core.wording import listed

#: How many of the first of `run_columns` are words, which are aligned left.
RUN_WORD_COLUMNS = 4


def run_columns(runs: Sequence[RunSummary]) -> dict[str, list[str]]:
    return {
        "Run": [run.name for run in runs],
        "Verdict": [title(run.verdict) for run in runs],
        "Findings": [
            ", ".join(dict.fromkeys(finding_name(found.kind) for found in run.findings)) or "None"
            for run in runs
        ],
        "Metric": [run.metric for run in runs],
        "Points": [f"{run.points:,}" for run in runs],
        "Mean": [_figure(run.mean) for run in runs],
        "Last 10": [_figure(run.last10) for run in runs],
        "Best": [_figure(run.best) for run in runs],
    }


def unchecked_notes(runs: Sequence[RunSummary]) -> list[str]:
    """Runs from one tool lack the same columns, so each check is named once."""
    lacking: dict[str, list[str]] = {}
    for run in runs:
        for sentence in run.unchecked:
            lacking.setdefault(sentence, []).append(run.name)
    return [
        sentence if len(names) == len(runs) else f"{sentence} Not run on {listed(names, 3)}."
        for sentence, names in lacking.items()
    ]


def _figure(value: float | None) -> str:
    return "—" if value is None else number(value)
