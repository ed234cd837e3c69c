"""A log of tool calls, or of spans, as calls and the episodes that they make up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from db.decoding.table import Table
from db.errors import InputError
from db.readers.call_cells import Cells
from db.readers.dataset import Dataset
from db.readers.span_exports import as_span_rows, is_export, is_otlp, missing_pages
from db.readers.span_sessions import handed_over, in_sessions, span_frame
from db.readers.spans import ROLES
from rl_core.agent.endings import with_unended
from rl_core.agent.log import COLUMNS, USAGE, AgentLog
from rl_core.agent.qlearning import RewardWeights
from rl_core.wording import listed

_OF_CALLS = ("query", "task_id", "arguments", "result")
_OF_MODELS = ["session_id", "model", "success", "error_message", "execution_time_ms", "created_at"]
_OF_SPANS = {
    "session_id": "session_id",
    "call_id": "id",
    "otel_parent": "parent",
    "otel_name": "name",
    "tool_name": "tool",
    "otel_role": "kind",
    "created_at": "start",
    "execution_time_ms": "ms",
    "failed": "failed",
    "otel_stack": "stack",
}


def is_spans(table: Table) -> bool:
    return {"call_id", "otel_trace", "otel_role"} <= set(table.columns)


def read_calls(dataset: Dataset) -> AgentLog:
    if all(map(is_otlp, dataset.tables)):
        return _read_otlp(dataset)
    if not all(is_spans(table) or is_export(table) for table in dataset.tables):
        return _read_table(dataset)
    tables = [table if is_spans(table) else as_span_rows(table) for table in dataset.tables]
    exports = [table for table in tables if table not in dataset.tables]
    problems = [problem for table in exports for problem in table.skipped]
    unread = [f"{table.path}: {note}" for table in exports for note in table.notes]
    log = read_spans(pd.concat(map(span_frame, tables), ignore_index=True))
    skipped, notes = (*dataset.skipped, *problems), (*dataset.notes, *unread, *log.notes)
    log = replace(log, skipped=skipped, notes=notes, unread={"row": len(skipped)})
    if why := next(filter(None, map(missing_pages, dataset.tables)), None):
        note = f"{why}, so sessions are missing or cut short. Put every page's spans in one file."
        log = replace(log, incomplete=why, notes=(note, *log.notes))
    return replace(log, reading=log.counted())


def _read_otlp(dataset: Dataset) -> AgentLog:
    from db.readers.otlp import span_tables  # Protobuf is slow to import.

    services, problems = span_tables(dataset.tables)
    if not services:
        cause = "".join(f" {problem}." for problem in problems[:1])
        raise InputError(f"{dataset.home}: it holds no span that can be read.{cause}")
    own = handed_over({name: span_frame(table) for name, table in services.items()})
    spans = pd.concat(own.values(), ignore_index=True)
    # A collector also writes the spans of a gateway or a database, whose version is their own.
    working = spans["service"][spans["otel_role"].isin(ROLES.values())]
    if len(working):
        spans["release"] = spans["release"].where(spans["service"].isin(working))
    log = read_spans(spans)
    if log.calls.empty and (log.episodes is None or log.episodes.empty):
        raise InputError(
            f"{dataset.home}: none of its spans is an agent's, a model's or a tool's. Those need "
            "the attribute gen_ai.operation.name, openinference.span.kind or tool.name."
        )
    notes = [*dataset.notes, *log.notes]
    agents = [name for name, sent in own.items() if sent["tool_name"].notna().any()]
    if len(agents) > 1:
        notes.append(f"{dataset.home}: the services {listed(agents)} are counted as one agent.")
    skipped = (*dataset.skipped, *problems)
    log = replace(log, skipped=skipped, notes=tuple(notes), unread={"row": len(skipped)})
    return replace(log, reading=log.counted())


def read_spans(spans: pd.DataFrame) -> AgentLog:
    calls, models, episodes, every, notes = in_sessions(spans)
    extras = [name for name in ("query", "arguments", "result") if calls[name].notna().any()]
    calls = calls[[*COLUMNS["calls"], *extras, "call_id"]].reset_index(drop=True)
    episodes = with_releases(episodes, spans[spans["session_id"].isin(episodes.index)], notes)
    episodes = with_calls(episodes, calls)
    has_ended = episodes.pop("has_ended")
    models = models[[*_OF_MODELS, *USAGE]].assign(result=models["otel_answer"])
    log = AgentLog(
        calls,
        episodes,
        notes=tuple(notes),
        origin="spans",
        models=models,
        spans=every[list(_OF_SPANS)].rename(columns=_OF_SPANS),
    )
    return with_unended(log, has_ended)


def _read_table(dataset: Dataset) -> AgentLog:
    readers = [Cells(table) for table in dataset.tables]
    for reader in readers:
        reader.check_has_tool()
    rows = pd.concat([reader.rows() for reader in readers], ignore_index=True)
    problems = [problem for reader in readers for problem in reader.problems_by_line()]
    if problems and (rows.empty or ("kind" in readers[0].roles and rows["tool_name"].isna().all())):
        raise InputError(f"No record is a usable tool call. {problems[0]}.")
    notes = list(dataset.notes)
    for reader in readers:
        notes += (f"{reader.table.path}: {note}" for note in (*reader.notes, *reader.found.remarks))
    again = rows["call_id"].notna() & rows["tool_name"].notna()
    if again.any():
        again &= rows.duplicated(["session_id", "call_id", "tool_name"], keep="last")
    if again.any():
        notes.append(
            f"{dataset.home}: records that repeat a call_id of their session: {again.sum():,}. "
            "Each such call counts once, as last written."
        )
    rows = in_order(rows[~again])
    roles = {role for reader in readers for role in reader.roles}
    calls = rows[rows["tool_name"].notna()].astype({"success": bool}).reset_index(drop=True)
    calls = calls.assign(id=np.arange(1, len(calls) + 1))
    disputed = rows.dropna(subset=["session_id", "outcome"])[["session_id", "outcome"]]
    disputed = disputed.drop_duplicates()
    if len(sessions := disputed["session_id"][disputed["session_id"].duplicated()].unique()):
        notes.append(
            f"{dataset.home}: sessions with more than one outcome: {len(sessions):,}, "
            f"such as {sessions[0]!r}. The last outcome counts."
        )
    episodes = _episodes(rows, [name for name in ("task_id", "release", *USAGE) if name in roles])
    models = rows[rows["model"].notna()]
    episodes = with_calls(with_releases(episodes, rows, notes), calls)
    has_ended = episodes.pop("has_ended")
    unread = Counter(row=len(dataset.skipped))
    for reader in readers:
        unread.update(reader.unread)  # Adding counters would drop a count of zero.
    log = AgentLog(
        calls[[*COLUMNS["calls"], *(name for name in _OF_CALLS if name in roles)]],
        episodes,
        skipped=(*dataset.skipped, *problems),
        notes=tuple(notes),
        origin="table",
        has_verdicts=all(reader.has_verdicts for reader in readers),
        reading=readers[0].found.reading(0, 0, "", readers[0].means),
        models=models.assign(success=models["success"] != 0)[[*_OF_MODELS, *USAGE]],
        unread=unread,
    )
    return with_unended(replace(log, reading=log.counted()), has_ended)


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By time. A row that has none stays behind the one written before it in its session."""
    times = rows["created_at"]
    if times.isna().all():
        return rows
    if times.isna().any():
        times = times.fillna(times.groupby(rows["session_id"]).ffill())
        times = times.fillna(times.groupby(rows["session_id"]).bfill()).ffill().bfill()
    return rows.iloc[np.argsort(times.to_numpy(), kind="stable")]


