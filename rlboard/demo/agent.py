"""A simulated support agent that learns its tools by Q-learning, until one of them breaks."""

import random
from datetime import datetime, timedelta
from pathlib import Path

from db.agent.sql import utc_now
from rl_core.agent.qlearning import KEYWORDS
from rlboard.sdk.service.feedback import FeedbackService
from rlboard.sdk.service.rl import RLService
from rlboard.sdk.service.session import Session

#: Each request, and the two tools that serve it.
_TASKS = {
    "where is my order": ("find_order", "track_parcel"),
    "refund my last order": ("find_order", "issue_refund"),
    "send me an invoice": ("find_customer", "export_invoice"),
    "how do returns work": ("search_help", "draft_reply"),
    "change my address": ("find_customer", "update_address"),
}
_USUAL_MS = {
    "find_order": 180, "find_customer": 120, "track_parcel": 650, "issue_refund": 1400,
    "export_invoice": 2100, "search_help": 320, "draft_reply": 900, "update_address": 260,
}  # fmt: skip
_BREAKS, _BREAKS_AT, _HISTORY = "export_invoice", 380, 500
_BETWEEN_SESSIONS = timedelta(minutes=12)


class DemoAgent:
    def __init__(self, folder: Path, seed: int) -> None:
        self._rng, self._sessions = random.Random(seed), 0
        feedback = FeedbackService(folder / "support_agent.sqlite", enabled=True, clock=self._now)
        self._service = RLService(
            feedback,
            seed=seed,
            exploration_rate=0.5,
            min_exploration_rate=0.03,
            keywords=KEYWORDS,
            reward="calls",
        )
        for _ in range(_HISTORY):
            self.step()

    def step(self) -> None:
        self._sessions += 1
        query = self._rng.choice(list(_TASKS))
        with self._service.session(query, f"session-{self._sessions:05}") as session:
            for right in _TASKS[query]:
                if not self._call(session, session.recommend(_USUAL_MS), right):
                    break

    def _call(self, session: Session, tool: str, right: str) -> bool:
        broken = tool == _BREAKS and self._sessions >= _BREAKS_AT
        success = tool == right and self._rng.random() < (0.3 if broken else 0.98)
        error = "Timed out after 30 s" if tool == right else "Nothing matches the request"
        time_ms = round(_USUAL_MS[tool] * self._rng.lognormvariate(0, 0.25), 1)
        session.record(tool, success, time_ms, None if success else error)
        if self._rng.random() < 0.2:
            session.rate(self._rng.choice((4, 5, 5) if success else (1, 2)))
        return success

    def _now(self) -> datetime:
        return utc_now() - max(0, _HISTORY - self._sessions) * _BETWEEN_SESSIONS
