"""The source that reads an FCCS agent's server: what its six routes offer, and no more."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import pandas as pd

from db.agent.frames import count_unread, tidy
from db.errors import InputError, SourceError
from db.readers.dataset import Dataset, Format
from rl_core.agent.log import ALL_TIME, COLUMNS, AgentLog, ToolMetrics, wilson_interval
from rl_core.agent.recommend import Recommendation
from rl_core.agent.summary import AgentSummary, mean_over_calls, mean_over_tools
from rl_core.finding import SkippedRow
from rlboard.engine.cache import SERVER_CACHE
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.agent.questions import LearningProgress, Recommend, SummariseAgent
from rlboard.server.connection import DOWNLOAD_SECONDS, Remote, waiting

_MOST_ROWS = 10_000
_LACKS = (
    "An FCCS server offers no learning curves, exploration counts, error messages or failed "
    "episodes. Open its database in Direct mode to see them."
)
_SWITCHED_OFF = (
    "The server says: {}. Check RL_ENABLED=true and DATABASE_URL in its .env, and restart it."
)


@dataclass(frozen=True, eq=False)
class Offered:
    log: AgentLog
    #: The server's roll-up of all calls, of which `log` may hold only the latest.
    tools: tuple[ToolMetrics, ...]
    exploration_rate: float | None

    def complete(self, summary: AgentSummary, with_totals: bool) -> AgentSummary:
        summary = replace(summary, episodes=None, successful_episodes=None, outcomes=())
        total = sum(tool.total_calls for tool in self.tools)
        if not with_totals or total <= summary.executions:
            return summary
        return replace(
            summary,
            executions=total,
            total_tools=len(self.tools),
            avg_success_rate=mean_over_tools(tool.success_rate for tool in self.tools),
            avg_user_rating=mean_over_tools(tool.avg_user_rating for tool in self.tools),
            tools=self.tools,
            success_rate=mean_over_calls(self.tools),
        )


def fetch(remote: Remote) -> Offered:
    with _expecting_its_shapes(remote):
        totals, learning = remote.get("/metrics"), remote.get("/rl/metrics")
        calls, episodes = _many(remote, "/executions"), _many(remote, "/rl/episodes")
        tools = tuple(sorted(map(_tool, totals["metrics"]), key=lambda tool: tool.tool_name))
        skipped: list[SkippedRow] = []
        frames: dict[str, Any] = {"calls": _frame("calls", calls["executions"], skipped)}
        if "note" not in learning:
            solved = [{"outcome": "success", **episode} for episode in episodes["episodes"]]
            frames["episodes"] = _frame("episodes", solved, skipped)
            frames["policy"] = _frame("policy", _policies(remote, tools), skipped)
        said = dict.fromkeys(answer["note"] for answer in (totals, learning) if "note" in answer)
        notes = [*map(_SWITCHED_OFF.format, said), _LACKS]
        if len(frames["calls"]) < sum(tool.total_calls for tool in tools):
            notes.append(
                f"The server listed only its latest {len(frames['calls']):,} calls. The totals for "
                "each tool cover all calls; everything else covers just those."
            )
        log = AgentLog(
            **frames, skipped=tuple(skipped), notes=tuple(notes), unread=count_unread(skipped)
        )
        return Offered(log, tools, learning.get("config", {}).get("exploration_rate"))


def fetch_recommendations(remote: Remote, asked: dict[str, Any]) -> tuple[Recommendation, ...]:
    body = json.dumps({"session_id": "rlboard", **asked}).encode()
    with _expecting_its_shapes(remote):
        answer = remote.request("POST", "/rl/recommendations", {}, body).json()
        if "note" in answer:
            raise InputError(_SWITCHED_OFF.format(answer["note"]))
        return tuple(
            Recommendation(
                tool_name=str(found["tool_name"]),
                confidence=float(found["confidence"]),
                reason=f"The server says: {found['reason']}",
                value=None,
                success_rate=found["metrics"].get("success_rate"),
                avg_rating=found["metrics"].get("avg_rating") or None,
                total_calls=int(found["metrics"].get("total_calls") or 0),
                basis="server",
                visits=0,
            )
            for found in answer["recommendations"]
        )


@contextmanager
def _expecting_its_shapes(remote: Remote) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise SourceError(
            f"{remote.url} does not answer as an FCCS agent does ({error!r})."
        ) from None


def _many(remote: Remote, path: str) -> Any:
    """There is no paging, only a limit. A server that refuses a large one gives its default."""
    try:
        return remote.get(path, limit=_MOST_ROWS)
    except InputError:
        return remote.get(path)


def _policies(remote: Remote, tools: tuple[ToolMetrics, ...]) -> list[dict[str, Any]]:
    def of(tool: ToolMetrics) -> list[dict[str, Any]]:
        answer = remote.get(f"/rl/policy/{quote(tool.tool_name, safe='')}")
        return [row | {"tool_name": tool.tool_name} for row in answer.get("policies", ())]

    with ThreadPoolExecutor(8) as pool:
        return [row for rows in pool.map(of, tools) for row in rows]


def _frame(name: str, rows: list[dict[str, Any]], skipped: list[SkippedRow]) -> pd.DataFrame:
    numbered = sorted(
        ({"id": i, **row} for i, row in enumerate(rows, 1)), key=lambda row: row["id"]
    )
    cells = [[row.get(column) for column in COLUMNS[name]] for row in numbered]
    return tidy(name, pd.DataFrame(cells, columns=COLUMNS[name]), f"the server's {name}", skipped)


def _tool(row: dict[str, Any]) -> ToolMetrics:
    calls, rate = int(row["total_calls"]), float(row["success_rate"])
    lower, upper = wilson_interval(round(rate * calls), calls) if calls else (0.0, 1.0)
    return ToolMetrics(
        tool_name=str(row["tool_name"]),
        total_calls=calls,
        success_rate=rate,
        success_lower=lower,
        success_upper=upper,
        avg_execution_time_ms=row.get("avg_execution_time_ms"),
        # The FCCS agent writes 0 stars for a tool that nobody has rated.
        avg_user_rating=row.get("avg_user_rating") or None,
    )


T = TypeVar("T")

AGENT = "FCCS agent"
_FRESH_SECONDS = 2


class FccsSource:
    def __init__(self, remote: Remote) -> None:
        self.remote = remote
        self._seen = (0.0, "")

    def ask(self, question: Question[T]) -> T:
        with nullcontext() if question.kept else waiting(DOWNLOAD_SECONDS):
            return _ServedAgent(self).ask(question)

    def version(self, question: Question[Any] | None = None) -> str:
        if time.monotonic() >= self._seen[0]:
            figures = [self.remote.get(path) for path in ("/metrics", "/rl/metrics")]
            self._seen = (time.monotonic() + _FRESH_SECONDS, json.dumps(figures))
        return self._seen[1]

    def age(self, question: Question[Any]) -> float | None:
        return None

    def offered(self) -> Offered:
        return SERVER_CACHE.get((self, "offered"), self.version(), lambda: fetch(self.remote))


class _ServedAgent(Project):
    """A project that holds just the server's agent."""

    def __init__(self, source: FccsSource) -> None:
        entry = Entry(AGENT, "agent", "FCCS server", source.remote.url, source.version(), 0.0)
        served = Format(entry.format, "agent", lambda _: False, lambda _: source.offered().log)
        dataset = Dataset(served, Path(entry.home), entry.name, ())
        super().__init__(AGENT, {entry: dataset}, SERVER_CACHE, source)
        self._source = source

    def _answer(self, question: Question[Any]) -> Any:
        """The server's own totals and advice stand, where the calls it lists are only some."""
        if isinstance(question, Recommend):
            names = ("query", "previous_tool", "session_length")
            asked = {name: getattr(question, name) for name in names}
            return fetch_recommendations(self._source.remote, asked)
        answer, offered = super()._answer(question), self._source.offered
        if isinstance(question, SummariseAgent):
            return offered().complete(answer, with_totals=question.period == ALL_TIME)
        if isinstance(question, LearningProgress):
            return replace(answer, initial_exploration_rate=offered().exploration_rate)
        return answer
