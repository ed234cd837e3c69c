"""An agent's database in memory, brought up to date by reading only what changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from db.agent.blocks import Block, TableCopy, copy_table, refresh_table
from db.agent.foreign import read_only
from db.agent.frames import read_counters, with_side_tables
from db.agent.rows import layouts
from db.urls import database_url, shown
from rl_core.agent.log import AgentLog

#: A reader holds up the writers of a SQLite database that has no write-ahead log.
_BLOCKS_A_TRANSACTION = 200
#: The calls that are likeliest to be rated next are checked at every refresh.
RECENT_BLOCKS = 4

#: A frame's name, and a block of it.
Place = tuple[str, Block]


@dataclass(frozen=True, eq=False)
class Mirror:
    address: str
    copies: Mapping[str, TableCopy]
    #: Without the side tables.
    log: AgentLog

    @property
    def unchecked(self) -> list[Place]:
        """Where an old row may have been edited, deleted or committed late, unseen."""
        return [(name, block) for name, copy in self.copies.items() for block in copy.unchecked]

    def stale(self) -> set[Place]:
        """Those of `unchecked` that differ from the database. It costs a scan."""
        found, places = set(), self.unchecked
        for start in range(0, len(places), _BLOCKS_A_TRANSACTION):
            with read_only(self.address) as (connection, _):
                for name, block in places[start : start + _BLOCKS_A_TRANSACTION]:
                    if self.copies[name].differing(connection, [block]):
                        found.add((name, block))
        return found

    def whole_log(self) -> AgentLog:
        with read_only(self.address) as (connection, names):
            return with_side_tables(self.log, connection, names)


def mirror(address: str, previous: Mirror | None = None, stale: Collection[Place] = ()) -> Mirror:
    """`previous` is left as it is. `stale` is what it, or one before it, was found to lack."""
    before, copies = previous.copies if previous and previous.address == address else {}, {}
    with read_only(address) as (connection, names):
        found = layouts(connection, names, shown(database_url(address)))
        before = {
            layout.name: before[layout.name]
            for layout in found
            if layout.is_keyed and layout.name in before and before[layout.name].layout == layout
        }
        suspects = {*stale, *_suspects(connection, before)}
        for layout in found:
            if old := before.get(layout.name):
                own = [block for name, block in suspects if name == layout.name]
                copies[layout.name] = refresh_table(connection, old, own)
            else:
                copies[layout.name] = copy_table(connection, layout)
        counters = read_counters(connection, names)
    frames: dict[str, Any] = {name: copy.frame for name, copy in copies.items()}
    skipped = tuple(why for copy in copies.values() for _, why in copy.skipped)
    return Mirror(address, copies, AgentLog(**frames, counters=counters, skipped=skipped))


def _suspects(connection: Connection, copies: Mapping[str, TableCopy]) -> list[Place]:
    if calls := copies.get("calls"):
        blocks = list(calls.digests)
        if not calls.differing(connection, blocks[:1]):
            return [("calls", block) for block in blocks[-RECENT_BLOCKS:]]
    # The oldest calls change when a database is pruned or replaced.
    return [(name, block) for name, copy in copies.items() for block in copy.digests]
