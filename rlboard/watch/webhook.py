"""Announce each opening once, to a Slack-compatible incoming webhook."""

import html
import re
import time
from collections.abc import Sequence
from urllib.parse import urlencode

import requests
from sqlalchemy import Engine

from db.store.ledger import Ledger, Opening, claim, release
from rlboard.watch.subjects import Located

_IN_A_MESSAGE, _LONGEST = 10, 500
_TIMEOUT_SECONDS = 10
#: Should this process die while sending, another takes over after this long.
_CLAIM_SECONDS = 120
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 300.0
#: A finding that came and went while the webhook was down is still news for this long.
_NEWS_SECONDS = 3600


class Webhook:
    """Its address is a secret, so no message holds it."""

    def __init__(self, url: str, public_url: str | None) -> None:
        #: Why the last message did not get through, until one does.
        self.trouble: str | None = None
        self._url, self._public_url = url, public_url
        self._retry_at, self._pause = 0.0, _FIRST_RETRY_SECONDS

    def announce(self, store: Engine, project: str, ledger: Ledger) -> None:
        """One message at most. What does not fit waits for the next look."""
        now = time.time()
        due = [
            opening
            for opening in ledger.openings
            if not (opening.announced or opening.key in ledger.muted)
            and now - (opening.resolved or now) < _NEWS_SECONDS
        ]
        if not due or time.monotonic() < self._retry_at:
            return
        due.sort(key=lambda opening: opening.finding["severity"] != "critical")
        if claimed := claim(store, due[:_IN_A_MESSAGE], now, now + _CLAIM_SECONDS):
            cause = self._send(message(project, claimed, self._public_url))
            self.trouble = cause and f"RLBOARD_WEBHOOK_URL {cause}. It will be tried again."
            self._retry_at = time.monotonic() + self._pause if cause else 0.0
            self._pause = (
                min(2 * self._pause, _LAST_RETRY_SECONDS) if cause else _FIRST_RETRY_SECONDS
            )
            release(store, claimed, announced=not cause)

    def _send(self, text: str) -> str | None:
        """What went wrong, if anything did."""
        body = {"text": text, "mrkdwn": False, "unfurl_links": False}
        try:
            with requests.post(
                self._url, json=body, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
            ) as answer:
                status = answer.status_code
        except requests.Timeout:
            return f"did not answer in {_TIMEOUT_SECONDS} s"
        except requests.RequestException as error:
            return f"could not be reached ({type(error).__name__})"
        return None if 200 <= status < 300 else f"answered with status {status}"


def message(project: str, opened: Sequence[Opening], public_url: str | None) -> str:
    lines = [f"rlboard, project {_inert(project)}:"]
    for opening in opened:
        found = Located(**opening.finding)
        over = ", since resolved" if opening.resolved else ""
        about = f"{_inert(found.subject)}: {_inert(found.title)} ({found.severity}{over})"
        lines.append(f"• {about}. {_inert(found.message)}")
        if public_url:
            query = urlencode({"project": project, **found.query})
            lines.append(f"  {public_url.rstrip('/')}/{found.page}?{query}")
    return "\n".join(lines)


def _inert(text: str) -> str:
    """Slack reads <...> as a link or a call to everyone, and its kin read @channel as one."""
    line = " ".join(text.split())
    short = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
    return re.sub(r"(?<!\w)@", "@\u200b", html.escape(short, quote=False))
