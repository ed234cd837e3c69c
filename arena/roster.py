"""Which models a published leaderboard lists, and under what names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from arena.anchors import Anchor
from arena.battles import Battles
from arena.connectivity import connect
from arena.errors import RankingError
from arena.options import ModelInfo
from arena.pairs import count_pairs, count_records
from arena.scale import LARGEST_RATING
from rl_core.typing import BoolArray
from rl_core.wording import counted, listed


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
    code = np.array([place[name] for name in names], dtype=np.intp)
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
