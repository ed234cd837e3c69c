"""What a log's battles can be filtered or split by."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from arena.battles import Battles
from arena.labels import as_text
from arena.options import RankOptions

DATE = "Date"
MOST_VALUES = 500
MOST_GROUPS = 12
_ROLES = ("category", "judge", "experiment")
_PERIODS = ("D", "W", "M", "Q", "Y")


@dataclass(frozen=True)
class Facet:
    title: str
    column: str
    #: Those with the most battles first.
    values: tuple[str, ...]


def facets(battles: Battles) -> tuple[Facet, ...]:
    """Category, judge and experiment, then any other column of a few words, such as a language."""
    titles = {battles.roles[role]: role.capitalize() for role in _ROLES if role in battles.roles}
    for column in battles.columns:
        if column not in battles.roles.values() and _is_label(battles, str(column)):
            titles[str(column)] = str(column).replace("_", " ").capitalize()
    found = (Facet(title, column, _values(battles, column)) for column, title in titles.items())
    return tuple(facet for facet in found if len(facet.values) > 1)


def date_range(battles: Battles) -> tuple[str, str] | None:
    known = battles.time[~np.isnan(battles.time)]
    if not len(known):
        return None
    first, last = pd.to_datetime([known.min(), known.max()], unit="s").strftime("%Y-%m-%d")
    return first, last


def groups(battles: Battles, by: str, options: RankOptions) -> dict[str, RankOptions]:
    """The options that pick out each group of `by`: a column, or `DATE`."""
    if by == DATE:
        return {
            label: replace(options, since=max(first, options.since or ""), until=last)
            for label, first, last in periods(battles, MOST_GROUPS // 2)
        }
    others = tuple(pair for pair in options.where if pair[0] != by)
    return {
        value: replace(options, where=(*others, (by, value)))
        for value in _values(battles, by)[:MOST_GROUPS]
    }


def periods(battles: Battles, most: int) -> list[tuple[str, str, str]]:
    """The finest calendar periods, of which `most` hold all battles: label, first and last day."""
    known = battles.time[~np.isnan(battles.time)]
    days = pd.to_datetime(np.unique(known // 86_400), unit="D")
    for unit in _PERIODS:
        spans = days.to_period(unit).unique()
        if len(spans) <= most:
            break
    return [
        (
            f"Week of {span.start_time:%Y-%m-%d}" if unit == "W" else str(span),
            f"{span.start_time:%Y-%m-%d}",
            f"{min(span.end_time, days[-1]):%Y-%m-%d}",
        )
        for span in spans[-most:]
    ]


def _values(battles: Battles, column: str) -> tuple[str, ...]:
    labels = battles.labels(column)
    totals = pd.Series(np.bincount(labels.codes + 1, battles.weight)[1:], labels.values)
    return tuple(totals.sort_values(ascending=False, kind="stable").index[:MOST_VALUES])


def _is_label(battles: Battles, column: str) -> bool:
    sample = as_text(battles.columns[column].iloc[:: max(1, len(battles) // 2000)].dropna())
    values = pd.Series(sample.unique())
    # Sides and verdicts are what is being ranked, not groups.
    about_result = any(
        word in column.casefold() for word in ("win", "verdict", "vote", "consistent")
    )
    return bool(
        not about_result
        and 1 < len(values) <= min(100, len(sample) // 10)
        and values.str.len().max() <= 60
        and not values.isin([*battles.models, "tie"]).any()
        and pd.to_numeric(values, errors="coerce").isna().all()
    )
