"""The figures that show how learning is going."""

import json
from dataclasses import asdict
from typing import Any

from db.agent.progress import add_metrics, recent_metrics
from db.agent.sql import AgentDatabase
from rl_core.agent.policy import summarise_metric
from rlboard.service import checks


class MetricsTracker:
    def __init__(self, database: AgentDatabase) -> None:
        self._database = database

    def record(
        self, metric_name: str, value: float, metadata: dict[str, Any] | None = None
    ) -> None:
        name, figure = checks.name("metric_name", metric_name, 100), checks.number("value", value)
        with self._database.write() as sql:
            add_metrics(sql, [(name, figure, json.loads(checks.json_text(metadata)))])

    def flush(self) -> None:
        """Nothing waits: `record` has committed by the time it returns."""

    def get_recent_metrics(
        self, metric_name: str | None = None, limit: int = 100
    ) -> list[dict[str, Any]]:
        """Newest first."""
        with self._database.read() as sql:
            return recent_metrics(sql, checks.text(metric_name), checks.count("limit", limit))

    def get_metric_summary(self, metric_name: str, window_size: int = 100) -> dict[str, Any]:
        values = [metric["value"] for metric in self.get_recent_metrics(metric_name, window_size)]
        return asdict(summarise_metric(values[::-1])) if values else {"count": 0}
