"""The runs in MLflow's, trackio's and Optuna's SQLite databases, which are opened read-only."""

import json
import math
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import msgpack

from db.decoding import limits, optuna
from db.decoding.events import POINTS
from db.decoding.secrets import piece_without_secrets
from db.decoding.settings import AS_WRITTEN, flattened
from db.decoding.table import Piece, StartAgain, Table
from db.decoding.wandb_file import EXIT_CODE, RUN_NAME, numbers_in
from db.errors import InputError
from rl_core.finding import SkippedRow

SYNTAX = "sqlite"
MLFLOW, TRACKIO, OPTUNA = "MLflow", "trackio", "Optuna"

SCHEMA = POINTS.append(pa.field("run", pa.string()))
_BATCH = 100_000
_BEFORE_ALL = -(2**63)

_Query = Callable[..., Any]
_Row = tuple[float | None, int | None, str, float | None, str | None, str]


@dataclass(frozen=True)
class Place:
    """How far a tracker's table of metrics has been read. It survives a JSON round trip."""

    row: int = _BEFORE_ALL
    #: How many records those rows gave, and the runs whose values are among them.
    records: int = 0
    runs: list[str] = field(default_factory=list)
    #: MLflow's runs whose values were left out.
    deleted: list[str] = field(default_factory=list)
    #: The CRC-32 of all those rows, and that of the last.
    checksum: int = 0
    end_checksum: int = 0


def read(path: Path) -> Table:
    """Any other database gives no records. An agent's is queried where it is."""
    with _opened(path) as (query, tables):
        return _after(path, query, tables, Place())[0].whole()


def resume(path: Path, place: Place, check_all: bool) -> tuple[Piece, Place | None]:
    """The values after `place`, with the runs' settings as their tail, and where to go on from.

    Raises `StartAgain` if an earlier row has changed. Unless `check_all`, only the last is checked.
    """
    with _opened(path) as (query, tables):
        piece, after = _after(path, query, tables, place)
        if place.row != _BEFORE_ALL and not (after and _is_as_read(query, place, after, check_all)):
            raise StartAgain
        if after is None:
            return piece, None
        checksum = _checksum(query, place.row + 1, after.row, place.checksum)
        end_checksum = _checksum(query, after.row, after.row)
        return piece, replace(after, checksum=checksum, end_checksum=end_checksum)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[_Query, set[str]]]:
    from db.agent.foreign import read_only  # SQLAlchemy is slow to import.

    with read_only(str(path), any_tables=True) as (connection, tables):
        yield connection.exec_driver_sql, tables


def _is_as_read(query: _Query, before: Place, after: Place, check_all: bool) -> bool:
    if before.deleted != after.deleted:
        return False
    if check_all:
        return _checksum(query, _BEFORE_ALL, before.row) == before.checksum
    return _checksum(query, before.row, before.row) == before.end_checksum


def _checksum(query: _Query, first: int, last: int, checksum: int = 0) -> int:
    between = "SELECT rowid, * FROM metrics WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
    for rows in query(between, (first, last)).partitions(1000):
        checksum = zlib.crc32(b"".join(map(msgpack.encode, map(tuple, rows))), checksum)
    return checksum


def _after(path: Path, query: _Query, tables: set[str], place: Place) -> tuple[Piece, Place | None]:
    columns = {row[1] for row in query("PRAGMA table_info(metrics)")}
    if {"runs", "params"} <= tables and {"run_uuid", "key", "value"} <= columns:
        tracker, read_rows = MLFLOW, _mlflow
    elif {"run_name", "step", "metrics"} <= columns:
        tracker, read_rows = TRACKIO, _trackio
    elif tables >= optuna.TABLES:
        tracker, read_rows = OPTUNA, _optuna
    else:
        return Piece(Table(path, meta={"syntax": SYNTAX})), None
    empty = Table(path, meta={"syntax": SYNTAX, "tracker": tracker})
    try:
        piece, after = read_rows(empty, query, tables, place)
    except InputError:
        raise
    except (pa.ArrowException, TypeError, OverflowError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: its tables are not those that {tracker} writes ({error})."
        ) from None
    piece = piece_without_secrets(piece)
    last = query("SELECT max(rowid) FROM metrics").scalar() if after else None
    if after is None or last is None:
        return piece, None
    return piece, replace(after, row=last, records=place.records + len(piece.table))


def _filled(empty: Table, rows: Iterator[_Row], before: int) -> Table:
    """`before` records came before these."""
    parts, count = [SCHEMA.empty_table()], before
    while batch := list(islice(rows, _BATCH)):
        parts.append(pa.table(list(map(list, zip(*batch, strict=True))), schema=SCHEMA))
        count += len(batch)
        limits.check_count(empty.path, count, limits.DATABASE_VALUES, "values")
    return replace(empty, cells=pa.concat_tables(parts), lines=np.arange(before + 1, count + 1))


