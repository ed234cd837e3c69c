"""The rows of a table of tool calls, as calls and the episodes they make up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from db.decoding.table import Table, Values
from db.decoding.timestamps import LAST_SECOND
from db.errors import InputError
from db.readers.dataset import Dataset
from rl_core.agent.log import COLUMNS, AgentLog
from rl_core.agent.qlearning import RewardWeights
from rl_core.finding import SkippedRow

# Give tool calls the session, query and outcome of the spans above them.
#
# This is done on reading, so it does not matter in which order the spans came, or how often.

Rows = NDArray[np.intp]


def in_sessions(spans: pd.DataFrame) -> pd.DataFrame:
    """The tool calls, and a row with the outcome of each session that has both."""
    spans = spans.drop_duplicates("call_id", keep="last")
    spans = spans.sort_values(["created_at", "call_id"], ignore_index=True)
    parents = pd.Index(spans["call_id"]).get_indexer(pd.Index(spans["otel_parent"]))
    traces = spans["otel_trace"]
    named = spans["session_id"].where(spans["session_id"] != traces)
    # Some libraries name the conversation only on the model's spans, beside the tool's.
    by_trace = named.groupby(traces)
    only = by_trace.transform("first").where(by_trace.transform("nunique") == 1)
    spans["session_id"] = _inherited(named, parents).fillna(only).fillna(traces)
    spans["query"] = _inherited(spans["query"], parents)
    calls = spans[spans["otel_role"] == "tool"]
    endings = _endings(spans, parents)
    endings = endings[endings["session_id"].isin(calls["session_id"])]
    # An outcome may be stated on a tool's span, which must not count as a second call.
    blank = pd.Series(index=endings.index, dtype="str")
    return pd.concat([calls, endings.assign(tool_name=blank, call_id=blank)], ignore_index=True)


def _endings(spans: pd.DataFrame, parents: Rows) -> pd.DataFrame:
    """In a trace, a stated outcome beats an agent's status, which beats the root's.

    A sub-agent's status does not count. Of a conversation's traces, the last does.
    """
    agents = spans["session_id"].where(spans["otel_role"] == "agent")
    above = _at(_inherited(agents, parents), parents)
    stated = spans["otel_outcome"]
    endings = spans.assign(
        outcome=stated.fillna(spans["outcome"].where(agents != above)),
        weight=2 * stated.notna() + (stated.isna() & agents.notna()),
    ).dropna(subset="outcome")
    endings = endings.sort_values("weight", kind="stable")
    endings = endings.drop_duplicates(["session_id", "otel_trace"], keep="last")
    return endings.sort_index().drop_duplicates("session_id", keep="last")


def _inherited(values: "pd.Series[str]", parents: Rows) -> "pd.Series[str]":
    """Each span's own value, or else that of its nearest ancestor with one."""
    source = np.where(values.notna() | (parents < 0), np.arange(len(values)), parents)
    # Each round doubles the reach. They are counted, since spans may claim each other as parents.
    for _ in range(len(values).bit_length()):
        source = source[source]
    return _at(values, source)


def _at(values: "pd.Series[str]", rows: Rows) -> "pd.Series[str]":
    return values.iloc[rows].reset_index(drop=True).where(rows >= 0)


_OUTCOMES = {
    **dict.fromkeys(("success", "succeeded", "solved", "pass", "passed", "ok"), "success"),
    **dict.fromkeys(("failure", "failed", "fail", "error"), "failure"),
    **dict.fromkeys(("true", "yes", "1", "1.0"), "success"),
    **dict.fromkeys(("false", "no", "0", "0.0"), "failure"),
    "partial": "partial",
}
_STATUSES = {
    **dict.fromkeys(("ok", "success", "succeeded", "successful", "completed", "done"), 1.0),
    **dict.fromkeys(("error", "failure", "failed", "fail", "exception"), 0.0),
    **dict.fromkeys(("timeout", "timed_out", "timed out"), 0.0),
    **dict.fromkeys(map(str, range(200, 300)), 1.0),
    **dict.fromkeys(map(str, range(400, 600)), 0.0),
}
_TOTALS = r"(grand )?totals?:?|sum|mean|average"
_EXTRAS = ("query", "task_id", "arguments", "result")
_OF_SPANS = ("otel_trace", "otel_parent", "otel_role", "otel_outcome")


