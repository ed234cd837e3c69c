"""Requests to another server, which end in JSON or in a clear message within five seconds."""

import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import requests

from db.errors import InputError, NotFound, SourceError
from rlboard.layout import code_version
from rlboard.server.paths import CODE_VERSION, checked_url

DEADLINE_SECONDS = 4.0
#: For a download, the other server may have every run to read and every arena to rank.
DOWNLOAD_SECONDS = 120
_QUIET_SECONDS = 2.0
_patience: ContextVar[float] = ContextVar("patience", default=0)


@contextmanager
def waiting(seconds: float) -> Iterator[None]:
    """A longer deadline, for a download that no page is waiting for."""
    token = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(token)


class Remote:
    """`token` goes to `url` alone: redirects are reported and never followed."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = checked_url(url)
        self._token = token
        self._failure: tuple[float, str] | None = None

    def get(self, path: str, **query: Any) -> Any:
        return json.loads(self.request("GET", path, query).content)

    def request(
        self, method: str, path: str, query: dict[str, Any], body: bytes | None = None
    ) -> requests.Response:
        """Raises `SourceError` if the server fails, and `InputError` if it refuses the request."""
        # One page asks many questions, and must not wait out the deadline for each.
        if self._failure and time.monotonic() < self._failure[0]:
            raise SourceError(self._failure[1])
        try:
            return self._checked(self._within_deadline(method, path, query, body))
        except SourceError as error:
            self._failure = (time.monotonic() + _QUIET_SECONDS, str(error))
            raise

    def _within_deadline(
        self, method: str, path: str, query: dict[str, Any], body: bytes | None
    ) -> requests.Response:
        """In a thread, as a timeout in requests covers neither a name lookup nor a trickle."""
        answer: Future[requests.Response] = Future()
        deadline = max(DEADLINE_SECONDS, _patience.get())
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            CODE_VERSION: code_version(),
        }

        def fetch() -> None:
            try:
                answer.set_result(
                    requests.request(
                        method,
                        self.url + path,
                        params=query,
                        data=body,
                        headers=headers,
                        auth=self._authorise,
                        allow_redirects=False,
                        timeout=deadline + 1,
                    )
                )
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        try:
            return answer.result(deadline)
        except TimeoutError:
            cause = f"gave no answer within {deadline:g} seconds. It may be busy"
        except requests.exceptions.SSLError:
            cause = "has a certificate that is not trusted, or does not speak https"
        except (requests.RequestException, ValueError):
            cause = "cannot be reached. Check that its server is running, and API_BASE_URL"
        raise SourceError(f"{self.url} {cause}.")

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Always given as `auth`, so that requests adds nothing from ~/.netrc."""
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _checked(self, response: requests.Response) -> requests.Response:
        status = response.status_code
        if status in (401, 403):
            sent = "API_TOKEN" if self._token else "a request with no token"
            raise SourceError(
                f"{self.url} refused {sent} (HTTP {status}). Set API_TOKEN to a token that can "
                "read it, and API_BASE_URL to its address: the token is sent nowhere else."
            )
        if 300 <= status < 400:
            raise SourceError(
                f"{self.url} redirects elsewhere (HTTP {status}). Give the final address."
            )
        is_json = "json" in response.headers.get("Content-Type", "")
        if status < 300 and is_json and _parses(response.content):
            return response
        if status < 300:
            raise SourceError(
                f"{self.url} answered with a web page or other text, not JSON. Check the address."
            )
        found = json.loads(response.content) if is_json and _parses(response.content) else None
        detail = str(found.get("detail", ""))[:2000] if isinstance(found, dict) else ""
        if status >= 500:
            raise SourceError(f"{self.url} failed (HTTP {status}). {detail}".strip())
        raise (NotFound if status == 404 else InputError)(detail or f"{self.url}: HTTP {status}.")


def _parses(content: bytes) -> bool:
    try:
        json.loads(content)
    except (ValueError, RecursionError):
        return False
    return True
