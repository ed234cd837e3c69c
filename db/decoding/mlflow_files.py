"""MLflow's folder store: a folder for each run, and in it a file for each metric and parameter."""

import re
from pathlib import Path

from db.decoding.events import Point, points_table
from db.decoding.table import Cursor, Piece
from rl_core.finding import SkippedRow

SYNTAX = "mlflow"
META = "meta.yaml"
#: The tags of the settings that hold the run's state.
STATUS, STAGE = "_status", "_lifecycle_stage"

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_LONGEST_SETTING = 6_000


def is_run(folder: Path) -> bool:
    return bool(_RUN_ID.fullmatch(folder.name)) or folder.parts[-3:-2] == ("mlruns",)


def run_folder(path: Path) -> Path | None:
    """That of a run's metric, parameter or `meta.yaml`. None for any other file."""
    if path.name == META:
        return path.parent if is_run(path.parent) else None
    if "metrics" not in path.parts and "params" not in path.parts:
        return None
    holders = (above.parent for above in path.parents if above.name in ("metrics", "params"))
    # Other tools name folders by a hash too, and keep tables in them.
    return next((run for run in holders if is_run(run) and (run / META).is_file()), None)


def fact(meta: str, name: str) -> str:
    """One value of a `meta.yaml`, which MLflow writes flat."""
    found = re.search(rf"^{name}: *(.*?)\s*$", meta, re.MULTILINE)
    return found[1].strip("'\"") if found else ""


def start(path: Path, data: bytes, run: Path) -> Piece:
    kind, *parts = path.relative_to(run).parts
    if kind == "metrics":
        return resume(path, data, Cursor(SYNTAX, layout={"tag": "/".join(parts)}))
    text = data[:_LONGEST_SETTING].decode("utf-8", "replace")
    facts = {tag: fact(text, tag[1:]) for tag in (STATUS, STAGE)}
    settings = facts if kind == META else {"/".join(parts): text.strip()}
    points: list[Point] = [(None, None, tag, None, value) for tag, value in settings.items()]
    return Piece(points_table(path, SYNTAX, points, [1] * len(points)))


def resume(path: Path, data: bytes, cursor: Cursor) -> Piece:
    """A line is the time in milliseconds, the value and, in all but the oldest files, the step."""
    end = data.rfind(b"\n") + 1
    lines = data[:end].splitlines()
    after = Cursor(SYNTAX, cursor.offset + end, cursor.line + len(lines), cursor.layout)
    tables = []
    for first, part in ((cursor.line, lines), (after.line, [data[end:]])):
        points: dict[int, Point] = {}
        skipped = []
        for number, line in enumerate(part, first):
            try:
                if cells := line.removeprefix(b"\xef\xbb\xbf").split():
                    time, value, step = map(float, [*cells, b"0"][:3])
                    if not abs(step) < 2**63:
                        raise ValueError(step)
                    points[number] = (time / 1000, int(step), cursor.layout["tag"], value, None)
            except ValueError:
                skipped.append(SkippedRow(str(path), number, "it is not a time, value and step"))
        tables.append(points_table(path, SYNTAX, list(points.values()), list(points), skipped))
    return Piece(tables[0], after, tables[1] if data[end:].strip() else None)