def read_calls(dataset: Dataset, columns: Sequence[Mapping[str, str]]) -> AgentLog:
    """`columns` gives, for each table, the column that plays each role."""
    readers = [_Cells(table, found) for table, found in zip(dataset.tables, columns, strict=True)]
    rows = pd.concat([reader.rows() for reader in readers], ignore_index=True)
    problems = [p for reader in readers for p in sorted(reader.problems, key=lambda p: p.line)]
    if rows.empty and problems:
        raise InputError(f"No record is a usable tool call. {problems[0]}.")
    notes = list(dataset.notes)
    notes += [
        f"{table.path}: {found['no_unit']} has no unit, so it is not read as the calls' time. "
        "Rename it duration_ms or duration_s."
        for table, found in zip(dataset.tables, columns, strict=True)
        if "no_unit" in found and not found.keys() & {"execution_time_ms", "seconds"}
    ]
    notes += [
        f"{table.path}: no column names a session, so there are no episodes or sequences. "
        "If one does, rename it session_id."
        for table, found in zip(dataset.tables, columns, strict=True)
        if "session_id" not in found
    ]
    again = rows["call_id"].notna() & rows.duplicated(["session_id", "call_id"], keep="last")
    if again.any():
        notes.append(
            f"{dataset.home}: records that repeat a call_id of their session: {again.sum():,}. "
            "Each such call counts once, as last written."
        )
    rows = _in_order(rows[~again])
    extras = [name for name in _EXTRAS if any(name in found for found in columns)]
    calls = rows[rows["tool_name"].notna()].astype({"success": bool}).reset_index(drop=True)
    calls = calls.assign(id=np.arange(1, len(calls) + 1))
    episodes = _episodes(rows, calls)
    disputed = rows.dropna(subset=["session_id", "outcome"])[["session_id", "outcome"]]
    disputed = disputed.drop_duplicates()
    if len(sessions := disputed["session_id"][disputed["session_id"].duplicated()].unique()):
        notes.append(
            f"{dataset.home}: sessions with more than one outcome: {len(sessions):,}, "
            f"such as {sessions[0]!r}. The last outcome counts."
        )
    return AgentLog(
        calls[[*COLUMNS["calls"], *extras]],
        episodes[[*COLUMNS["episodes"], *["task_id"] * ("task_id" in extras)]],
        skipped=(*dataset.skipped, *problems),
        notes=tuple(notes),
    )


