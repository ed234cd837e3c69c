"""An agent's tables as an `AgentLog`."""

import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Integer, inspect, select, text

from db.agent.foreign import read_only
from db.agent.tables import (
    contexts,
    counters,
    episodes,
    estimates,
    executions,
    metrics,
    policy,
    settings,
    steps,
)
from db.decoding.cells import NOT_GIVEN
from db.decoding.timestamps import time_of
from db.errors import InputError
from db.readers.spans import outcome_of
from db.store.connect import database_url, shown
from rl_core.agent.endings import with_unclosed
from rl_core.agent.log import COLUMNS, STEADY_COLUMNS, AgentLog
from rl_core.agent.qlearning import Context, RewardWeights
from rl_core.finding import SkippedRow

#: Each frame's table, and the columns without which a row means nothing.
_FRAMES = {
    "calls": (executions, ("tool_name", "success")),
    "episodes": (episodes, ("tool_sequence",)),
    "policy": (policy, ("tool_name", "context_hash", "action_value")),
    "metrics": (metrics, ("metric_name", "metric_value")),
}
_NUMBERS = (
    "success", "execution_time_ms", "user_rating", "episode_reward", "action_value",
    "visit_count", "metric_value",
)  # fmt: skip
_TIMES = ("created_at", "last_updated", "timestamp")
_BATCH = 50_000

#: The id of each row that means nothing or has an unreadable cell, and why, in order of id.
Skipped = list[SkippedRow]


class _SkippedById(SkippedRow):
    """A database has no lines, so `line` is the row's id."""

    def __str__(self) -> str:
        return f"{self.source} id {self.line}: {self.reason}"


class _UnreadCell(_SkippedById):
    """The rest of its row counts."""


class _UnreadDuration(_UnreadCell):
    """It keeps a gate on the calls' time from passing."""


def count_unread(skipped: Sequence[SkippedRow]) -> dict[str, int]:
    """As `AgentLog.unread`."""
    return {
        "row": sum(not isinstance(problem, _UnreadCell) for problem in skipped),
        "time": sum(isinstance(problem, _UnreadDuration) for problem in skipped),
    }


@dataclass(frozen=True)
class TableLayout:
    """A table as one database has it. A `condition` is SQL of our own, with named `values`."""

    name: str
    #: The database and the table, for messages.
    where: str
    present: tuple[str, ...]
    #: Whether `id` is a whole number that no two rows share, with an index.
    is_keyed: bool

    @property
    def table(self) -> str:
        return _FRAMES[self.name][0].name

    def read(
        self, connection: Connection, condition: str = "1 = 1", **values: Any
    ) -> tuple[pd.DataFrame, Skipped]:
        """The rows that meet the condition, and those that mean nothing.

        Values come as the driver gives them, so one odd cell cannot fail the whole table.
        """
        wanted = COLUMNS[self.name]
        columns = ", ".join(f'"{name}"' if name in self.present else "NULL" for name in wanted)
        query = text(f"SELECT {columns} FROM {self.table} WHERE {condition} ORDER BY id")
        result = connection.execute(query, values)
        parts: list[tuple[pd.DataFrame, Skipped]] = []
        while (rows := result.fetchmany(_BATCH)) or not parts:
            cells = pd.DataFrame(list(map(tuple, rows)), columns=list(wanted), dtype=object)
            cells["id"] = cells["id"].infer_objects() if rows else np.empty(0, np.int64)
            parts.append(_usable(self.name, cells, self.where))
        frame = pd.concat([part for part, _ in parts], ignore_index=True)
        return frame, [row for _, skipped in parts for row in skipped]

    def digest(self, connection: Connection, condition: str) -> str:
        """Of all that `read` would give. The database does the work, and no row crosses over."""
        columns, rows = [f'"{name}"' for name in self.present], f"{self.table} WHERE {condition}"
        if connection.dialect.name == "sqlite":
            # Numbers count to 15 digits. Quoting them exactly takes three times as long.
            figures = ", ".join(
                f"CAST(group_concat(ifnull({name}, char(30)), char(31)) AS BLOB)"
                for name in columns
            )
            texts = connection.exec_driver_sql(f"SELECT {figures} FROM {rows}").one()
            return hashlib.sha256(b"\0".join(text or b"" for text in texts)).hexdigest()
        joined = f"string_agg(CAST(ROW({', '.join(columns)}) AS text), '' ORDER BY id)"
        query = f"SELECT encode(sha256(convert_to({joined}, 'UTF8')), 'hex') FROM {rows}"
        return str(connection.exec_driver_sql(query).scalar())


