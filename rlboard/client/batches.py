"""Batches as the spool keeps them, and as a server takes them.

A `.batch` file is the line `[route, project]` and then a request's body.

A `.records` file is a batch that grows until it is first sent. It is the line
`[route, project, name]` and then a record a line, with an empty line between one second's records
and the next's. Whoever sends it first appends `END`, and what comes after that is no part of it.
"""

import json
from dataclasses import dataclass
from typing import NamedTuple

WHOLE, RECORDS = ".batch", ".records"
END = b"\x04"


class Stream(NamedTuple):
    #: `points` or `battles`: the route, and the key that holds the records.
    route: str
    project: str | None
    #: Of the run or arena.
    name: str


@dataclass(frozen=True)
class Batch:
    route: str
    project: str | None
    body: bytes


def first_line(*values: str | None) -> bytes:
    return json.dumps(values).encode() + b"\n"


def config_file(run: Stream, config: str) -> bytes:
    body = f'{{"run": {json.dumps(run.name)}, "points": [], "config": {config}}}'
    return first_line(run.route, run.project) + body.encode()


def batch_in(name: str, data: bytes) -> Batch | None:
    """None if the file's writer died before its first record. A damaged file raises ValueError."""
    head, rest = data.partition(b"\n")[::2] if name.endswith(WHOLE) else _finished_lines(data)
    if name.endswith(RECORDS) and not rest:
        return None
    match json.loads(head):
        case ["points" | "battles" as route, str() | None as project]:
            return Batch(route, project, rest)
        case ["points" | "battles" as route, str() | None as project, str(owner)]:
            kind = "run" if route == "points" else "arena"
            start = f'{{"{kind}": {json.dumps(owner)}, "{route}": ['.encode()
            return Batch(route, project, start + b",".join(filter(None, rest.split(b"\n"))) + b"]}")
    raise ValueError("it is not a batch")


def halves_of(name: str, data: bytes) -> list[bytes]:
    """Two files with the same records, or none if all were logged in the same second."""
    head, rest = _finished_lines(data)
    seconds = rest.split(b"\n\n")
    if name.endswith(WHOLE) or not (middle := len(seconds) // 2):
        return []
    return [b"%b\n%b\n" % (head, b"\n\n".join(s)) for s in (seconds[:middle], seconds[middle:])]


def _finished_lines(data: bytes) -> tuple[bytes, bytes]:
    """The first line and the others. A line with no end is a record that was never accepted."""
    head, _, rest = data.partition(END)[0].rpartition(b"\n")[0].partition(b"\n")
    return head, rest.strip(b"\n")
