"""Dates and times as people and programs write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from db.decoding.cells import Read, as_text, may_hold, read_distinct
from db.decoding.numerals import as_numbers, mostly_numbers
from rl_core.spelling import PADDING

_DAY_OR_MONTH_FIRST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
#: In seconds, milliseconds, microseconds or nanoseconds. A date such as 20240325093000 is not.
_SINCE_1970 = r"^\d{10}(\d{3}){0,3}([.,]\d+)?$"
_LONGEST = 100
# CST, IST and BST each name several zones.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}
_SPREADSHEET_DAYS_AT_1970 = 25_569
LAST_SECOND = 253_402_300_799  # The end of year 9999.


class AmbiguousDate(ValueError):
    """Every date in a column reads both day first and month first."""


def as_times(column: pa.ChunkedArray, decimal_mark: str, day_first: bool | None) -> Read:
    """`day_first` settles the order of day and month where the dates themselves do not."""
    is_numeric = mostly_numbers(column)
    if is_numeric and not may_hold(column, b"-/"):
        return _from_numbers(column, decimal_mark)
    text = as_text(column)
    is_count = pc.match_substring_regex(text, _SINCE_1970)
    if is_count.true_count:
        counts = _from_numbers(pa.chunked_array([pc.if_else(is_count, text, "")]), decimal_mark)
        dates = as_times(
            pa.chunked_array([pc.if_else(is_count, "", text)]), decimal_mark, day_first
        )
        return Read(*(np.where(is_count, *pair) for pair in zip(counts, dates, strict=True)))
    if is_numeric:
        return _from_numbers(column, decimal_mark)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            stamps = pc.if_else(pc.equal(text, ""), None, text).cast(kind)
        except pa.ArrowException:
            continue  # Not all ISO 8601 of this kind.
        micros = as_numbers(pa.chunked_array([stamps.cast(pa.int64())]), ".")
        return micros._replace(values=micros.values / 1e6)
    return read_distinct(column, lambda cells: _parse_all(cells, day_first))


def time_of(cell: str) -> float | None:
    """One cell, read without its column. So a date such as 03/04/2026 is never read."""
    if re.match(_SINCE_1970, cell):
        digits = len(re.split("[.,]", cell)[0])
        return float(cell.replace(",", ".")) / 10.0 ** (digits - 10)
    if _DAY_OR_MONTH_FIRST.search(cell) or re.fullmatch(r"[-+\d.,e]+", cell):
        return None
    return _parse(cell, day_first=False)


def doubt(column: pa.ChunkedArray) -> str | None:
    """Why a column that begins with dates cannot be read, if their order is the reason."""
    first = filter(None, column.slice(0, 20).to_pylist())
    if any(_DAY_OR_MONTH_FIRST.match(cell.strip(PADDING)) for cell in first):
        try:
            _day_comes_first(pc.utf8_slice_codeunits(as_text(column), 0, 11).unique().to_pylist())
        except AmbiguousDate as error:
            return str(error)
    return None


def _from_numbers(column: pa.ChunkedArray, decimal_mark: str) -> Read:
    """Counts since 1970 in any unit, yyyymmdd, or a spreadsheet's days: their ranges differ."""
    read = as_numbers(column, decimal_mark)
    finite = np.isfinite(read.values)
    low = read.values.min(where=finite, initial=np.inf) if finite.any() else 0.0
    high = read.values.max(where=finite, initial=low)
    if low >= 19_000_101 and high <= 21_001_231:
        return read_distinct(column, _parse_all)
    seconds = read.values
    if low >= 36_526 and high <= 55_000:
        seconds = (seconds - _SPREADSHEET_DAYS_AT_1970) * 86_400
    else:
        seconds /= next((unit for unit in (1e9, 1e6, 1e3) if low >= 1e8 * unit), 1.0)
    valid = (seconds >= 0) & (seconds <= LAST_SECOND)
    absurd = ~valid & ~np.isnan(seconds)
    seconds[absurd] = np.nan
    return Read(seconds, valid, read.unreadable | absurd)


def _parse_all(cells: list[str], stated: bool | None = None) -> list[float | None]:
    day_first = _day_comes_first(cells, stated)
    return [_parse(cell, day_first and bool(_DAY_OR_MONTH_FIRST.match(cell))) for cell in cells]


def _day_comes_first(cells: list[str], stated: bool | None = None) -> bool:
    dates = [found for cell in cells if (found := _DAY_OR_MONTH_FIRST.match(cell))]
    if any(int(date[1]) > 12 for date in dates):
        return True
    if any(int(date[3]) > 12 for date in dates):
        return False
    if any(date[2] == "." for date in dates):
        return True
    if stated is not None:
        return stated
    for date in dates:
        if int(date[1]) != int(date[3]):
            raise AmbiguousDate(
                f"{date[0]} could be day first or month first, so no date was read."
            )
    return False


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Left alone, the parser would drop a zone that it does not know."""
    if offset is None and name:
        if name not in _ZONE_HOURS:
            raise ValueError(name)
        offset = 3600 * _ZONE_HOURS[name]
    return None if offset is None else timezone(timedelta(seconds=offset))


def _parse(cell: str, day_first: bool) -> float | None:
    if len(cell) > _LONGEST:
        return None
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        try:
            moment = parser.parse(
                cell, dayfirst=day_first, default=datetime(1, 1, 1), tzinfos=_zone
            )
        except (ValueError, ArithmeticError):
            return None
    if moment.year == 1:  # The cell named no year.
        return None
    try:
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):  # An offset of a day or more.
        return None
