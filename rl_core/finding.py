"""Something in the evidence that a person should look at."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "warning", "info"]

SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
"""Worst first, so ``SEVERITIES.index`` is a sort key."""


@dataclass(frozen=True)
class Finding:
    """What was seen (``message``), where on the x axis (``at``), and what to try (``advice``).

    ``metric`` is the metric that shows it, if one does.
    """

    kind: str
    message: str
    at: float | None = None
    advice: str = ""
    severity: Severity = "warning"
    metric: str | None = None
