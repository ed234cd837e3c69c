"""An agent's tools as text, the same in a terminal and in a report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rl_core.wording import formatted

if TYPE_CHECKING:
    from rl_core.agent.tools import ToolMetrics


def tool_columns(tools: "Sequence[ToolMetrics]", unknown: str) -> dict[str, list[str]]:
    """A column that is unknown for every tool is left out."""
    columns: dict[str, list[str | None]] = {
        "Tool": [t.tool_name for t in tools],
        "Calls": [formatted(t.total_calls) for t in tools],
        "Success": [formatted(t.success_rate, ".1%") for t in tools],
        "95% interval": [f"{t.success_lower:.0%} to {t.success_upper:.0%}" for t in tools],
        "Median ms": [formatted(t.median_time_ms, ",.0f") for t in tools],
        "95th pct ms": [formatted(t.p95_time_ms, ",.0f") for t in tools],
        "Mean ms": [formatted(t.avg_execution_time_ms, ",.0f") for t in tools],
        "Rating": [formatted(t.avg_user_rating, ".2f") for t in tools],
    }
    return {title: [c or unknown for c in cells] for title, cells in columns.items() if any(cells)}
