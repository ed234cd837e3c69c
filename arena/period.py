"""The battles of a stretch of time."""

import calendar
import math
import re
from datetime import UTC, datetime

import numpy as np

from arena.battles import Battles
from arena.errors import RankingError

DAY = 86_400


def within(battles: Battles, since: str | None, until: str | None) -> Battles:
    """Both ends count: until a day or a month means to the end of it. Undated battles do not."""
    if since is None and until is None:
        return battles
    start = -math.inf if since is None else span(since)[0]
    end = math.inf if until is None else span(until)[1]
    if np.isnan(battles.time).all():
        raise RankingError(
            "no battle has a date to filter by. Dates are read from a column called "
            "timestamp, tstamp, time, date or created_at."
        )
    keep = (battles.time >= start) & (battles.time < end)
    if not keep.any():
        first, last = _day(np.nanmin(battles.time)), _day(np.nanmax(battles.time))
        asked = describe_period(since, until)
        raise RankingError(f"there is no battle {asked}. They run from {first} to {last}.")
    return battles.select(keep)


def describe_period(since: str | None, until: str | None) -> str:
    return " ".join(f"{word} {day}" for word, day in (("from", since), ("up to", until)) if day)


def span(text: str) -> tuple[float, float]:
    """The first instant of a year, month, day or time, and the first after it."""
    text = text.strip()
    try:
        if found := re.fullmatch(r"(\d{4})(?:-(\d\d))?", text):
            year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
            end = datetime(year, last, calendar.monthrange(year, last)[1], tzinfo=UTC)
            return datetime(year, first, 1, tzinfo=UTC).timestamp(), end.timestamp() + DAY
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise RankingError(f"{text!r} is not a date like 2024-06-30 or 2024-06-30T12:00.") from None
    start = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    is_day = len(text) <= len("2024-06-30")
    return start, start + DAY if is_day else math.nextafter(start, math.inf)


def _day(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))
