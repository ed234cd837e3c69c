"""Records, cut into requests that a server accepts."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_MOST_RECORDS, _MOST_KEYS = 10_000, 5_000
_MOST_BYTES = 900_000  # nginx refuses more than 1 MiB unless it is told otherwise.


class Stream(NamedTuple):
    #: `points` or `battles`: the route, and the key that holds the records.
    route: str
    #: Of the run or arena.
    name: str


class Record(NamedTuple):
    stream: Stream
    text: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    route: str
    project: str | None
    body: bytes


def batch_of(project: str | None, stream: Stream, texts: list[str], config: str = "") -> Batch:
    owner = "run" if stream.route == "points" else "arena"
    body = f'{{"{owner}": {json.dumps(stream.name)}, "{stream.route}": [{", ".join(texts)}]'
    body += f', "config": {config}}}' if config else "}"
    return Batch(stream.route, project, body.encode())


def batches_of(project: str | None, records: Iterable[Record]) -> Iterator[Batch]:
    """In order within each run or arena."""
    streams: dict[Stream, list[Record]] = {}
    for record in records:
        streams.setdefault(record.stream, []).append(record)
    for stream, own in streams.items():
        for texts in _cut(own):
            yield batch_of(project, stream, texts)


def _cut(records: list[Record]) -> Iterator[list[str]]:
    texts: list[str] = []
    keys: set[str] = set()
    size = 0
    for _, text, names in records:
        keys.update(names)
        size += len(text) + 2
        if texts and (len(texts) == _MOST_RECORDS or size > _MOST_BYTES or len(keys) > _MOST_KEYS):
            yield texts
            texts, keys, size = [], set(names), len(text)
        texts.append(text)
    yield texts
