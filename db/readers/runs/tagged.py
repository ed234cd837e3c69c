"""From the points of a binary log to a run, with the resume rule applied to each tag alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.cells import encoded
from db.decoding.corrections import NONE
from db.decoding.events import PURGE
from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset
from db.readers.runs.assembly import RunLog, listed, pattern_note
from rl_core import wording
from rl_core.curves import names
from rl_core.curves.names import RECORD_NUMBER
from rl_core.curves.recognition import any_metric, metric_doubt, with_best_metric
from rl_core.curves.run import History, Restart, Run, Series, history
from rl_core.progress import with_breaks
from rl_core.spelling import column_key
from rl_core.typing import BoolArray, FloatArray, IntArray

#: Before the tags of the final figures that `add_hparams` logs, which are no curves.
FINAL = "hparam"


def rows_by_tag(column: pa.ChunkedArray) -> dict[str, IntArray]:
    """The rows of each value, in order of first appearance."""
    tags = encoded(column)
    codes = tags.indices.to_numpy().astype(np.min_scalar_type(len(tags.dictionary)))
    ends = np.cumsum(np.bincount(codes))
    parts = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return dict(zip(tags.dictionary.to_pylist(), parts, strict=False))


def texts_in(tables: Iterable[Table]) -> dict[str, str]:
    """The settings among the points. A later one wins."""
    texts: dict[str, str] = {}
    for cells in (table.cells for table in tables):
        if cells["text"].null_count < len(cells):
            rows = cells.filter(cells["text"].is_valid())
            texts.update(zip(rows["tag"].to_pylist(), rows["text"].to_pylist(), strict=True))
    return texts


class _Points:
    """The values in some files, in the order they were logged."""

    def __init__(self, tables: Sequence[Table], side_by_side: bool) -> None:
        cells = pa.concat_tables([table.cells for table in tables])
        scalar = cells["value"].is_valid().to_numpy()
        files = np.arange(len(tables), dtype=np.min_scalar_type(len(tables)))
        self.file = np.repeat(files, list(map(len, tables)))[scalar]
        self._side_by_side = side_by_side
        #: For each value that a later `purge_step` took back, that step. Else infinity.
        self.purged_at: FloatArray | None = None
        if cells["value"].null_count:
            self.purged_at = _purges(cells, scalar)
            cells = cells.filter(scalar)
        self.time, self.step, self.value = (
            _floats(cells[name]) for name in ("wall_time", "step", "value")
        )
        self.rows = rows_by_tag(cells["tag"])

    def history(self, x: FloatArray, rows: IntArray) -> History:
        """`x` is that of the `rows`."""
        if self._side_by_side and self.file[rows[0]] != self.file[rows[-1]]:
            return History(x, np.argsort(x, kind="stable"), "several_workers")
        if self.purged_at is None or np.isinf(purges := self.purged_at[rows]).all():
            return history(x, launches=np.flatnonzero(np.diff(self.file[rows])) + 1)
        live = np.flatnonzero(np.isinf(purges))
        past = history(x[live], launches=np.flatnonzero(np.diff(self.file[rows[live]])) + 1)
        purged = {
            step: np.flatnonzero(purges == step) for step in np.unique(purges) if step < np.inf
        }
        stretches = [part[np.argsort(x[part], kind="stable")] for part in purged.values()]
        restarts = (Restart(float(s), float(self.step[rows[p]].max())) for s, p in purged.items())
        return History(
            x,
            live[past.current],
            "resumed",
            (*stretches, *(live[part] for part in past.replaced)),
            (*restarts, *past.restarts),
            past.overlap,
        )

    def counted_by(self, tag: str) -> FloatArray:
        """For each value, that of a counter in the same record, or else its last before."""
        record = np.cumsum(np.r_[True, (np.diff(self.step) != 0) | (np.diff(self.file) != 0)])
        rows = self.rows[tag]
        last = np.searchsorted(record[rows], record, side="right") - 1
        return np.where(last >= 0, self.value[rows[last]], np.nan)


def _purges(cells: pa.Table, scalar: BoolArray) -> FloatArray | None:
    marks = pc.equal(cells["tag"], PURGE).to_numpy() & ~scalar
    if not marks.any():
        return None
    steps = _floats(cells["step"])
    limit = np.minimum.accumulate(np.where(marks, steps, np.inf)[::-1])[::-1]
    purges = np.where(steps >= limit, limit, np.inf)[scalar]
    # A job that has only just begun again still shows what it had.
    return purges if np.isinf(purges).any() else None


def _floats(column: pa.ChunkedArray) -> FloatArray:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate([np.empty(0), *chunks], dtype=np.float64)


def _at(values: FloatArray, rows: IntArray) -> FloatArray:
    """`rows` ascend, so a log of one tag needs no copy."""
    return values if len(rows) == len(values) else values[rows]


def assemble_tags(
    dataset: Dataset,
    config: Mapping[str, str],
    x: str | None = None,
    *,
    step_name: str = "step",
    counter: str | None = None,
    own_counters: Mapping[str, str] | None = None,
    side_by_side: bool = False,
    closed: bool | None = None,
) -> RunLog:
    """`dataset.tables` are in the order they were written, unless workers wrote `side_by_side`.

    `counter` is a tag that counts the steps in place of the log's own, if the log has it.
    `own_counters` are those that were declared for single tags.
    """
    by = next(iter(dataset.corrections.all_for("run")), NONE)
    if by != NONE:
        raise InputError(f"{dataset.home}: it is one run, with no column {by!r} to split it by.")
    points = _Points(dataset.tables, side_by_side)
    notes = dataset.notes
    if counter in points.rows and x in (None, counter):
        x_name, at = str(counter), points.counted_by(str(counter))
        if not x:
            notes += (
                f"{dataset.home}: the x axis is {counter}, which the job counts its steps by.",
            )
    else:
        x_name, at = _axis(dataset, points, x, step_name)
    if own_counters and x in (None, counter):
        at, moved = _along_own_counters(points, at, own_counters, x_name)
        notes += tuple(f"{dataset.home}: {note}" for note in moved)
    known, placed = np.isfinite(at), points.rows
    if not known.all():
        placed = {tag: rows[known[rows]] for tag, rows in placed.items()}
    tags = {tag: rows for tag, rows in placed.items() if len(rows) and tag != x_name}
    xs = {tag: _at(at, rows) for tag, rows in tags.items()}
    stepless = [tag for tag in tags if at is points.step and len(xs[tag]) > 2 and not xs[tag].any()]
    if x_name == RECORD_NUMBER != step_name or (stepless and not at.any()):
        stepless, x_name = list(tags), RECORD_NUMBER
    xs |= {tag: np.arange(1.0, len(xs[tag]) + 1) for tag in stepless}
    pasts = {tag: points.history(xs[tag], rows) for tag, rows in with_breaks(tags.items())}
    tags = {tag: rows for tag, rows in tags.items() if len(pasts[tag].current)}
    if not tags:
        damage = "".join(f" {problem}." for problem in dataset.skipped[:1])
        raise InputError(f"{dataset.home}: it holds no scalars to draw against {x_name}.{damage}")

    def series(tag: str, values: FloatArray) -> Series:
        return pasts[tag].series(_at(values, tags[tag]), np.ones(len(tags[tag]), np.bool_))

    curves = [tag for tag in tags if not tag.startswith(FINAL)] or list(tags)
    reward = names.default_metric(curves)
    reward = reward or any_metric({tag: _at(points.value, tags[tag]) for tag in curves})
    notes += pattern_note(dataset.name, pasts[reward], x_name)
    if stepless and x != RECORD_NUMBER:
        which = wording.listed(stepless, 5)
        notes += (
            f"{dataset.home}: every step of {which} is 0, so the order of the records is used "
            "instead.",
        )
    if unplaced := int((~known).sum()):
        notes += (f"{dataset.home}: values left out because they have no {x_name}: {unplaced:,}.",)
    run = Run(
        name=dataset.name,
        x_name=x_name,
        metrics={tag: series(tag, points.value) for tag in tags},
        reward=reward,
        evaluation=names.evaluation_metric(curves),
        components={part: tag for tag in tags if (part := names.component_name(tag))},
        wall_time=series(reward, points.time).finite if (points.time > 0).any() else None,
        config={**config, **dataset.config},
        restarts=pasts[reward].restarts,
        replaced=sum(map(len, pasts[reward].replaced)),
        skipped=len(dataset.skipped),
        problems=listed(dataset.skipped, []),
        notes=notes,
        closed=closed,
    )
    run = with_best_metric(run)
    if pasts[reward].pattern == "several_runs":
        why = f"It covers the same range of {x_name} more than once, as several trainings would."
        run = replace(run, doubt=metric_doubt(why, run.reward))
    return RunLog((run,), dataset.skipped, notes)


def _along_own_counters(
    points: _Points, at: FloatArray, counters: Mapping[str, str], x_name: str
) -> tuple[FloatArray, list[str]]:
    """An evaluation may be logged late, with the step of its checkpoint in a counter of its own.

    A run has one x, so a counter of anything else, such as epochs, cannot take its place.
    """
    at, notes = at.copy(), []
    for counter in dict.fromkeys(counters.values()):
        tags = [tag for tag, own in counters.items() if own == counter != tag]
        if counter == x_name or counter not in points.rows or not tags:
            continue
        rows = np.concatenate([points.rows[tag] for tag in tags])
        own, last = points.counted_by(counter)[rows], points.rows[counter][-1]
        which = wording.listed(tags, 5)
        # It may be one ahead, where the step is counted from 0.
        if at[last] / 2 <= points.value[last] <= at[last] + 1:
            at[rows] = np.where(np.isfinite(own), own, at[rows])
            notes.append(f"{counter} gives the steps of {which}.")
        else:
            notes.append(
                f"{counter} counts something other than {x_name}, so {which} is drawn at the "
                f"{x_name} at which it was logged."
            )
    return at, notes


def _axis(
    dataset: Dataset, points: _Points, x: str | None, step_name: str
) -> tuple[str, FloatArray]:
    """The x of every point: its step, its time, or another tag's last value at its step."""
    if x is not None and x in points.rows:
        rows = points.rows[x][np.argsort(points.step[points.rows[x]], kind="stable")]
        same = rows[np.searchsorted(points.step[rows], points.step, side="right") - 1]
        return x, np.where(points.step[same] == points.step, points.value[same], np.nan)
    if x is None or column_key(x) == "step":
        return step_name, points.step
    if x == RECORD_NUMBER:
        return x, np.zeros(len(points.step))
    if column_key(x) == "wall_time":
        return "wall_time", points.time
    known = ", ".join(["step", "wall_time", *points.rows][:40])
    raise InputError(f"{dataset.home}: there is no tag {x!r} to use as x. It has: {known}.")
