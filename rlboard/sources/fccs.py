"""The source that reads an FCCS agent's server: what its six routes offer, and no more."""

import json
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from db.decoding.table import Table
from db.errors import NotFound
from db.readers.dataset import Dataset, Format, Kind
from db.store.alerts import AlertHistory
from db.store.files import FileRecord
from rl_core.agent.log import ALL_TIME
from rl_core.agent.recommend import Recommendation
from rlboard.memo import Memo
from rlboard.questions.agents import LearningProgress, SummariseAgent
from rlboard.questions.base import Entry, Question
from rlboard.questions.policies import Recommend
from rlboard.sources.fccs_routes import Offered, fetch, fetch_recommendations
from rlboard.sources.remote import Remote

T = TypeVar("T")

AGENT = "FCCS agent"
_FRESH_SECONDS = 2


class FccsSource:
    """It is also the `ProjectData` of a project that holds just that agent."""

    def __init__(self, remote: Remote) -> None:
        self._remote, self._memo = remote, Memo(most=200)
        self._seen = (0.0, "")

    def ask(self, question: Question[T]) -> T:
        answer: T = self._memo.get(question, self.version(question), lambda: self._answer(question))
        return answer

    def version(self, question: Question[Any] | None = None) -> str:
        if time.monotonic() >= self._seen[0]:
            figures = [self._remote.get(path) for path in ("/metrics", "/rl/metrics")]
            self._seen = (time.monotonic() + _FRESH_SECONDS, json.dumps(figures))
        return self._seen[1]

    def age(self, question: Question[Any]) -> float | None:
        return None

    def offered(self) -> Offered:
        return self.remember("offered", (), lambda: fetch(self._remote))

    def entries(self, kind: Kind) -> Sequence[Entry]:
        entry = Entry(AGENT, "agent", "FCCS server", self._remote.url, self.version(), 0.0)
        return [entry] * (kind == "agent")

    def entry(self, kind: Kind, name: str) -> Entry:
        if (kind, name) != ("agent", AGENT):
            raise NotFound(f"An FCCS server holds nothing called {name!r}.")
        return self.entries(kind)[0]

    def dataset(self, entry: Entry) -> Dataset:
        served = Format(entry.format, "agent", lambda _: False, lambda _: self.offered().log)
        return Dataset(served, Path(entry.home), entry.name, ())

    def sizes(self, entry: Entry) -> Sequence[int]:
        return ()

    def remember(self, key: Hashable, entries: Sequence[Entry], compute: Callable[[], T]) -> T:
        return self._memo.get(key, self.version(), compute)

    def carry(self, key: Hashable, entry: Entry, step: Callable[[T | None], T]) -> T:
        return self.remember(key, [entry], lambda: step(None))

    def files(self) -> Sequence[FileRecord]:
        return ()

    def ledger(self) -> AlertHistory:
        return AlertHistory()

    def table(self, record: FileRecord) -> Table:
        raise NotFound("An FCCS server has no files.")

    def _answer(self, question: Question[Any]) -> Any:
        """The server's own totals and advice stand, where the calls it lists are only some."""
        if isinstance(question, Recommend):
            return self._recommend(question)
        answer = question.answer(self)
        if isinstance(question, SummariseAgent):
            return self.offered().complete(answer, with_totals=question.period == ALL_TIME)
        if isinstance(question, LearningProgress):
            return replace(answer, initial_exploration_rate=self.offered().exploration_rate)
        return answer

    def _recommend(self, question: Recommend) -> tuple[Recommendation, ...]:
        asked = {
            name: getattr(question, name) for name in ("query", "previous_tool", "session_length")
        }
        return fetch_recommendations(self._remote, asked)