def layouts(connection: Connection, names: set[str], where: str) -> list[TableLayout]:
    """Of those among the tables `names` that an `AgentLog` has a frame for."""
    found, inspector = [], inspect(connection)
    for name, (table, needed) in _FRAMES.items():
        if table.name not in names:
            continue
        types = {column["name"]: column["type"] for column in inspector.get_columns(table.name)}
        if missing := [column for column in ("id", *needed) if column not in types]:
            raise InputError(f"{where}: the table {table.name} has no column {missing[0]}.")
        key = inspector.get_pk_constraint(table.name)["constrained_columns"]
        is_keyed = key == ["id"] and isinstance(types["id"], Integer)
        if is_keyed and connection.dialect.name == "sqlite":
            # A key that needs an index of its own is no row id, and may hold NULL or text.
            indexes = connection.exec_driver_sql(f"PRAGMA index_list({table.name})")
            is_keyed = all(index.origin != "pk" for index in indexes.all())
        present = tuple(column for column in COLUMNS[name] if column in types)
        found.append(TableLayout(name, f"{where}, {table.name}", present, is_keyed))
    return found


def tidy(name: str, rows: pd.DataFrame, where: str, skipped: Skipped) -> pd.DataFrame:
    """Raw rows as the `AgentLog` frame of that name. Those that mean nothing go to `skipped`."""
    frame, unusable = _usable(name, rows, where)
    skipped += unusable
    return frame


def _column(name: str, cells: pd.Series) -> Any:
    if name in _NUMBERS:
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        lowest = 0 if name == "execution_time_ms" else -np.inf
        return np.where(np.isfinite(numbers) & (numbers >= lowest), numbers, np.nan)
    if name in _TIMES:
        return _times(cells)
    if name == "outcome":
        said = cells.astype("str")
        meant = {word: outcome_of(word) or word.strip() or None for word in said.dropna().unique()}
        return said.map(meant).astype("str")
    if name == "tool_sequence":
        return cells.map(_tools).astype(object)
    return cells if name == "id" else cells.astype("str")


def _times(cells: pd.Series) -> pd.Series:
    """Each cell is read alone, so that it does not matter which rows are read with it."""
    if pd.api.types.infer_dtype(cells) not in ("string", "datetime"):
        cells = cells.astype("str")
    iso = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    times: pd.Series = iso.dt.tz_localize(None).dt.as_unit("us")
    others = cells[times.isna()].dropna()
    if len(others):
        seconds = np.array([time_of(str(cell).strip()) for cell in others], float)
        times.loc[others.index] = np.round(seconds * 1e6).astype("datetime64[us]")
    return times


def _unread_cells(cells: pd.DataFrame, frame: pd.DataFrame, where: str) -> Skipped:
    """The numbers and times that were written in `cells`, and that `frame` lacks."""
    found = Skipped()
    for name in frame.columns.intersection([*_NUMBERS, *_TIMES]):
        kind, expected = _UnreadCell, "a number"
        if name == "execution_time_ms":
            kind, expected = _UnreadDuration, "a duration"
        elif name in _TIMES:
            expected = "a time such as 2026-01-31 09:30"
        written = cells[name].loc[frame.index[frame[name].isna()]].dropna()
        for row, cell in zip(frame["id"].loc[written.index], map(str, written), strict=True):
            if cell.strip().lower() not in NOT_GIVEN:
                found.append(kind(where, row, f"{name} is {cell[:60]!r}, which is not {expected}"))
    return found


