"""What a ranking is asked for, from the command's flags and from Python's keywords alike."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from arena.ranking.leaderboard import ModelInfo
from db.decoding.conventions import UNSTATED, Conventions, several
from db.decoding.corrections import Corrections
from db.errors import InputError
from db.readers.battles.models import model_infos
from rlboard.engine.project import Location, open_table


def battle_columns(
    a: str | None,
    b: str | None,
    winner: str | None,
    scores: tuple[str, str] | None,
    a_wins: object,
    b_wins: object,
    tie: object,
    pair: str | None,
    swapped: str | None,
    weight: str | None,
) -> Corrections:
    """What the short spellings state."""
    meant = [(a_wins, "a"), (b_wins, "b"), *((value, "tie") for value in several(tie))]
    means = tuple((str(value), meaning) for value, meaning in meant if value is not None)
    score_a, score_b = scores or (None, None)
    stated = Corrections(means=means).checked()
    stated = stated.with_columns(a=a, b=b, pair=pair, winner=winner, score_a=score_a)
    return stated.with_columns(score_b=score_b, swapped=swapped, count=weight)


def control_pairs(control: Sequence[Any]) -> tuple[tuple[str, str], ...]:
    """Pairs of columns, from one pair or several. A pair may be `"a:b"`, as for the command."""
    one = isinstance(control, str) or (
        len(control) == 2 and all(isinstance(name, str) and ":" not in name for name in control)
    )
    given = [control] if one else control
    pairs = [pair.split(":", 1) if isinstance(pair, str) else pair for pair in given]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"A control is two columns, such as length_a:length_b, not {control!r}.")
    return tuple((a, b) for a, b in pairs)


def read_models(
    source: pd.DataFrame | Location | None, conventions: Conventions = UNSTATED
) -> tuple[ModelInfo, ...]:
    return () if source is None else model_infos(open_table(source, "models", conventions))
