"""An agent's database in memory, brought up to date by reading only what changed."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, text

from db.agent.foreign import read_only
from db.agent.frames import (
    Skipped,
    TableLayout,
    count_unread,
    layouts,
    read_counters,
    with_side_tables,
)
from db.errors import InputError
from db.store.connect import database_url, shown
from rl_core.agent.endings import with_unclosed
from rl_core.agent.log import CODES, AgentLog

#: A block is cut to hold this many rows at least, and twice as many at most.
BLOCK_ROWS = 250
#: A table of no more blocks than this is checked whole at every refresh.
FEW_BLOCKS = 20
#: Reading through so many sound blocks costs less than a second query and its frame.
_BRIDGED_BLOCKS = 4
_MOST_CHUNKS = 200

#: The ids from the first up to the second, which is left out. None is no bound.
Block = tuple[int | None, int | None]
_EVERY_ID: Block = (None, None)


@dataclass(frozen=True, eq=False)
class TableCopy:
    layout: TableLayout
    frame: pd.DataFrame
    skipped: Skipped
    #: In order, and together covering every id. None where only some rows were read again.
    digests: Mapping[Block, str | None]
    #: Those that the last refresh took on trust.
    unchecked: tuple[Block, ...] = ()
    #: The highest `last_updated`, as stored.
    latest: Any = None
    #: For each column in `CODES`, the text that each code stands for.
    texts: Mapping[str, pa.Array] = field(default_factory=dict)

    def differing(self, connection: Connection, blocks: Iterable[Block]) -> list[Block]:
        return [
            block
            for block in blocks
            if self.digests[block] is None
            or self.digests[block] != self.layout.digest(connection, _condition(block))
        ]


def copy_table(connection: Connection, layout: TableLayout) -> TableCopy:
    digests = _cut(connection, layout, _EVERY_ID) if layout.is_keyed else {}
    frame, skipped = layout.read(connection)
    frame, texts = _coded(layout, frame, {})
    return TableCopy(layout, frame, skipped, digests, (), _latest(connection, layout), texts)


def refresh_table(connection: Connection, old: TableCopy, suspects: Collection[Block]) -> TableCopy:
    """Exact for new rows, `suspects`, and rows with a newer `last_updated`."""
    blocks = list(old.digests)
    wanted = blocks if len(blocks) <= FEW_BLOCKS else [blocks[-1], *suspects]
    checked = old.digests.keys() & wanted
    stale = _bridged(blocks, set(old.differing(connection, checked)))
    checked |= stale
    new = replace(old, unchecked=tuple(block for block in blocks if block not in checked))
    if stale:
        new = _with_blocks(connection, new, stale)
    latest = _latest(connection, old.layout)
    if latest != old.latest and old.latest and new.unchecked:
        new = _with_updated_rows(connection, new)
    return replace(new, latest=latest)


def _bridged(blocks: list[Block], stale: set[Block]) -> set[Block]:
    places = [place for place, block in enumerate(blocks) if block in stale]
    gaps = (blocks[a:b] for a, b in pairwise(places) if b - a <= _BRIDGED_BLOCKS + 1)
    return stale.union(*gaps)


def _with_blocks(connection: Connection, old: TableCopy, stale: set[Block]) -> TableCopy:
    frames, skipped, texts = [], [], old.texts
    digests: dict[Block, str | None] = {}
    ids = old.frame["id"].to_numpy()
    for is_stale, neighbours in groupby(old.digests, stale.__contains__):
        blocks = list(neighbours)
        span = low, high = blocks[0][0], blocks[-1][1]
        if is_stale:
            digests |= _cut(connection, old.layout, span)
            frame, unusable = old.layout.read(connection, _condition(span))
            frame, texts = _coded(old.layout, frame, texts)
        else:
            start, stop = (None if at is None else int(ids.searchsorted(at)) for at in span)
            frame = old.frame.iloc[start:stop]
            unusable = [
                row
                for row in old.skipped
                if (low is None or low <= row.line) and (high is None or row.line < high)
            ]
            digests |= {block: old.digests[block] for block in blocks}
        frames.append(frame)
        skipped += unusable
    return replace(old, frame=_joined(frames), skipped=skipped, digests=digests, texts=texts)


def _with_updated_rows(connection: Connection, old: TableCopy) -> TableCopy:
    """Read again the rows with a newer `last_updated`.

    Q-values change all over their table, so whole blocks of them would be most of it.
    """
    frame, unusable = old.layout.read(connection, "last_updated > :latest", latest=old.latest)
    ids = {*frame["id"].tolist(), *(row.line for row in unusable)}
    frame = _joined([old.frame[~old.frame["id"].isin(ids)], frame])
    blocks = list(old.digests)
    places = np.searchsorted(np.array([low for low, _ in blocks[1:]]), list(ids), "right")
    touched = {blocks[place] for place in places}.intersection(old.unchecked)
    return replace(
        old,
        frame=frame.sort_values("id", kind="stable", ignore_index=True),
        skipped=sorted(
            [*(row for row in old.skipped if row.line not in ids), *unusable],
            key=attrgetter("line"),
        ),
        digests={**old.digests, **dict.fromkeys(touched)},
    )


def _cut(connection: Connection, layout: TableLayout, span: Block) -> dict[Block, str | None]:
    """Call it before reading the rows.

    An idle SQLite file is read without a lock, so a write may land between the two. A digest that
    is older than its rows is put right at the next look; a newer one would hide the write for good.
    """
    query = f"""SELECT id FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY id) AS place
        FROM {layout.table} WHERE {_condition(span)}) AS numbered
        WHERE place % {BLOCK_ROWS} = 1 ORDER BY id"""
    cuts = connection.scalars(text(query)).all()[1:-1]
    blocks = zip([span[0], *cuts], [*cuts, span[1]], strict=True)
    return {block: layout.digest(connection, _condition(block)) for block in blocks}


def _condition(block: Block) -> str:
    bounds = zip((">=", "<"), block, strict=True)
    return " AND ".join(f"id {sign} {at:d}" for sign, at in bounds if at is not None) or "1 = 1"


def _latest(connection: Connection, layout: TableLayout) -> Any:
    if "last_updated" not in layout.present:
        return None
    return connection.exec_driver_sql(f"SELECT MAX(last_updated) FROM {layout.table}").scalar()


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat(frames, ignore_index=True)
    for name in [name for name, kind in frame.dtypes.items() if kind == "str"]:
        # Text is joined without copying, so each refresh would leave it in one more piece.
        pieces = pa.array(frame[name])
        if isinstance(pieces, pa.ChunkedArray) and pieces.num_chunks > _MOST_CHUNKS:
            frame[name] = pd.array(pieces.combine_chunks(), dtype="str")
    return frame


def _coded(
    layout: TableLayout, frame: pd.DataFrame, known: Mapping[str, pa.Array]
) -> tuple[pd.DataFrame, dict[str, pa.Array]]:
    """Give calls the columns of `CODES`, and return the text of each code, which never changes."""
    if layout.name != "calls":
        return frame, {}
    texts = {}
    for name, coded in CODES.items():
        own, distinct = pd.factorize(frame[name])
        met = pa.array(distinct, pa.large_string())
        met = met.combine_chunks() if isinstance(met, pa.ChunkedArray) else met
        old = known.get(name, met[:0])
        # The few new texts are hashed and the many old ones looked up, not the other way round.
        places = pc.index_in(old, met)
        codes = np.full(len(met) + 1, -1, np.int32)
        codes[places.drop_null().to_numpy()] = pc.indices_nonzero(places.is_valid()).to_numpy()
        fresh = np.flatnonzero(codes[:-1] < 0)
        codes[fresh] = len(old) + np.arange(len(fresh))
        frame[coded], texts[name] = codes[own], pa.concat_arrays([old, met.take(fresh)])
    return frame, texts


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
    """Read a database, or only what has changed since `previous`.

    `previous` is left as it is. `stale` is what it, or one before it, was found to lack.
    """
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
    skipped = tuple(row for copy in copies.values() for row in copy.skipped)
    log = AgentLog(**frames, counters=counters, skipped=skipped, unread=count_unread(skipped))
    return Mirror(address, copies, with_unclosed(log))


def _suspects(connection: Connection, copies: Mapping[str, TableCopy]) -> list[Place]:
    if calls := copies.get("calls"):
        blocks = list(calls.digests)
        if not calls.differing(connection, blocks[:1]):
            return [("calls", block) for block in blocks[-RECENT_BLOCKS:]]
    # The oldest calls change when a database is pruned or replaced.
    return [(name, block) for name, copy in copies.items() for block in copy.digests]


#: After a scan it rests this many times as long, so a busy agent costs a fifth of a core at most.
_REST = 4
#: Lets the answer that waits on a refresh be worked out first.
_DELAY_SECONDS = 0.5


class Reconciler:
    """Every refresh that took blocks on trust is followed by a scan that starts after it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stale: set[Place] = set()
        self._waiting: tuple[Mirror, Callable[[], None]] | None = None
        self._running = False

    def refresh(
        self, address: str, previous: Mirror | None, ask_again: Callable[[], None]
    ) -> Mirror:
        """Bring the mirror up to date.

        `ask_again` is called, from another thread, if the result turns out to be behind.
        """
        with self._lock:
            stale, self._stale = self._stale, set()
        fresh = mirror(address, previous, stale)
        with self._lock:
            self._waiting = (fresh, ask_again) if fresh.unchecked else None
            if self._waiting and not self._running:
                self._running = True
                threading.Thread(target=self._scan_while_asked, daemon=True).start()
        return fresh

    def _scan_while_asked(self) -> None:
        time.sleep(_DELAY_SECONDS)
        while waiting := self._next():
            start = time.monotonic()
            try:
                self._scan(*waiting)
            except BaseException:
                self._running = False
                raise
            time.sleep(max(_DELAY_SECONDS, _REST * (time.monotonic() - start)))

    def _next(self) -> tuple[Mirror, Callable[[], None]] | None:
        with self._lock:
            waiting, self._waiting = self._waiting, None
            self._running = waiting is not None
        return waiting

    def _scan(self, scanned: Mirror, ask_again: Callable[[], None]) -> None:
        try:
            stale = scanned.stale()
        except InputError:  # The next refresh shows the error, or is followed by another scan.
            ask_again()
            return
        if stale:
            with self._lock:
                self._stale |= stale
            ask_again()
