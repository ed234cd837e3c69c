"""Which battles count, which models a leaderboard lists, and under what names."""

import calendar
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches

import numpy as np

from arena.battles.compact import as_codes
from arena.battles.log import Battles
from arena.battles.pairs import connect, count_pairs, count_records
from arena.errors import RankingError
from arena.fitting.scale import LARGEST_RATING, Anchor
from arena.ranking.leaderboard import ModelInfo, RankOptions
from rl_core.typing import BoolArray
from rl_core.wording import counted, listed

DAY = 86_400


def within(battles: Battles, since: str | None, until: str | None) -> Battles:
    """The battles of a period.

    Both ends count: until a day or a month means to the end of it. Undated battles do not.
    """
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


def describe_conditions(options: RankOptions) -> list[str]:
    """What makes a result differ from that of all the battles, to be said wherever it goes."""
    values: dict[str, list[str]] = {}
    for column, value in options.where:
        values.setdefault(column, []).append(value)
    where = " and ".join(f"{column} is {' or '.join(each)}" for column, each in values.items())
    period = describe_period(options.since, options.until)
    controls = ", and for ".join(f"{a} against {b}" for a, b in options.controls)
    least = options.min_battles and counted(options.min_battles, "battle")
    sentences = (
        (where, "Only battles where {} count."),
        (period, "Only battles {} count."),
        (controls, "Ratings are controlled for {}."),
        (least, "Only models with at least {} are listed."),
    )
    return [sentence.format(said) for said, sentence in sentences if said]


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


def shown_names(models: Sequence[ModelInfo]) -> dict[str, str]:
    """The name shown for each name that has an alias. An alias may have an alias in turn."""
    alias = {
        model.name: model.alias for model in models if model.alias and model.alias != model.name
    }
    shown = {}
    for name in alias:
        chain = [name]
        while chain[-1] in alias:
            chain.append(alias[chain[-1]])
            if chain[-1] in chain[:-1]:
                raise RankingError(f"the aliases go round in a circle: {' to '.join(chain)}.")
        shown[name] = chain[-1]
    return shown


def renamed(battles: Battles, shown: Mapping[str, str]) -> Battles:
    """Battles under the names shown, without those that are then between a model and itself."""
    if shown.keys().isdisjoint(battles.models):
        return battles
    names = [shown.get(name, name) for name in battles.models]
    place = {name: i for i, name in enumerate(sorted(set(names)))}
    code = as_codes(np.array([place[name] for name in names]), len(place))
    merged = replace(battles, models=tuple(place), a=code[battles.a], b=code[battles.b])
    return merged.select(merged.a != merged.b)


def organisations(models: Sequence[ModelInfo]) -> dict[str, str]:
    shown, found = shown_names(models), dict[str, str]()
    for model in models:
        name = shown.get(model.name, model.name)
        if model.organisation and found.setdefault(name, model.organisation) != model.organisation:
            raise RankingError(f"{name} is given to both {found[name]} and {model.organisation}.")
    return found


def listing(
    battles: Battles, models: Sequence[ModelInfo], min_battles: int
) -> tuple[BoolArray, list[str]]:
    """The models to list, and notes on the others, which never name a hidden one."""
    if min_battles < 0:
        raise RankingError("the least number of battles cannot be negative.")
    shown = shown_names(models)
    secret = {shown.get(model.name, model.name) for model in models if model.hidden}
    hidden = np.array([name in secret for name in battles.models], dtype=bool)
    if hidden.all():
        raise RankingError("every model is hidden.")
    rare = np.zeros_like(hidden)
    if min_battles:
        fought = count_records(battles).sum(axis=1)
        rare = (fought < min_battles) & ~hidden
        if (rare | hidden).all():
            most = counted(fought[rare].max(), "battle")
            raise RankingError(f"no model has {min_battles:,} battles. The busiest has {most}.")
    note = "Not listed or ranked: {}. Their battles still inform the other ratings."
    notes = [note.format(counted(int(hidden.sum()), "hidden model"))] if hidden.any() else []
    if rare.any():
        names = listed([battles.models[i] for i in np.flatnonzero(rare)])
        notes.append(note.format(f"{names}, with fewer than {counted(min_battles, 'battle')}"))
    return ~(hidden | rare), notes


def given_anchors(
    battles: Battles, ratings: Sequence[tuple[str, float]], shown: Mapping[str, str]
) -> dict[str, Anchor]:
    """The user's anchors, each named as in the log or as shown."""
    anchors: dict[str, Anchor] = {}
    for written, rating in ratings:
        name = shown.get(written.strip(), written.strip())
        if name not in battles.models:
            close = get_close_matches(name, battles.models, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise RankingError(f"the anchor {written!r} is in none of these battles.{hint}")
        if not (math.isfinite(rating) and abs(rating) < LARGEST_RATING):
            raise RankingError(f"{name} cannot be anchored at {rating:g}. Ratings lie around 1000.")
        if anchors.setdefault(name, Anchor(rating)).rating != rating:
            raise RankingError(f"{name} is anchored at two different ratings.")
    core = connect(count_pairs(battles), np.zeros(len(battles.models), dtype=bool)).core
    if len(anchors) == 1 and core.any() and not core[battles.models.index(name)]:
        raise RankingError(
            f"{name} is provisional or disconnected, so it cannot set the scale for the others. "
            "Anchor a model that has both won and lost against them."
        )
    return anchors