class _Cells:
    """Reads one table's columns by role, and keeps what was wrong with them."""

    def __init__(self, table: Table, found: Mapping[str, str]) -> None:
        self.table, self.found = table, found
        self.problems: list[SkippedRow] = []

    def rows(self) -> pd.DataFrame:
        """Those that are a call, or that have no tool and stand for their session."""
        texts = ("session_id", "tool_name", "error_message", "call_id", *_EXTRAS)
        rows = pd.DataFrame({role: self._text(role) for role in texts})
        ending = next(role for role in ("success", "is_error", "status") if role in self.found)
        rows["success"] = self._successes(ending)
        rows["execution_time_ms"] = self._number("execution_time_ms", 0, 1e15, "a duration")
        if "seconds" in self.found and "execution_time_ms" not in self.found:
            rows["execution_time_ms"] = 1000 * self._number("seconds", 0, 1e12, "a duration")
        rows["user_rating"] = self._number("user_rating", 1, 5, "from 1 to 5")
        rows["created_at"] = self._times()
        rows["outcome"] = self._outcomes()
        tool, session = rows["tool_name"].notna(), rows["session_id"].notna()
        judged, blank = rows["success"].notna(), self._text(ending).isna()
        self._report(tool & blank, "the call does not say whether it succeeded")
        self._report(~tool & judged, "the call names no tool")
        self._report(~tool & blank & ~session, "it names no session and no tool")
        if "session_id" in self.found:
            lone = tool & judged & ~session
            self._report(lone, "the call has no session, so it is in no episode")
        totals = ~tool & blank & rows["outcome"].isna()
        totals &= rows["session_id"].where(totals).str.fullmatch(_TOTALS, case=False, na=False)
        self._report(totals, "it is a row of totals")
        usable = (tool & judged) | (~tool & blank & session & ~totals)
        if {"call_id", *_OF_SPANS} <= self.found.keys():
            return in_sessions(rows.assign(**{n: self._text(n) for n in _OF_SPANS})[usable])
        return rows[usable]

    def _successes(self, role: str) -> np.ndarray:
        if role != "status":
            flags = self._read(self.table.flags(self.found[role]))
            return flags if role == "success" else 1 - flags
        written = self._text(role)  # 0 and 1 are left out: as a status, either can mean success.
        meant = written.str.lower().map(_STATUSES).to_numpy(float)
        self._refuse(role, written.notna() & np.isnan(meant), "known as a success or a failure")
        return meant

    def _text(self, role: str) -> "pd.Series[str]":
        if role not in self.found:
            return pd.Series(index=range(len(self.table)), dtype="str")
        text: pd.Series[str] = self.table.text(self.found[role]).to_pandas().astype("str")
        return text.where(text != "")

    def _read(self, read: Values) -> np.ndarray:
        self.problems += read.problems
        return read.values

    def _number(self, role: str, low: float, high: float, expected: str) -> np.ndarray:
        if role not in self.found:
            return np.full(len(self.table), np.nan)
        table, name = self.table, self.found[role]
        read = table.numbers(name)
        if read.problems and role == "execution_time_ms":
            bare = pc.replace_substring_regex(table.text(name), r"(\d)\s*ms$", r"\1")
            cells = table.cells.set_column(table.columns.index(name), name, bare.cast(pa.string()))
            read = replace(table, cells=cells).numbers(name)
        values = self._read(read)
        return self._within(role, values, low, high, expected)

    def _times(self) -> np.ndarray:
        seconds = np.full(len(self.table), np.nan)
        if "created_at" in self.found:
            seconds = self._read(self.table.times(self.found["created_at"]))
            seconds = self._within("created_at", seconds, 0, LAST_SECOND, "a date or time")
        return np.asarray(np.round(seconds * 1e6).astype("datetime64[us]"))

    def _within(
        self, role: str, values: np.ndarray, low: float, high: float, expected: str
    ) -> np.ndarray:
        outside = (values < low) | (values > high)
        self._refuse(role, outside, expected)
        return np.where(outside, np.nan, values)

    def _outcomes(self) -> "pd.Series[str]":
        written = self._text("outcome")
        outcomes = written.str.lower().map(_OUTCOMES).astype("str")
        self._refuse("outcome", written.notna() & outcomes.isna(), "success, partial or failure")
        return outcomes

    def _refuse(self, role: str, wrong: ArrayLike, expected: str) -> None:
        if len(rows := np.flatnonzero(wrong)):
            name = self.found[role]
            self.problems += [
                self.table.problem(int(row), f"{name} is {cell[:60]!r}, which is not {expected}")
                for row, cell in zip(rows, self._text(role).iloc[rows], strict=True)
            ]

    def _report(self, wrong: ArrayLike, reason: str) -> None:
        self.problems += [self.table.problem(int(row), reason) for row in np.flatnonzero(wrong)]


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By time. A row that has none stays behind the one written before it in its session."""
    times = rows["created_at"]
    if times.isna().all():
        return rows
    if times.isna().any():
        times = times.fillna(times.groupby(rows["session_id"]).ffill())
        times = times.fillna(times.groupby(rows["session_id"]).bfill()).ffill().bfill()
    return rows.iloc[np.argsort(times.to_numpy(), kind="stable")]


def _episodes(rows: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    by_session = rows.groupby("session_id", sort=False)
    episodes = by_session[["outcome", "task_id", "created_at"]].last()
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