def _optuna(
    empty: Table, query: _Query, tables: set[str], place: Place
) -> tuple[Piece, Place | None]:
    cells = optuna.trials(query)
    return Piece(replace(empty, cells=cells, lines=np.arange(1, len(cells) + 1))), None


def _mlflow(
    empty: Table, query: _Query, tables: set[str], place: Place
) -> tuple[Piece, Place | None]:
    runs = query("SELECT run_uuid, name, status, lifecycle_stage FROM runs ORDER BY start_time")
    named = "SELECT run_uuid, value FROM tags WHERE key = 'mlflow.runName'"
    tagged = dict(map(tuple, query(named))) if "tags" in tables else {}
    active, deleted, settings = set(), [], list[_Row]()
    for run, name, status, stage in runs.all():
        if stage == "deleted":
            deleted.append(run)
            continue
        active.add(run)
        settings.append((None, None, RUN_NAME, None, name or tagged.get(run, ""), run))
        settings.append((None, None, EXIT_CODE, None, "0" if status == "FINISHED" else "", run))
    for run, key, text in query("SELECT run_uuid, key, value FROM params"):
        if run in active:
            settings.append((None, None, key, None, text, run))
    values = _filled(empty, _mlflow_values(query, place.row, active), place.records)
    tail = _filled(empty, iter(settings), place.records + len(values))
    if deleted:
        note = f"runs left out, as they were deleted in MLflow: {len(deleted):,}."
        tail = replace(tail, notes=(note,))
    return Piece(values, tail=tail), Place(deleted=sorted(deleted))


def _mlflow_values(query: _Query, after: int, active: set[str]) -> Iterator[_Row]:
    metrics = "SELECT run_uuid, key, value, is_nan, timestamp, step FROM metrics"
    rows = query(f"{metrics} WHERE rowid > ? ORDER BY rowid", (after,))
    for run, key, value, is_nan, time, step in rows:
        if run in active:
            # SQL has no infinity or NaN, so MLflow writes the largest float, or 0 and a flag.
            if is_nan:
                value = math.nan
            elif abs(value) >= sys.float_info.max:
                value *= math.inf
            yield time and time / 1000, step, key, value, None, run


def _trackio(
    empty: Table, query: _Query, tables: set[str], place: Place
) -> tuple[Piece, Place | None]:
    runs, skipped, skipped_configs = set(place.runs), list[SkippedRow](), list[SkippedRow]()
    rows = query("SELECT rowid AS place, * FROM metrics WHERE rowid > ? ORDER BY 1", (place.row,))
    values = _filled(empty, _trackio_values(empty.path, rows, runs, skipped), place.records)
    configs = query("SELECT * FROM configs").mappings() if "configs" in tables else ()
    settings = _trackio_settings(empty.path, configs, skipped_configs)
    tail = _filled(empty, settings, place.records + len(values))
    values = replace(values, skipped=tuple(skipped))
    tail = replace(tail, skipped=tuple(skipped_configs))
    return Piece(values, tail=tail), Place(runs=sorted(runs))


def _trackio_values(
    path: Path, rows: Any, seen: set[str], skipped: list[SkippedRow]
) -> Iterator[_Row]:
    """Older versions know a run only by its name."""
    for row in rows.mappings():
        run = row.get("run_id") or row["run_name"]
        if run not in seen:
            seen.add(run)
            yield None, None, RUN_NAME, None, row["run_name"], run
        try:
            logged = json.loads(row["metrics"]).items()
            values = [pair for key, value in logged for pair in numbers_in(key, value)]
        except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
            skipped.append(SkippedRow(str(path), row["place"], "its metrics are not a JSON object"))
            continue
        time, step = seconds(row.get("timestamp")), row["step"]
        yield from ((time, step, key, value, None, run) for key, value in values)


def _trackio_settings(path: Path, rows: Any, skipped: list[SkippedRow]) -> Iterator[_Row]:
    for number, row in enumerate(rows, 1):
        run, written = row.get("run_id") or row["run_name"], row["config"]
        try:
            config = AS_WRITTEN.decode(written.decode() if isinstance(written, bytes) else written)
            settings = flattened({k: v for k, v in config.items() if not k.startswith("_")})
        except (ValueError, TypeError, AttributeError, RecursionError):
            skipped.append(SkippedRow(str(path), number, "its config is not a JSON object"))
            continue
        yield from ((None, None, key, None, text, run) for key, text in settings.items())


def seconds(written: Any) -> float | None:
    with suppress(ValueError, TypeError):
        time = datetime.fromisoformat(written)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None
