"""The media and the system metrics in the files of W&B and trackio."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from db.decoding import databases, wandb_file
from db.log_files import MEDIA_TYPES
from db.media.content import MediaPlace, kind_of
from db.media.scanning import scan
from rl_core.curves.media import Media


class Sample(NamedTuple):
    """One reading of the machine."""

    time: float
    figures: dict[str, float]


def wandb_media(path: Path) -> list[MediaPlace]:
    """The media of a W&B run. Their steps are W&B's own count."""
    return scan(path, _wandb_media, [b"media/"])


def wandb_samples(path: Path) -> list[Sample]:
    return scan(path, _wandb_samples, [b""])


def _wandb_records(data: bytes, offset: int, kind: str, mark: bytes = b"") -> tuple[list[Any], int]:
    try:
        from wandb.proto import wandb_internal_pb2 as messages
    except ImportError:  # The run was stored while it was installed.
        return [], len(data)
    found, used = [], 0
    for raw, end in wandb_file.records(data, offset):
        used = end
        if raw is not None and mark in raw:
            with suppress(Exception):  # The run's reader reports a damaged record.
                record = messages.Record.FromString(raw)
                if record.WhichOneof("record_type") == kind:
                    found.append(getattr(record, kind))
    return found, used


def _wandb_media(path: Path, data: bytes, offset: int) -> tuple[list[MediaPlace], int]:
    histories, used = _wandb_records(data, offset, "history", b"media/")
    places: list[MediaPlace] = []
    for history in histories:
        with suppress(ValueError, TypeError):
            logged = wandb_file.logged_in(history)
            step = int(logged.get("_step", history.step.num))
            for name, files in _files_in(logged, ("path", "filenames")):
                own = [file for file in files if file.startswith("media/")]
                places += _places(name, own, step, path.parent, "files/")
    return places, used


def _wandb_samples(_path: Path, data: bytes, offset: int) -> tuple[list[Sample], int]:
    records, used = _wandb_records(data, offset, "stats")
    samples = []
    for stats in records:
        with suppress(ValueError):
            figures = {item.key: json.loads(item.value_json) for item in stats.item}
            samples.append(_sample(stats.timestamp.ToMicroseconds() / 1e6, figures))
    return samples, used


def _sample(time: float, logged: dict[str, Any]) -> Sample:
    pairs = (pair for key, value in logged.items() for pair in wandb_file.numbers_in(key, value))
    return Sample(time, dict(pairs))


def _files_in(logged: dict[str, Any], keys: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each name with the files that it has under one of `keys`, whether it is nested or flat."""
    for key, value in logged.items():
        name, _, last = key.rpartition("/")
        if name and last in keys:
            listed = value if isinstance(value, list) else [value]
            yield name, [file for file in listed if isinstance(file, str)]
        elif isinstance(value, dict):
            yield from _files_in({f"{key}/{inner}": own for inner, own in value.items()}, keys)


def _places(
    name: str, files: Sequence[str], step: float | None, folder: Path, below: str
) -> Iterator[MediaPlace]:
    """The images and videos among some files. Audio, tables and pages of HTML are left out."""
    for number, file in enumerate(files, 1):
        file = file.replace("\\", "/")
        ending = PurePosixPath(file).suffix.lower()
        if ending in MEDIA_TYPES:
            media = Media(name if number == 1 else f"{name} ({number})", kind_of(ending), step)
            yield MediaPlace(media, folder, below + file, ending)


def trackio_media(home: Path, files: Sequence[Path]) -> dict[str, list[MediaPlace]]:
    """By run. `home` is a database or an inbox, and the media folder lies beside it."""
    places: dict[str, list[MediaPlace]] = {}
    for run, row in _trackio_rows(home, files, "metrics", "file_path"):
        step = row.get("step") if isinstance(row.get("step"), int) else None
        project = f"{home.stem}/" if files == [home] else ""
        for name, found in _files_in(row["metrics"], ("file_path",)):
            own = [file for file in found if file.replace("\\", "/").startswith(project)]
            places.setdefault(run, []).extend(_places(name, own, step, home.parent, "media/"))
    return places


def trackio_samples(home: Path, files: Sequence[Path]) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {}
    for run, row in _trackio_rows(home, files, "system_metrics", "{"):
        time = databases.seconds(row.get("timestamp"))
        if time is not None:
            samples.setdefault(run, []).append(_sample(time, row["metrics"]))
    return samples


def _trackio_rows(
    home: Path, files: Sequence[Path], table: str, mark: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record of a table that has the `mark` in its metrics, after the key of its run."""
    if files == [home]:
        rows = _database_rows(home, table, mark)
    else:
        lines = (row for file in files for row in scan(file, _inbox_rows, _INBOX_MARKS))
        rows = [row for row in lines if f"{row.get('kind')}s" == table]
    for row in rows:
        if isinstance(row.get("metrics"), dict):
            yield row.get("run_id") or row.get("run_name") or row.get("run") or "", row


def _database_rows(path: Path, table: str, mark: str) -> list[dict[str, Any]]:
    from db.agent.foreign import read_only  # SQLAlchemy is slow to import.

    rows: list[dict[str, Any]] = []
    with read_only(str(path), any_tables=True) as (connection, tables):
        if table not in tables:
            return rows
        query = f"SELECT * FROM {table} WHERE instr(CAST(metrics AS TEXT), ?) ORDER BY rowid"
        for row in connection.exec_driver_sql(query, (mark,)).mappings():
            with suppress(ValueError, TypeError, RecursionError):
                rows.append({**row, "metrics": json.loads(row["metrics"])})
    return rows


_INBOX_MARKS = (b"file_path", b"system_metric")


def _inbox_rows(_path: Path, data: bytes, _offset: int) -> tuple[list[dict[str, Any]], int]:
    end, rows = data.rfind(b"\n") + 1, []
    for line in data[:end].splitlines():
        if any(mark in line for mark in _INBOX_MARKS):
            with suppress(ValueError, TypeError, RecursionError):
                rows.append(dict(json.loads(line)))
    return rows, end