def _episodes(rows: pd.DataFrame, extras: Sequence[str]) -> pd.DataFrame:
    """A session lasts from its first row to the end of its last, or as long as its calls took."""
    ms = rows["execution_time_ms"]
    starts = (rows["created_at"] - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)
    by_session = rows.assign(start=starts, end=starts + ms.fillna(0)).groupby(
        "session_id", sort=False
    )
    episodes = by_session[["outcome", "created_at"]].last()
    spanned = by_session["end"].max() - by_session["start"].min()
    episodes["time_ms"] = spanned.where(
        spanned > 0, by_session["execution_time_ms"].sum(min_count=1)
    )
    episodes["is_unread"] = by_session["is_unread"].any() & episodes["outcome"].isna()
    # An outcome that is on each of a session's rows was added later, and does not show its end.
    is_judged = episodes["outcome"].notna() | episodes["is_unread"]
    judged_rows, sizes = by_session["outcome"].count(), by_session.size()
    is_on_last_row = (judged_rows < sizes)[episodes["outcome"].notna() & (sizes > 1)].mean() > 0.5
    has_end = by_session["is_end"].any()
    shows_ends = is_on_last_row or has_end.any()
    episodes["has_ended"] = has_end | is_judged | (not shows_ends)
    for name in extras:
        column = by_session[name]
        pick = column.first if name == "release" else column.last
        episodes[name] = column.sum(min_count=1) if name in USAGE else pick()
    return episodes


def with_releases(episodes: pd.DataFrame, rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A version that changes within most sessions is a tool's or a prompt's, not the agent's."""
    if "release" not in episodes or episodes["release"].isna().all():
        return episodes.drop(columns="release", errors="ignore")
    seen = rows.groupby("session_id")["release"].agg(["count", "nunique"])
    mixed = int((seen["nunique"] > 1).sum())
    if mixed > max(1, (seen["count"] > 1).sum() / 4):
        notes.append(
            f"The version changes within {mixed:,} sessions, so it is not taken for the release."
        )
        return episodes.drop(columns="release")
    if mixed:
        notes.append(f"Sessions that ran under two releases: {mixed:,}. The first counts.")
    if lacking := int(episodes["release"].isna().sum()):
        notes.append(f"Episodes that name no release, and so count in none: {lacking:,}.")
    return episodes


def with_calls(episodes: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    owner = episodes.index.get_indexer(pd.Index(calls["session_id"]))
    order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
    codes, names = pd.factorize(calls["tool_name"])
    tools = names.to_numpy(object)[codes[order]].tolist()
    bounds = np.searchsorted(owner[order], np.arange(len(episodes) + 1)).tolist()
    sequences = [tuple(tools[bounds[i] : bounds[i + 1]]) for i in range(len(episodes))]
    outcomes = episodes["outcome"].astype(object)
    return episodes.assign(
        id=np.arange(1, len(episodes) + 1),
        episode_reward=np.bincount(owner[order], _rewards(calls)[order], len(episodes)),
        tool_sequence=pd.Series(sequences, episodes.index, object),
        outcome=outcomes.where(outcomes.notna(), None),
    ).reset_index()


def _rewards(calls: pd.DataFrame) -> np.ndarray:
    times = calls["execution_time_ms"]
    usual = times.groupby(calls["tool_name"]).transform("mean")
    known = [
        np.where(values.isna(), np.array(None), values).tolist()
        for values in (times, usual, calls["user_rating"])
    ]
    return np.fromiter(map(RewardWeights().of_call, calls["success"].tolist(), *known), float)
