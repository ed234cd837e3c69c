"""Announce each alert once to a Slack-compatible webhook."""

import html
import re
import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import unquote, urlencode

import requests
from sqlalchemy import Engine

from db.store.alerts import Alert, AlertHistory, claim, never_claimed, release
from rlboard.kinds.base import Located

_IN_A_MESSAGE, _LONGEST = 10, 500
_TIMEOUT_SECONDS = 10
#: Should this process die while sending, another takes over after this long.
_CLAIM_SECONDS = 120
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 300.0
_LONGEST_RETRY_AFTER_SECONDS = 86_400
#: A finding that came and went before any webhook tried to announce it is news for this long.
_NEWS_SECONDS = 3600
#: The only statuses of the 400s that ask for the same request again.
_TRY_AGAIN = (408, 425, 429)


class WebhookFailure(NamedTuple):
    cause: str
    permanent: bool = False
    #: The wait that the webhook asked for, in seconds.
    retry_after: float = 0.0


class Webhook:
    """Its address is a secret, so no message holds it."""

    def __init__(self, url: str, public_url: str | None) -> None:
        #: Why the last message did not get through, until one does.
        self.trouble: str | None = None
        self._url, self._public_url = url, public_url
        self._retry_at, self._pause = 0.0, _FIRST_RETRY_SECONDS
        self._asked_to_wait_until = 0.0
        #: The ids of the openings in messages that were refused for good.
        self._refused: set[int | None] = set()

    def announce(self, store: Engine, project: str, history: AlertHistory, label: str = "") -> None:
        """One message at most. What does not fit waits for the next look."""
        now = time.time()
        due = self._due(store, history, now)
        if due and now >= self._retry_at:
            claimed = claim(store, due[:_IN_A_MESSAGE], now, now + _CLAIM_SECONDS)
            if not claimed:
                return
            failure = self._send(message(project, claimed, self._public_url, label))
            self._note(failure, claimed)
            release(store, claimed, announced=failure is None)
        if due and self.trouble:
            # The claim keeps them news however long this lasts, and makes other processes wait too.
            claim(store, due, now, max(now, self._asked_to_wait_until))

    def _due(self, store: Engine, history: AlertHistory, now: float) -> list[Alert]:
        """The worst first."""
        waiting = [
            opening
            for opening in history.openings
            if not (
                opening.announced or opening.key in history.muted or opening.id in self._refused
            )
        ]
        old = [opening for opening in waiting if now - (opening.resolved or now) >= _NEWS_SECONDS]
        no_news = never_claimed(store, old) if old else set()
        due = [opening for opening in waiting if opening.id not in no_news]
        return sorted(due, key=lambda opening: opening.finding["severity"] != "critical")

    def _note(self, failure: WebhookFailure | None, sent: Sequence[Alert]) -> None:
        if failure is None:
            self.trouble, self._pause = None, _FIRST_RETRY_SECONDS
            self._refused.clear()
            return
        self._asked_to_wait_until = time.time() + failure.retry_after
        self._retry_at = max(time.time() + self._pause, self._asked_to_wait_until)
        self._pause = min(2 * self._pause, _LAST_RETRY_SECONDS)
        outlook = "It will be tried again."
        if failure.permanent:
            self._refused.update(opening.id for opening in sent)
            outlook = (
                f"Findings that the webhook refused: {len(self._refused):,}. They are sent again "
                "once a new finding gets through, or when you correct the setting and restart "
                "rlboard."
            )
        self.trouble = f"RLBOARD_WEBHOOK_URL {failure.cause}. {outlook}"

    def _send(self, text: str) -> WebhookFailure | None:
        body = {"text": text, "mrkdwn": False, "unfurl_links": False}
        try:
            with requests.post(
                self._url, json=body, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
            ) as answer:
                status = answer.status_code
                if 200 <= status < 300:
                    return None
                return WebhookFailure(
                    f"answered with status {status}{self._reason(answer)}",
                    permanent=400 <= status < 500 and status not in _TRY_AGAIN,
                    retry_after=_seconds(answer.headers.get("Retry-After", "")),
                )
        except requests.Timeout:
            return WebhookFailure(f"did not answer in {_TIMEOUT_SECONDS} s")
        except requests.RequestException as error:
            return WebhookFailure(f"could not be reached ({type(error).__name__})")

    def _reason(self, answer: requests.Response) -> str:
        """The start of the body in brackets, without the parts of the address that it repeats."""
        try:
            body = next(answer.iter_content(8192), b"").decode(errors="replace")
        except requests.RequestException:
            return ""
        parts = re.findall(r"[^\W_]{4,}", f"{self._url} {unquote(self._url)}")
        for part in sorted(parts, key=len, reverse=True):
            body = re.sub(re.escape(part), "***", body, flags=re.IGNORECASE)
        line = _printable(body[:200])
        return f" ({line})" if line and not line.startswith("<") else ""


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date. Anything else asks for no wait."""
    try:
        seconds = float(retry_after)
    except ValueError:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date and date[0] < 10_000 else 0.0
    return min(seconds, _LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0


def message(project: str, opened: Sequence[Alert], public_url: str | None, label: str = "") -> str:
    """A channel has more readers than the dashboard, so a link stands for what a finding quotes."""
    lines = [f"rlboard, project {_inert(label or project)}:"]
    for opening in opened:
        found = Located(**opening.finding)
        headline, said = _unquoted(found.headline), _unquoted(found.message)
        if found.kind == "unreadable":  # A reader's error can hold any part of the file.
            headline, said = "", "The reason is at the link."
        whole = f"{_inert(found.subject)}. {_inert(headline)}"
        if headline and whole not in lines:
            lines.append(whole)
        over = ", since resolved" if opening.resolved else ""
        about = f"{_inert(found.subject)}: {_inert(found.title)} ({found.severity}{over})"
        lines.append(f"• {about}. {_inert(said)}")
        if public_url or (headline, said) != (found.headline, found.message):
            query = urlencode({"project": project, **found.query})
            lines.append(f"  {(public_url or '').rstrip('/')}/{found.page}?{query}")
    return "\n".join(lines)


def _unquoted(text: str) -> str:
    """All that is between curly quotes goes, but for the name of a reward's part."""
    text = re.sub(r"“([^“”]*)” part\b", r"\1 part", text)
    # From the first mark to the last, since a quotation can hold such marks itself.
    return re.sub(r"“.*”", "[see the link]", text, flags=re.DOTALL)


def _inert(text: str) -> str:
    """Slack reads <...> as a link or a call to everyone, and its kin read @channel as one."""
    line = _printable(text)
    short = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
    return re.sub(r"(?<!\w)@", "@\u200b", html.escape(short, quote=False))


def _printable(text: str) -> str:
    """On one line, and without control characters."""
    return "".join(filter(str.isprintable, " ".join(text.split())))
