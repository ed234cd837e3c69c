"""A dataset's cells by column and by row, with only the stretches that hold them loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from db.decoding.table import Table
from rl_core.typing import IntArray


class Stretch(Protocol):
    """Records of one file that follow each other."""

    @property
    def path(self) -> Path: ...
    def __len__(self) -> int: ...
    def load(self) -> Table: ...


@dataclass(frozen=True, eq=False)
class InMemory:
    table: Table

    @property
    def path(self) -> Path:
        return self.table.path

    def __len__(self) -> int:
        return len(self.table)

    def load(self) -> Table:
        return self.table


@dataclass(frozen=True)
class LazyTable:
    """Rows are numbered from 0, through all the stretches."""

    stretches: Sequence[Stretch]

    def of_file(self, path: Path) -> "LazyTable":
        return LazyTable([stretch for stretch in self.stretches if stretch.path == path])

    def rows(self, ids: IntArray) -> Iterator[Table]:
        """A table for each stretch that has some of the rows, which are in ascending order."""
        for table, own in self._holding(ids):
            yield table.rows(own)

    def columns(self, names: Sequence[str], ids: IntArray) -> Iterator[Table]:
        """As `rows`, with only some columns. One that a stretch lacks is empty there."""
        for table, own in self._holding(ids):
            cells, nothing = table.cells, pa.nulls(len(table))
            wanted = {name: cells[name] if name in table.columns else nothing for name in names}
            yield replace(table, cells=pa.table(wanted).take(own), lines=table.lines[own])

    def _holding(self, ids: IntArray) -> Iterator[tuple[Table, IntArray]]:
        start = 0
        for stretch in self.stretches:
            first, end = np.searchsorted(ids, [start, start + len(stretch)])
            if end > first:
                yield stretch.load(), ids[first:end] - start
            start += len(stretch)
