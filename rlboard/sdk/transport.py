"""One attempt to send one batch."""

import json
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from db.errors import InputError

# Batches as the spool keeps them, and as a server takes them.
#
# A `.batch` file is the line `[route, project]` and then a request's body.
#
# A `.records` file is a batch that grows until it is first sent. It is the line
# `[route, project, name]` and then a record a line, with an empty line between one second's records
# and the next's. Whoever sends it first appends `END`, and what comes after that is no part of it.

WHOLE, RECORDS = ".batch", ".records"
END = b"\x04"


class Stream(NamedTuple):
    #: `points`, `samples` or `battles`: the route, and the key that holds the records.
    route: str
    project: str | None
    #: Of the run or arena.
    name: str


@dataclass(frozen=True)
class BatchRequest:
    route: str
    project: str | None
    body: bytes


def first_line(*values: str | None) -> bytes:
    return json.dumps(values).encode() + b"\n"


def config_file(run: Stream, config: str) -> bytes:
    body = f'{{"run": {json.dumps(run.name)}, "points": [], "config": {config}}}'
    return first_line(run.route, run.project) + body.encode()


def batch_in(name: str, data: bytes) -> BatchRequest | None:
    """The request for a file of the spool.

    None if the file's writer died before its first record. A damaged file raises ValueError.
    """
    head, rest = data.partition(b"\n")[::2] if name.endswith(WHOLE) else _finished_lines(data)
    if name.endswith(RECORDS) and not rest:
        return None
    match json.loads(head):
        case ["points" | "battles" as route, str() | None as project]:
            return BatchRequest(route, project, rest)
        case ["points" | "samples" | "battles" as route, str() | None as project, str(owner)]:
            kind = "arena" if route == "battles" else "run"
            start = f'{{"{kind}": {json.dumps(owner)}, "{route}": ['.encode()
            return BatchRequest(
                route, project, start + b",".join(filter(None, rest.split(b"\n"))) + b"]}"
            )
    raise ValueError("it is not a batch")


def halves_of(name: str, data: bytes) -> list[bytes]:
    """Two files with the same records, or none if all were logged in the same second."""
    head, rest = _finished_lines(data)
    seconds = rest.split(b"\n\n")
    middle = len(seconds) // 2
    if name.endswith(WHOLE) or not middle:
        return []
    return [b"%b\n%b\n" % (head, b"\n\n".join(s)) for s in (seconds[:middle], seconds[middle:])]


def _finished_lines(data: bytes) -> tuple[bytes, bytes]:
    """The first line and the others. A line with no end is a record that was never accepted."""
    head, _, rest = data.partition(END)[0].rpartition(b"\n")[0].partition(b"\n")
    return head, rest.strip(b"\n")


#: The header in which a busy server asks for so many seconds between one job's batches.
PAUSE = "Rlboard-Pause"
_SECONDS = 30
_LARGEST_REQUEST = 16 << 20
_FOR_GOOD = (409, 413, 422)


class NotNow(Exception):
    """The batch may be taken later, or by way of another client."""


class Refused(Exception):
    """The batch will never be taken as it is."""


class KeyInUse(Refused):
    """The server has other content under the batch's key, which may be a part of this."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Destination:
    def __init__(self, url: str, token: str | None) -> None:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("The server's address must look like http://host:8501.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InputError("The server's address takes no password or query. Pass token=.")
        self.url = parts.geturl().rstrip("/")
        self._token = (token or "").strip()
        if not self._token.isprintable():
            raise InputError("The token holds a line break or another control character.")
        self._opener = build_opener(_NoRedirects)
        self.pause = 0.0

    def send(self, key: str, batch: BatchRequest) -> None:
        # The server hangs up on a larger one, which would look like an outage without end.
        if len(batch.body) > _LARGEST_REQUEST:
            raise Refused(f"one record is larger than {_LARGEST_REQUEST >> 20} MiB")
        try:
            status, answer = self._post(key, batch)
        except (OSError, HTTPException, ValueError) as error:
            raise NotNow(self._without_token(f"it cannot be reached ({error})")) from None
        if status in _FOR_GOOD:
            kind = KeyInUse if status == 409 else Refused
            raise kind(f"{status}: {self._without_token(answer)[:300]}")
        if status in (401, 403):
            raise NotNow(f"it answered {status}, so it needs a token that may write")
        if 300 <= status < 400:
            raise NotNow(f"it answered {status}, and redirects are not followed")
        if status != 200:
            raise NotNow(f"it answered {status}")
        if not _is_receipt(answer):
            raise NotNow("its answer is not rlboard's; check the address")

    def _post(self, key: str, batch: BatchRequest) -> tuple[int, str]:
        query = f"?{urlencode({'project': batch.project})}" if batch.project else ""
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}".encode().decode("latin-1")
        request = Request(f"{self.url}/api/v1/{batch.route}{query}", batch.body, headers)
        try:
            response = self._opener.open(request, timeout=_SECONDS)
        except HTTPError as error:
            response = error
        with suppress(ValueError):
            self.pause = min(_SECONDS, float(response.headers.get(PAUSE, 0)))
        with response:
            return response.status, response.read(65_536).decode(errors="replace")

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


def _is_receipt(answer: str) -> bool:
    try:
        return isinstance(json.loads(answer)["stored"], int)
    except (ValueError, LookupError, TypeError):
        return False
