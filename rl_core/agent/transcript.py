"""Sessions, found by id and shown step by step."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rl_core.agent.episodes import iso_time
from rl_core.agent.log import AgentLog, numbered
from rl_core.agent.tools import known
from rl_core.wording import counted

_MOST_MATCHES, _MOST_STEPS = 100, 5000


@dataclass(frozen=True)
class Step:
    tool_name: str
    #: None where only the episode's list of tools is known.
    success: bool | None = None
    time_ms: float | None = None
    rating: float | None = None
    error: str | None = None
    query: str | None = None
    created_at: str | None = None
    arguments: str | None = None
    result: str | None = None


@dataclass(frozen=True)
class Transcript:
    session_id: str
    calls: int
    #: The last 5,000 at most.
    steps: tuple[Step, ...]
    outcome: str | None
    reward: float | None
    task_id: str | None

    @property
    def headline(self) -> str:
        task = f" (task {self.task_id})" if self.task_id else ""
        parts = [f"made {counted(self.calls, 'call')}"]
        if self.outcome:
            parts.append(f"ended in {self.outcome.replace('partial', 'partial success')}")
        earned = "" if self.reward is None else f" It earned {self.reward:.1f}."
        return f"Session {self.session_id}{task} {' and '.join(parts)}.{earned}"

    def to_frame(self) -> pd.DataFrame:
        results = {True: "✓ Succeeded", False: "✗ Failed", None: None}
        rows = [
            (number, s.tool_name, results[s.success], s.time_ms, s.rating, s.created_at, s.error,
             s.query, s.arguments, s.result)
            for number, s in enumerate(self.steps, self.calls - len(self.steps) + 1)
        ]  # fmt: skip
        titles = ["Step", "Tool", "Result", "Time (ms)", "Rating", "At (UTC)", "Error", "Query"]
        titles += ["Arguments", "Returned"]
        frame = pd.DataFrame(rows, columns=titles).astype({"At (UTC)": "datetime64[us]"})
        return frame.dropna(axis="columns", how="all").fillna(dict.fromkeys(titles[6:], ""))


@dataclass(frozen=True)
class Matches:
    total: int
    #: An exact match first, then the newest.
    ids: tuple[str, ...]


def find_sessions(log: AgentLog, text: str = "", failing: bool = False) -> Matches:
    """Those with `text` in their id. With `failing`, those with a failed call or outcome."""
    calls, episodes = log.calls, log.episodes
    columns = [calls["session_id"][~calls["success"].astype(bool) | (not failing)]]
    if episodes is not None:
        columns.insert(
            0, episodes["session_id"][(episodes["outcome"] == "failure") | (not failing)]
        )
    ids = pd.concat([c.dropna().astype("str") for c in columns]).iloc[::-1].drop_duplicates()
    if text:
        ids = ids[ids.str.lower().str.contains(text.lower(), regex=False)]
        ids = pd.concat([ids[ids == text], ids[ids != text]])
    return Matches(len(ids), tuple(ids.head(_MOST_MATCHES)))


def transcript(log: AgentLog, session_id: str) -> Transcript:
    calls = numbered(log.calls[log.calls["session_id"] == session_id])
    ended: dict[Any, Any] = {}
    if log.episodes is not None:
        own = log.episodes[log.episodes["session_id"] == session_id]
        ended = own.iloc[-1].to_dict() if len(own) else {}
    if calls.empty and not ended:
        raise ValueError(f"There is no session {session_id!r}.")
    steps = [_step(call) for call in calls.tail(_MOST_STEPS).to_dict("records")]
    steps = steps or [Step(tool) for tool in ended["tool_sequence"]]
    return Transcript(
        session_id,
        len(calls) or len(steps),
        tuple(steps),
        _text(ended.get("outcome")),
        known(ended.get("episode_reward")),
        _text(ended.get("task_id")),
    )


def _step(call: dict[Any, Any]) -> Step:
    return Step(
        call["tool_name"],
        bool(call["success"]),
        known(call["execution_time_ms"]),
        known(call["user_rating"]),
        _text(call["error_message"]),
        _text(call.get("query")),
        iso_time(call["created_at"]),
        _text(call.get("arguments")),
        _text(call.get("result")),
    )


def _text(value: Any) -> str | None:
    return None if pd.isna(value) else str(value)
