"""Finding an agent's sessions, and all that is known of one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from rl_core.agent.endings import NEVER_ENDED
from rl_core.agent.episodes import episodes_of, iso_time
from rl_core.agent.log import (
    NO_MESSAGE,
    USAGE,
    AgentLog,
    crashes,
    failures,
    known,
    numbered,
)
from rl_core.transcripts.transcript import Call, TimedSpan, Transcript, Turn, spans_of
from rl_core.wording import counted

_MOST_MATCHES, _MOST_STEPS, _MOST_STACKS = 500, 5000, 3


@dataclass(frozen=True)
class SessionCall:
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
    #: A model's call has the model's name as `tool_name`.
    kind: Literal["tool", "model"] = "tool"
    input_tokens: float | None = None
    output_tokens: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Session:
    session_id: str
    calls: int
    #: The last 5,000 at most.
    steps: tuple[SessionCall, ...]
    outcome: str | None
    reward: float | None
    task_id: str | None
    #: The last 5,000 at most.
    model_calls: tuple[SessionCall, ...] = ()
    #: Whether it ended with an error, where its spans show that it has ended.
    raised: bool | None = None
    error: str | None = None
    release: str | None = None
    #: The first thing that the user asked.
    query: str | None = None
    rating: float | None = None
    transcript: Transcript = field(default_factory=Transcript)
    #: Some other sessions of its task, each with its outcome. Those that went otherwise come first.
    others: tuple[tuple[str, str | None], ...] = ()

    @property
    def timeline(self) -> tuple[SessionCall, ...]:
        """Its calls to tools and models, in order.

        Model calls that have no time cannot be placed, and come first.
        """
        steps = (*self.model_calls, *self.steps)
        if self.model_calls and all(step.created_at for step in steps):
            return tuple(sorted(steps, key=lambda step: pd.Timestamp(str(step.created_at))))
        return steps

    @property
    def headline(self) -> str:
        about = [f"task {self.task_id}"] if self.task_id else []
        if self.release:
            about.append(f"release {self.release}")
        parts = [f"made {counted(self.calls, 'tool call' if self.model_calls else 'call')}"]
        if self.error == NEVER_ENDED:
            parts.append("never ended")
        elif self.outcome and not (self.raised and self.outcome == "failure"):
            parts.append(f"ended in {self.outcome.replace('partial', 'partial success')}")
        elif self.raised is not None:
            parts.append("raised an error" if self.raised else "ended without an error")
        said, more = f"Session {self.session_id}", ""
        if self.session_id.lower().startswith("session"):
            said = self.session_id
        if about:
            said += f" ({', '.join(about)})"
        if self.raised is False and not self.outcome:
            more += " Nothing says whether it solved its task."
        if self.reward is not None and self.raised is None:
            more += f" It earned {self.reward:.1f}."
        if self.rating is not None:
            more += f" It was rated {self.rating:g} of 5."
        return f"{said} {' and '.join(parts)}.{more}"

    def to_frame(self) -> pd.DataFrame:
        results = {True: "✓ Succeeded", False: "✗ Failed", None: None}
        rows = [
            (number, s.tool_name if s.kind == "tool" else None,
             s.tool_name if s.kind == "model" else None,
             results[s.success], s.time_ms, s.input_tokens, s.output_tokens, s.cost, s.rating,
             s.created_at, s.error, None if s.query == self.query else s.query, s.arguments,
             s.result)
            for number, s in enumerate(self.timeline, self.calls - len(self.steps) + 1)
        ]  # fmt: skip
        texts = ["Error", "Query", "Arguments", "Returned"]
        titles = ["Step", "Tool", "Model", "Result", "Time (ms)", "Tokens in", "Tokens out", "Cost"]
        frame = pd.DataFrame(rows, columns=[*titles, "Rating", "At (UTC)", *texts])
        frame = frame.astype({"At (UTC)": "datetime64[us]"}).dropna(axis="columns", how="all")
        return frame.fillna(dict.fromkeys(["Tool", "Model", *texts], ""))


@dataclass(frozen=True)
class SessionRow:
    session_id: str
    task_id: str | None
    release: str | None
    #: Such as "Solved", "Failed" or "Crashed".
    ended: str | None
    first_error: str | None
    calls: int
    seconds: float | None


@dataclass(frozen=True)
class Matches:
    total: int
    #: An exact match first, then the newest.
    rows: tuple[SessionRow, ...]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(row.session_id for row in self.rows)

    def to_frame(self) -> pd.DataFrame:
        """A row for each session. A column that no session has is left out."""
        titles = ["Session", "Task", "Release", "Ended", "First error", "Calls", "Seconds"]
        frame = pd.DataFrame(map(astuple, self.rows), columns=titles)
        return frame.dropna(axis="columns", how="all")


def find_sessions(
    log: AgentLog,
    text: str = "",
    failing: bool = False,
    tool: str | None = None,
    release: str | None = None,
    error: str | None = None,
    keep: str | None = None,
) -> Matches:
    """Those with `text` in their id, task, question or errors.

    With `failing`, they have a failed call or outcome. `error` is a masked message. With a `tool`,
    the failure or the error must be that tool's. `keep` is listed if it matches, however old.
    """
    calls, episodes = log.calls, None if tool else log.episodes
    calls = calls[calls["tool_name"] == tool] if tool else calls
    columns = [calls["session_id"][~calls["success"].astype(bool) | (not failing)]]
    if error is not None:
        failed = [failures(calls)] if tool else [crashes(log), failures(calls)]
        columns = [f["session_id"][f["masked"].replace("", NO_MESSAGE) == error] for f in failed]
    elif episodes is not None:
        columns.insert(
            0, episodes["session_id"][(episodes["outcome"] == "failure") | (not failing)]
        )
    ids = pd.concat([c.dropna().astype("str") for c in columns]).iloc[::-1].drop_duplicates()
    if log.episodes is not None and log.origin != "agent":  # Each session is an episode, in order.
        every = log.episodes["session_id"].iloc[::-1]
        ids = every[every.isin(ids)]
    if release is not None:
        named = episodes_of(log).reindex(columns=["session_id", "release"])
        ids = ids[ids.isin(named["session_id"][named["release"] == release])]
    if text:
        ids = ids[
            ids.str.contains(text, case=False, regex=False) | ids.isin(_mentioning(log, text))
        ]
        ids = pd.concat([ids[ids == text], ids[ids != text]])
    shown = ids.head(_MOST_MATCHES).tolist()
    if keep and keep not in shown and (ids == keep).any():
        shown.append(keep)
    return Matches(len(ids), _rows(log, shown))


def _mentioning(log: AgentLog, text: str) -> set[str]:
    found: set[str] = set()
    for frame in (frame for frame in (log.calls, log.episodes) if frame is not None):
        for name in ("task_id", "query", "error_message"):
            if name in frame:
                has = (
                    frame[name].astype("str").str.contains(text, case=False, regex=False, na=False)
                )
                found.update(frame["session_id"][has])
    return found


def _rows(log: AgentLog, ids: list[str]) -> tuple[SessionRow, ...]:
    calls = log.calls[log.calls["session_id"].isin(ids)]
    counts = calls["session_id"].value_counts().to_dict()
    failed = failures(calls).drop_duplicates("session_id")
    said = failed["tool_name"].astype("str") + ": " + failed["written"].replace("", NO_MESSAGE)
    errors = dict(zip(failed["session_id"], said, strict=True))
    times = calls.groupby("session_id")["execution_time_ms"].sum(min_count=1).to_dict()
    episodes = {}
    if log.episodes is not None:
        own = log.episodes[log.episodes["session_id"].isin(ids)]
        episodes = {row["session_id"]: row for row in own.to_dict("records")}
    rows = []
    for id in ids:
        episode = episodes.get(id, {})
        error = errors.get(id) or _text(episode.get("error_message"))
        ms = known(episode.get("time_ms")) or known(times.get(id))
        row = SessionRow(
            session_id=id,
            task_id=_text(episode.get("task_id")),
            release=_text(episode.get("release")),
            ended=_ending(episode),
            first_error=error and " ".join(error.split())[:120],
            calls=int(counts.get(id, len(episode.get("tool_sequence", ())))),
            seconds=ms and ms / 1000,
        )
        rows.append(row)
    return tuple(rows)


def _ending(episode: dict[Any, Any]) -> str | None:
    outcome, raised = _text(episode.get("outcome")), known(episode.get("raised"))
    if _text(episode.get("error_message")) == NEVER_ENDED:
        return "Never ended"
    if raised and outcome == "failure":
        return "Crashed"
    if outcome is None:
        return "Ended" if raised == 0 else None
    return {"success": "Solved", "partial": "Partly solved", "failure": "Failed"}.get(
        outcome, outcome
    )


def session_of(log: AgentLog, session_id: str, said: tuple[Turn, ...] | None = None) -> Session:
    """All that is known of one session.

    `said` are its turns, if its source has them. Otherwise they are made from its calls.
    """
    calls = numbered(log.calls[log.calls["session_id"] == session_id])
    ended: dict[Any, Any] = {}
    if log.episodes is not None:
        own = log.episodes[log.episodes["session_id"] == session_id]
        ended = own.iloc[-1].to_dict() if len(own) else {}
    if calls.empty and not ended:
        raise ValueError(f"There is no session {session_id!r}.")
    steps = [_step(call) for call in calls.tail(_MOST_STEPS).to_dict("records")]
    steps = steps or [SessionCall(tool) for tool in ended["tool_sequence"]]
    models = calls.head(0) if log.models is None else log.models
    models = models[models["session_id"] == session_id]
    raised = known(ended.get("raised"))
    if log.origin in ("agent", "table") and not raised:  # They do not show an end with no error.
        raised = None
    session = Session(
        session_id=session_id,
        calls=len(calls) or len(steps),
        steps=tuple(steps),
        outcome=_text(ended.get("outcome")),
        reward=known(ended.get("episode_reward")) if log.origin in ("agent", "table") else None,
        task_id=_text(ended.get("task_id")),
        model_calls=tuple(map(_step, models.tail(_MOST_STEPS).to_dict("records"))),
        raised=None if raised is None else bool(raised),
        error=_text(ended.get("error_message")),
        release=_text(ended.get("release")),
        query=_text(ended.get("query")) or next((s.query for s in steps if s.query), None),
        rating=known(ended.get("user_rating")),
    )
    said = tuple(_turns(session)) if said is None else said
    spans = None if log.spans is None else log.spans[log.spans["session_id"] == session_id]
    stacks = () if spans is None else spans["stack"].dropna().unique()
    transcript = Transcript(
        turns=said,
        spans=spans_of(said) if spans is None else _tree(spans),
        score=known(ended.get("score")),
        error=session.error,
        stack=_text(ended.get("stack")) or "\n\n".join(stacks[-_MOST_STACKS:]) or None,
    )
    return replace(session, transcript=transcript, others=_others(log, session))


def _turns(session: Session) -> Iterator[Turn]:
    asked = session.query
    if asked:
        yield Turn("user", asked)
    for step in session.timeline:
        if step.query and step.query != asked:
            asked = step.query
            yield Turn("user", asked)
        if step.kind == "tool":
            call = Call(
                name=step.tool_name,
                arguments=step.arguments or "",
                result=step.result,
                error=step.error or NO_MESSAGE if step.success is False else None,
                at=pd.Timestamp(step.created_at).timestamp() if step.created_at else None,
                ms=step.time_ms,
            )
            yield Turn("assistant", calls=(call,))
        elif step.success is False:
            yield Turn(f"{step.tool_name} failed", step.error or NO_MESSAGE)
        elif step.result:
            yield Turn("assistant", step.result)


def _tree(spans: pd.DataFrame) -> tuple[TimedSpan, ...]:
    """Each span that has a time, followed by those within it."""
    spans = spans[spans["start"].notna()].head(_MOST_STEPS)
    offsets = (spans["start"] - spans["start"].min()) / pd.Timedelta(milliseconds=1)
    names = spans["tool"].fillna(spans["name"]).fillna("span")
    rows = spans.assign(offset=offsets, name=names, ms=spans["ms"].fillna(0)).to_dict("records")
    ids, children = set(spans["id"]), defaultdict(list)
    for row in rows:
        children[row["parent"] if row["parent"] in ids else None].append(row)
    tree, waiting = [], [(row, 0) for row in reversed(children[None])]
    while waiting:
        row, depth = waiting.pop()
        kind = _text(row["kind"]) or "other"
        tree.append(TimedSpan(row["name"], kind, depth, row["offset"], row["ms"], row["failed"]))
        waiting += [(child, depth + 1) for child in reversed(children.pop(row["id"], []))]
    return tuple(tree)


def _others(log: AgentLog, session: Session) -> tuple[tuple[str, str | None], ...]:
    if log.episodes is None or session.task_id is None:
        return ()
    own = log.episodes[log.episodes["task_id"] == session.task_id].iloc[::-1]
    pairs = zip(own["session_id"], map(_text, own["outcome"]), strict=True)
    others = [(str(id), outcome) for id, outcome in pairs if id != session.session_id]
    others.sort(key=lambda other: (other[1] is None, other[1] == session.outcome))
    return tuple(others[:_MOST_MATCHES])


def _step(call: dict[Any, Any]) -> SessionCall:
    return SessionCall(
        call.get("model") or call["tool_name"],
        bool(call["success"]),
        known(call["execution_time_ms"]),
        known(call.get("user_rating")),
        _text(call["error_message"]),
        _text(call.get("query")),
        iso_time(call["created_at"]),
        _text(call.get("arguments")),
        _text(call.get("result")),
        "model" if "model" in call else "tool",
        *(known(call.get(name)) for name in USAGE),
    )


def _text(value: Any) -> str | None:
    return None if pd.isna(value) else str(value)
