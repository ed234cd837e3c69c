"""From the points of a binary log to a run, with the resume rule applied to each tag alone."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset
from db.readers.runs.assembly import RunLog, listed, pattern_note
from rl_core.curves import names
from rl_core.curves.recognition import with_best_metric
from rl_core.curves.run import History, Run, Series, history
from rl_core.spelling import column_key
from rl_core.typing import FloatArray, IntArray


class _Points:
    """The values in some files, in the order they were logged."""

    def __init__(self, tables: Sequence[Table]) -> None:
        cells = pa.concat_tables([table.cells for table in tables])
        scalar = cells["value"].is_valid()
        files = np.arange(len(tables), dtype=np.min_scalar_type(len(tables)))
        self.file = np.repeat(files, list(map(len, tables)))[scalar.to_numpy()]
        cells = cells.filter(scalar) if cells["value"].null_count else cells
        self.time, self.step, self.value = (
            _floats(cells[name]) for name in ("wall_time", "step", "value")
        )
        tags = cells["tag"].dictionary_encode().combine_chunks()
        codes = tags.indices.to_numpy().astype(np.min_scalar_type(len(tags.dictionary)))
        parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        self.rows: dict[str, IntArray] = dict(zip(tags.dictionary.to_pylist(), parts, strict=False))

    def history(self, x: FloatArray, rows: IntArray) -> History:
        return history(_at(x, rows), launches=np.flatnonzero(np.diff(self.file[rows])) + 1)


def _floats(column: pa.ChunkedArray) -> FloatArray:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate([np.empty(0), *chunks], dtype=np.float64)


def _at(values: FloatArray, rows: IntArray) -> FloatArray:
    """`rows` ascend, so a log of one tag needs no copy."""
    return values if len(rows) == len(values) else values[rows]


def assemble_tags(
    dataset: Dataset, config: Mapping[str, str], x: str | None = None, by: str | None = None
) -> RunLog:
    """`dataset.tables` are in the order they were written."""
    if by is not None:
        raise InputError(f"{dataset.home}: it is one run, with no column {by!r} to split it by.")
    points = _Points(dataset.tables)
    x_name, at = _axis(dataset, points, x)
    known, placed = np.isfinite(at), points.rows
    if not known.all():
        placed = {tag: rows[known[rows]] for tag, rows in placed.items()}
    tags = {tag: rows for tag, rows in placed.items() if len(rows) and tag != x_name}
    if not tags:
        damage = "".join(f" {problem}." for problem in dataset.skipped[:1])
        raise InputError(f"{dataset.home}: it holds no scalars to draw against {x_name}.{damage}")
    pasts = {tag: points.history(at, rows) for tag, rows in tags.items()}

    def series(tag: str, values: FloatArray) -> Series:
        return pasts[tag].series(_at(values, tags[tag]), np.ones(len(tags[tag]), np.bool_))

    reward = names.default_metric(tags) or next(iter(tags))
    notes = dataset.notes + pattern_note(dataset.name, pasts[reward], x_name)
    if unplaced := int((~known).sum()):
        notes += (f"{dataset.home}: values left out for want of {x_name}: {unplaced:,}.",)
    run = Run(
        name=dataset.name,
        x_name=x_name,
        metrics={tag: series(tag, points.value) for tag in tags},
        reward=reward,
        evaluation=names.evaluation_metric(tags),
        components={part: tag for tag in tags if (part := names.component_name(tag))},
        wall_time=series(reward, points.time).finite if (points.time > 0).any() else None,
        config={**config, **dataset.config},
        restarts=pasts[reward].restarts,
        replaced=sum(map(len, pasts[reward].replaced)),
        skipped=len(dataset.skipped),
        problems=listed(dataset.skipped, []),
        notes=notes,
    )
    return RunLog((with_best_metric(run),), dataset.skipped, notes)


def _axis(dataset: Dataset, points: _Points, x: str | None) -> tuple[str, FloatArray]:
    """The x of every point: its step, its time, or another tag's last value at its step."""
    if x is not None and x in points.rows:
        rows = points.rows[x][np.argsort(points.step[points.rows[x]], kind="stable")]
        same = rows[np.searchsorted(points.step[rows], points.step, side="right") - 1]
        return x, np.where(points.step[same] == points.step, points.value[same], np.nan)
    if x is None or column_key(x) == "step":
        return "step", points.step
    if column_key(x) == "wall_time":
        return "wall_time", points.time
    known = ", ".join(["step", "wall_time", *points.rows][:40])
    raise InputError(f"{dataset.home}: there is no tag {x!r} to use as x. It has: {known}.")
