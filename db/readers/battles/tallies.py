"""A row for each pair, with how often each side won, as tournaments are summed up."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from arena.battles import LOSS, TIE, WIN
from db.decoding.table import Table
from db.readers.battles.layout import Layout
from db.readers.battles.verdicts import Verdicts, unusable
from rl_core.typing import FloatArray
from rl_core.wording import listed


def as_counted_battles(table: Table, layout: Layout, largest: float) -> tuple[Table, Verdicts]:
    """A row with a `count` for each tally above zero, and the verdict of each such row."""
    counts = np.array([table.numbers(name).values for name in layout.verdict]).T
    # A share, such as 0.6, says nothing of how many battles there were.
    whole = (counts >= 0) & (counts <= largest) & (counts == counts.round())
    written, skipped = [table.text(name) for name in layout.verdict], list(table.skipped)
    for row in np.flatnonzero(~whole.all(axis=1)).tolist():
        at = int(whole[row].argmin())
        why = unusable(layout.verdict[at], written[at][row].as_py(), "is not a number of battles")
        skipped.append(table.problem(row, why))
    skipped += [
        table.problem(row, f"{listed(layout.verdict)} are all 0")
        for row in np.flatnonzero((counts == 0).all(axis=1)).tolist()
    ]
    rows, kinds = np.nonzero(whole.all(axis=1, keepdims=True) & (counts > 0))
    # A count beside the tallies is their sum.
    spent = {*layout.verdict, table.find("count")}
    kept = table.select({name: name for name in table.columns if name not in spent}, rows)
    cells = kept.cells.append_column("count", pa.array(counts[rows, kinds]))
    notes = [f"{listed(layout.verdict)} were read as numbers of battles."]
    if _is_mirrored(table, layout, counts):
        notes.append(
            "each pair is listed both ways round with the same tallies. If those are the same "
            "battles, they count twice and the intervals are too narrow: keep one row a pair."
        )
    verdicts = Verdicts(np.array([WIN, LOSS, TIE])[kinds], str, tuple(notes))
    return replace(kept, cells=cells, skipped=tuple(skipped)), verdicts


def _is_mirrored(table: Table, layout: Layout, counts: FloatArray) -> bool:
    a, b = (table.text(name).to_pylist() for name in (layout.a, layout.b))
    wins, losses = np.nan_to_num(counts[:, :2]).T.tolist()
    return set(zip(a, b, wins, losses, strict=True)) == set(zip(b, a, losses, wins, strict=True))