def _usable(name: str, cells: pd.DataFrame, where: str) -> tuple[pd.DataFrame, Skipped]:
    frame = pd.DataFrame({column: _column(column, cells[column]) for column in cells.columns})
    needed = _FRAMES[name][1]
    lacking = np.column_stack([frame[column].isna() for column in needed])
    unusable, skipped = np.asarray(lacking.any(axis=1)), Skipped()
    if unusable.any():
        skipped = [
            _SkippedById(where, row, f"{needed[first]} is empty or unreadable")
            for row, first in zip(
                frame["id"].to_numpy()[unusable], lacking[unusable].argmax(1), strict=True
            )
        ]
        frame = frame[~unusable]
    if unread := _unread_cells(cells, frame, where):
        skipped += unread
        if pd.api.types.is_integer_dtype(frame["id"]):
            skipped.sort(key=attrgetter("line"))
    frame = frame.reset_index(drop=True)
    if "success" in frame:
        frame["success"] = frame["success"].astype(bool)
    if "visit_count" in frame:
        frame["visit_count"] = frame["visit_count"].fillna(0)
    return frame, skipped


def _tools(stored: Any) -> tuple[str, ...] | None:
    try:
        tools = json.loads(stored) if isinstance(stored, str | bytes) else stored
    except ValueError:
        return None
    return _shared(tuple(map(str, tools))) if isinstance(tools, list) else None


@lru_cache(maxsize=4096)
def _shared(tools: tuple[str, ...]) -> tuple[str, ...]:
    """One copy of each sequence of tools.

    Episodes repeat a few names and sequences, which are then held once.
    """
    return tuple(map(sys.intern, tools))


def read_agent(address: str) -> AgentLog:
    frames: dict[str, Any] = {}
    skipped: Skipped = []
    with read_only(address) as (connection, names):
        for layout in layouts(connection, names, shown(database_url(address))):
            frames[layout.name], unusable = layout.read(connection)
            skipped += unusable
        log = AgentLog(
            **frames,
            counters=read_counters(connection, names),
            skipped=tuple(skipped),
            unread=count_unread(skipped),
        )
        return with_side_tables(with_unclosed(log), connection, names)


def read_counters(connection: Connection, names: set[str]) -> dict[str, float]:
    return dict(connection.execute(select(counters)).all()) if counters.name in names else {}


def with_side_tables(log: AgentLog, connection: Connection, names: set[str]) -> AgentLog:
    """With what rlboard's service keeps about contexts, which only the policy needs."""
    if contexts.name in names:
        readable = {
            key: Context(tuple(words), previous, length)
            for key, words, previous, length in connection.execute(select(contexts))
        }
        log = replace(log, contexts=readable)
    if log.policy is None or not {steps.name, estimates.name, settings.name} <= names:
        return log
    calls, values = log.calls, log.policy
    links = dict(connection.execute(select(steps.c.execution_id, steps.c.context_hash)).all())
    links.pop(None, None)
    if links:
        calls = calls.assign(context_hash=calls["id"].map(links).astype("str"))
    own = estimates.c
    figures = (own.mean + own.future, own.weight, own.lowest + own.future, own.highest + own.future)
    current = select(policy.c.id, *figures).where(
        own.context_hash == policy.c.context_hash,
        own.tool_name == policy.c.tool_name,
        own.visits == policy.c.visit_count,
    )
    if rows := connection.execute(current).fetchall():
        steady = pd.DataFrame(rows, columns=["id", *STEADY_COLUMNS])
        values = values.merge(steady, on="id", how="left")
    stored = {name: json.loads(value) for name, value in connection.execute(select(settings))}
    keywords = tuple(stored["keywords"]) if "keywords" in stored else None
    reward = RewardWeights(**stored["reward"]) if "reward" in stored else None
    return replace(log, calls=calls, policy=values, keywords=keywords, reward=reward)
