"""A SHA-256 of a source's records as decoded, wherever it lies and however it was read."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from db.agent.foreign import digest_rows
from db.decoding.table import Table, from_frame
from db.readers.agent_database import AGENT_DATABASE, address_of
from rl_core.agent.log import COLUMNS
from rlboard.questions.agents import agent_log
from rlboard.questions.base import Entry, ProjectData

#: What a file holds besides its records.
_BESIDE_RECORDS = ("preamble", "document")


def records_and_digest(data: ProjectData, entry: Entry) -> tuple[int, str]:
    return data.remember("fingerprint", [entry], lambda: _fingerprint(data, entry))


def _fingerprint(data: ProjectData, entry: Entry) -> tuple[int, str]:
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


def _agent_tables(data: ProjectData, entry: Entry) -> list[Table]:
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
