"""An agent's tables as an `AgentLog`."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd
from sqlalchemy import Connection, select

from db.agent.foreign import read_only
from db.agent.rows import layouts
from db.agent.tables import contexts, counters, estimates, policy, settings, steps
from db.urls import database_url, shown
from rl_core.agent.context import Context
from rl_core.agent.log import STEADY_COLUMNS, AgentLog


def read_agent(address: str) -> AgentLog:
    frames: dict[str, Any] = {}
    skipped: list[str] = []
    with read_only(address) as (connection, names):
        for layout in layouts(connection, names, shown(database_url(address))):
            frames[layout.name], unusable = layout.read(connection)
            skipped += [why for _, why in unusable]
        log = AgentLog(**frames, counters=read_counters(connection, names), skipped=tuple(skipped))
        return with_side_tables(log, connection, names)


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
    words = connection.scalar(select(settings.c.value).where(settings.c.name == "keywords"))
    keywords = None if words is None else tuple(json.loads(words))
    return replace(log, calls=calls, policy=values, keywords=keywords)
