"""What makes a report fit to pass on: a fingerprint of each source, and no private names."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from arena.ranking.leaderboard import ModelInfo
from arena.ranking.selection import shown_names
from db.agent.foreign import digest_rows
from db.decoding.table import Table, from_frame
from db.readers.agent_database import AGENT_DATABASE, address_of
from db.readers.dataset import distinct_names
from rl_core.agent.log import COLUMNS
from rlboard.engine.project import Entry, Project
from rlboard.kinds.agent.questions import agent_log

#: What a file holds besides its records.
_BESIDE_RECORDS = ("preamble", "document")


def records_and_digest(data: Project, entry: Entry) -> tuple[int, str]:
    return data.remember("fingerprint", [entry], lambda: _records_and_digest(data, entry))


def _records_and_digest(data: Project, entry: Entry) -> tuple[int, str]:
    dataset, digest = data.dataset(entry), hashlib.sha256()
    if entry.format == AGENT_DATABASE.name:
        records, rows = digest_rows(address_of(dataset))
        # The agent may have written since it was read, and then nothing else should match.
        tables = _agent_tables(data, entry)
        digest.update(rows)
    else:
        # Columns that were renamed in the dashboard count under the names in the file.
        mapped = {Path(file.path): file for file in data.files() if file.mapping}
        tables = [data.table(mapped[t.path]) if t.path in mapped else t for t in dataset.tables]
        tables = tables or _agent_tables(data, entry)  # An agent's server has no files.
        records = sum(map(len, tables))
    for table in tables:
        for part in _parts(table, dataset.home):
            digest.update(len(part).to_bytes(8, "little"))
            digest.update(part)
    return records, digest.hexdigest()


def _agent_tables(data: Project, entry: Entry) -> list[Table]:
    log = agent_log(data, entry.name)
    frames = {name: frame for name in COLUMNS if (frame := getattr(log, name)) is not None}
    return [
        from_frame(frame[list(COLUMNS[name])].reset_index(drop=True), name)
        for name, frame in frames.items()
    ]


def _parts(table: Table, home: Path) -> Iterator[bytes]:
    # In a genarena tree, a file's place says which experiment it belongs to.
    place = table.path.relative_to(home).as_posix() if table.path.is_relative_to(home) else ""
    beside = {key: table.meta[key] for key in _BESIDE_RECORDS if table.meta.get(key)}
    skipped = [(problem.line, problem.reason) for problem in table.skipped]
    yield json.dumps([place, len(table), beside, skipped], sort_keys=True, default=str).encode()
    for name in sorted(table.columns):
        text = table.cells[name].cast(pa.large_string()).fill_null("").combine_chunks()
        whole = pa.LargeListArray.from_arrays([0, len(text)], text)
        yield name.encode()
        yield pc.binary_length(text).to_numpy().astype("<i8").tobytes()
        yield pc.binary_join(whole, pa.scalar("", text.type))[0].as_buffer().to_pybytes()


T = TypeVar("T")

HIDDEN = "(hidden model)"
#: Fields that quote nothing from the data, or that are no prose.
_KEPT = ("figure", "kind", "method", "severity", "sha256")


def without_folders(value: T, paths: Iterable[str], addresses: Mapping[str, str]) -> T:
    """Each of `paths` becomes its name, behind no more folders than tell it from the others."""
    known = {Path(path) for path in paths if Path(path).is_absolute()}
    short = distinct_names({path: path.name for path in known})
    folders = {path.parent: path.parent.name for path in known}
    names = {str(path): name for path, name in (folders | short).items() if path.name}
    return _replacing(value, {**names, **addresses}, r"(?<![\w/]){}(?!\w)")


def without_hidden(value: T, models: Iterable[ModelInfo], listed: Iterable[str]) -> T:
    """Readers quote rows and name files, and know nothing of which models are hidden."""
    if not (secret := hidden_names(models)):
        return value
    secret |= {name[:60] for name in secret}  # As a skipped row is quoted.
    # A listed name may hold a hidden one, as gpt-4-turbo holds gpt-4.
    names = {name: name for name in listed} | dict.fromkeys(secret, HIDDEN)
    return _replacing(value, names, r"(?<![^\W_]){}(?![^\W_])")


def hidden_names(models: Iterable[ModelInfo]) -> set[str]:
    """Under their aliases too."""
    models = tuple(models)
    shown = shown_names(models)
    secret = {shown.get(model.name, model.name) for model in models if model.hidden}
    return secret | {name for name, alias in shown.items() if alias in secret}


def _replacing(value: T, names: Mapping[str, str], around: str) -> T:
    if not names:
        return value
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(around.format(f"(?:{longest_first})"))
    changed: T = _each_text(value, lambda text: pattern.sub(lambda found: names[found[0]], text))
    return changed


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_each_text(item, change) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.name not in _KEPT)
        return replace(value, **{name: _each_text(getattr(value, name), change) for name in names})
    return value
