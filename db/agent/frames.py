"""An agent's tables as an `AgentLog`."""

import json
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Table, column, inspect, null, select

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
from db.errors import InputError
from db.urls import database_url, shown
from rl_core.agent.context import Context
from rl_core.agent.log import COLUMNS, STEADY_COLUMNS, AgentLog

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


def read_agent(address: str) -> AgentLog:
    where = shown(database_url(address))
    frames: dict[str, Any] = {}
    skipped: list[str] = []
    with read_only(address) as (connection, names):
        for name, (table, needed) in _FRAMES.items():
            if table.name in names:
                frame = _select(connection, table, COLUMNS[name], needed, where)
                frames[name] = tidy(name, frame, f"{where}, {table.name}", skipped)
        if contexts.name in names:
            frames["contexts"] = {
                key: Context(tuple(words), previous, length)
                for key, words, previous, length in connection.execute(select(contexts))
            }
        if counters.name in names:
            frames["counters"] = dict(connection.execute(select(counters)).all())
        if {steps.name, estimates.name, settings.name, policy.name} <= names:
            _add_side_tables(connection, frames)
    return AgentLog(**frames, skipped=tuple(skipped))


def tidy(name: str, rows: pd.DataFrame, where: str, skipped: list[str]) -> pd.DataFrame:
    """Raw rows as the `AgentLog` frame of that name. Those that mean nothing go to `skipped`."""
    return _usable(_typed(rows), _FRAMES[name][1], where, skipped)


def _add_side_tables(connection: Connection, frames: dict[str, Any]) -> None:
    links = dict(connection.execute(select(steps.c.execution_id, steps.c.context_hash)).all())
    links.pop(None, None)
    if links:
        frames["calls"]["context_hash"] = frames["calls"]["id"].map(links).astype("str")
    own = estimates.c
    figures = (own.mean + own.future, own.weight, own.lowest + own.future, own.highest + own.future)
    current = select(policy.c.id, *figures).where(
        own.context_hash == policy.c.context_hash,
        own.tool_name == policy.c.tool_name,
        own.visits == policy.c.visit_count,
    )
    if rows := connection.execute(current).fetchall():
        steady = pd.DataFrame(rows, columns=["id", *STEADY_COLUMNS])
        frames["policy"] = frames["policy"].merge(steady, on="id", how="left")
    words = connection.scalar(select(settings.c.value).where(settings.c.name == "keywords"))
    frames["keywords"] = None if words is None else tuple(json.loads(words))


def _select(
    connection: Connection,
    table: Table,
    wanted: tuple[str, ...],
    needed: tuple[str, ...],
    where: str,
) -> pd.DataFrame:
    """Values come as the driver gives them, so one odd cell cannot fail the whole table."""
    present = {found["name"] for found in inspect(connection).get_columns(table.name)}
    if missing := [name for name in ("id", *needed) if name not in present]:
        raise InputError(f"{where}: the table {table.name} has no column {missing[0]}.")
    columns: list[Any] = [column(name) if name in present else null() for name in wanted]
    rows = connection.execute(select(*columns).select_from(table).order_by(column("id")))
    return pd.DataFrame(rows.fetchall(), columns=list(wanted))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    for name in frame.columns:
        if name in _NUMBERS:
            numbers = pd.to_numeric(frame[name], errors="coerce").astype(float)
            frame[name] = numbers.where(np.isfinite(numbers))
        elif name in _TIMES:
            times = pd.to_datetime(frame[name], format="ISO8601", errors="coerce", utc=True)
            frame[name] = times.dt.tz_localize(None)
        elif name == "tool_sequence":
            frame[name] = frame[name].map(_tools).astype(object)
        elif name != "id":
            frame[name] = frame[name].astype("str")
    return frame


def _usable(
    frame: pd.DataFrame, needed: tuple[str, ...], where: str, skipped: list[str]
) -> pd.DataFrame:
    for name in needed:
        lacking = frame[name].isna()
        skipped += [
            f"{where} id {row}: {name} is empty or unreadable" for row in frame["id"][lacking]
        ]
        frame = frame[~lacking]
    if "success" in frame:
        frame = frame.astype({"success": bool})
    return frame.fillna({"visit_count": 0}).reset_index(drop=True)


def _tools(stored: Any) -> tuple[str, ...] | None:
    try:
        tools = json.loads(stored) if isinstance(stored, str | bytes) else stored
    except ValueError:
        return None
    return tuple(map(str, tools)) if isinstance(tools, list) else None
