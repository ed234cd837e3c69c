"""A large table of battles, read a stretch at a time, and later only where it has grown.

How a cell reads can depend on the whole file: a verdict of 1, the unit of a time, a decimal mark.
So each stretch is read behind a sample of the earlier rows. If the sample then reads otherwise
than it did, the file has to be read whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from arena.battles.compact import Fetched
from arena.battles.log import Battles, concat
from db.decoding.limits import check_models
from db.decoding.stretches import InMemory, LazyTable, Stretch
from db.decoding.table import StartAgain, Table, concatenate
from db.readers.battles.layout import find_layout, other_roles
from db.readers.battles.swaps import swap_column
from db.readers.battles.tables import BATTLE_TABLE, BattleLog, as_frame, battles_in, undated_note
from rl_core.finding import SkippedRow
from rl_core.progress import stepping
from rl_core.reading import Reading
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted

#: The first rows settle a file's decimal mark.
_FIRST_ROWS, _SPREAD_ROWS = 500, 10


@dataclass(frozen=True, eq=False)
class Stretches:
    """What some stretches hold. `counts` has a row for each pair of models and each outcome."""

    stretches: tuple[Stretch, ...] = ()
    #: Its lines are negative. `meaning` has each of its rows' outcome, weight and time.
    sample: Table | None = None
    meaning: FloatArray = field(default_factory=lambda: np.empty((3, 0)))
    counts: Battles | None = None
    #: The battles without their columns, and for each stretch, which of its rows are battles.
    parts: list[Battles] = field(default_factory=list)
    usable: tuple[BoolArray, ...] = ()
    skipped: tuple[SkippedRow, ...] = ()
    undated: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    #: That of the last stretch, behind the sample.
    reading: Reading | None = None

    def extended(self, stretch: Stretch, new: Table) -> "Stretches":
        table = new if self.sample is None else concatenate([self.sample, new])
        # Where a pair is cut, and what a swap means, is judged from all the rows.
        layout, old = find_layout(table), len(table) - len(new)
        is_reshaped = layout.table is not table or layout.style == "tallies"
        if is_reshaped or swap_column(layout.roles) or table.doubts:
            raise StartAgain
        roles = other_roles(layout.roles)
        times = table.times(roles["time"]) if "time" in roles else None
        marks = Fetched((), lambda *_: iter(()), np.ones(len(table), bool))
        log = battles_in(layout, times.values if times else None, marks)
        battles = log.battles
        assert isinstance(battles.columns, Fetched)
        usable, meaning = battles.columns.rows, np.full((3, len(table)), np.nan)
        meaning[:2, usable] = battles.outcome, battles.weight
        meaning[2] = times.values if times else np.nan
        if not np.array_equal(meaning[:, :old], self.meaning, equal_nan=True):
            raise StartAgain
        shown = np.arange(len(table)) < max(old, _FIRST_ROWS)
        shown[:: max(1, len(table) // _SPREAD_ROWS)] = True
        kind = 2 * np.nan_to_num(2 * meaning[0], nan=3) + np.isnan(meaning[2])
        for column in layout.verdict if layout.style in ("winner", "twice") else (None,):
            said = 8.0 * table.codes(column)[0] if column else 0
            shown |= ~pd.Series(said + kind).duplicated().to_numpy()
        sample = table.rows(shown)
        if self.sample is not None and roles != self.roles:
            raise StartAgain
        part = battles.select(np.flatnonzero(usable) >= old).bare()
        counts = concat([*filter(None, [self.counts]), part]).counted()
        check_models(table.path, len(counts.models))
        return Stretches(
            (*self.stretches, stretch),
            replace(sample, lines=np.arange(-len(sample), 0), skipped=()),
            meaning[:, shown],
            counts,
            [*self.parts, part],
            (*self.usable, usable[old:]),
            (*self.skipped, *(row for row in log.skipped if row.line >= 0)),
            (*self.undated, *(row for row in (times.problems if times else ()) if row.line >= 0)),
            tuple(dict.fromkeys((*self.notes, *log.notes))),
            roles,
            log.reading,
        )


@dataclass(frozen=True, eq=False)
class GrowingLog:
    """`settled` leaves out the last stretch, whose records `end` are still being merged."""

    settled: Stretches
    whole: Stretches
    end: Table

    @classmethod
    def read(cls, stretches: Sequence[Stretch], last: "GrowingLog | None") -> "GrowingLog":
        """Raises `StartAgain` or `InputError` if only the whole table can tell what it holds."""
        end, settled = stretches[-1].load(), last.settled if last else Stretches()
        if settled.stretches != tuple(stretches[: len(settled.stretches)]):
            settled = Stretches()
        for stretch in stepping("reading battles", stretches[len(settled.stretches) : -1]):
            settled = settled.extended(stretch, stretch.load())
        whole = settled.extended(stretches[-1], end)
        if not whole.counts:
            raise StartAgain
        return cls(settled, whole, end)

    def counted(self, name: str) -> BattleLog:
        """With pair counts for its battles, which takes no longer for a longer log."""
        read, sample = self.whole, self.whole.sample
        assert sample is not None
        assert read.counts is not None
        notes = [*(f"{sample.path}: {note}" for note in sample.notes), *read.notes]
        notes += undated_note(read.undated, not np.isnan(read.meaning[2]).all())
        skipped = sorted(read.skipped, key=lambda row: row.line)
        assert read.reading is not None
        reading = replace(
            BATTLE_TABLE.named(read.reading, name),
            rows=sum(int(usable.sum()) for usable in read.usable) + len(skipped),
            left_out=len(skipped),
            summary=counted(float(read.counts.weight.sum()), "battle"),
        )
        return BattleLog(read.counts, tuple(skipped), tuple(notes), reading=reading)

    def log(self, name: str) -> BattleLog:
        read, sample = self.whole, self.whole.sample
        assert sample is not None
        joined = concat(read.parts).bare()
        # From here on the parts are views of the joined arrays, and not a second copy.
        self.settled.parts[:] = [joined.bare(slice(sum(map(len, self.settled.parts))))]
        read.parts[:] = [joined]
        cells = LazyTable([*read.stretches[:-1], InMemory(self.end)])
        fetch = partial(_frames, cells, sample.cells.schema)
        columns = Fetched(tuple(sample.columns), fetch, np.concatenate(read.usable))
        battles = replace(joined, columns=columns, roles=read.roles)
        # A model may have been only in a last line that has since been written in full.
        return replace(self.counted(name), battles=battles.select(np.ones(len(battles), bool)))


def _frames(
    cells: LazyTable, schema: pa.Schema, names: Sequence[str], rows: BoolArray
) -> Iterator[pd.DataFrame]:
    for table in cells.columns(names, np.flatnonzero(rows)):
        both = [schema.empty_table().select(names), table.cells]
        yield as_frame(replace(table, cells=pa.concat_tables(both, promote_options="default")))
