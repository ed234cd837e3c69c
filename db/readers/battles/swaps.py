"""Sheets in which a column says that the two sides were shown the other way round."""

import re
from dataclasses import replace

import numpy as np

from arena.battles.compact import combined
from arena.battles.log import TIE
from db.decoding.table import Table
from db.readers.battles.layout import Layout
from db.readers.battles.sides import words_of
from db.readers.battles.verdicts import Sides, Verdicts, why_unusable
from db.readers.battles.words import PLACES
from db.readers.roles import Roles
from rl_core.spelling import column_key
from rl_core.typing import BoolArray, FloatArray

_SWAPS = frozenset({"swap", "swapped", "flip", "flipped", "reversed", "switched"})
_BESIDE = frozenset({"is", "was", "were", "side", "sides", "order", "position", "positions", "ab"})
_ORDERS = dict.fromkeys((*_SWAPS, "reverse", "ba", "b_a"), 1.0)
_ORDERS |= dict.fromkeys(("normal", "original", "forward", "ab", "a_b"), 0.0)
#: Standard errors by which swapped rows must contradict the others before a reading is refused.
_CLEAR = 3.0


def swap_column(roles: Roles) -> str | None:
    if roles.is_stated("swapped"):
        return roles.take("swapped", roles.stated_for("swapped"), "stated")
    for name, profile in roles.profiles.items():
        words = set(words_of(name))
        if words & _SWAPS and words <= _SWAPS | _BESIDE:
            return roles.take("swapped", name, "name")
        is_order = re.fullmatch(r"(\w+_)?order", column_key(name))
        if is_order and profile.share(lambda cell: column_key(cell) in _ORDERS) == 1:
            return roles.take("swapped", name, "values")
    return None


def unswapped(
    column: str, layout: Layout, sides: Sides, verdicts: Verdicts
) -> tuple[Verdicts, BoolArray | None]:
    """Verdicts for the sides as their columns have them, and the rows that were shown swapped.

    Unless the user has named the column, only a verdict such as "left" is turned round. "A" may
    be a place on the screen or the column model_a, so it is left alone, with a doubt.
    """
    table, roles = layout.table, layout.roles
    is_named = roles.is_stated("swapped")
    swapped = _read(table, column)
    turned = _turned(layout, verdicts, is_named)
    decided = ~np.isnan(verdicts.outcome) & (verdicts.outcome != TIE)
    rows = (swapped == 1) & decided
    outcome = np.where(rows & turned, 1 - verdicts.outcome, verdicts.outcome)
    outcome[np.isnan(swapped) & turned & decided] = np.nan
    open_ = rows & ~turned & ~np.asarray(verdicts.by_name) & (layout.style == "winner")
    count = int((rows & turned).sum())
    if not is_named and (count or open_.any()) and _contradict(sides, outcome, swapped):
        raise roles.refusal(
            f"the rows in which {column} is true contradict the others, so it is unclear whether "
            f"{layout.verdict[0]} means the position in which an answer was shown, or {layout.a} "
            f"and {layout.b}.",
            "--swapped",
            "none" if count else column,
        )
    if count:
        roles.doubt(
            f"where {column} is true, {layout.b} was shown first, so {count:,} of the verdicts "
            "were turned round. That is wrong if they already allow for it.",
            "--swapped",
            "none",
        )
    if open_.any():
        roles.doubt(
            f"{column} is true in some rows, whose verdicts were read as they stand. That is "
            "wrong if they mean the position in which an answer was shown.",
            "--swapped",
            column,
        )
    why_no_swap = why_unusable(table, column, "is neither true nor false")

    def why(row: int) -> str:
        return verdicts.why(row) if np.isnan(verdicts.outcome[row]) else why_no_swap(row)

    read = replace(verdicts, outcome=outcome, why=why)
    return read, (swapped == 1) if is_named or count else None


def _turned(layout: Layout, verdicts: Verdicts, is_named: bool) -> BoolArray:
    """The verdicts that give a place on the screen, and not a model."""
    if layout.style == "winner":
        turned = ~np.asarray(verdicts.by_name) if is_named else verdicts.by_place
    else:
        by_place = any(PLACES.intersection(words_of(name)) for name in layout.verdict)
        turned = by_place or (is_named and layout.style in ("one_hot", "preference"))
    # Beside left_model, "left" is that column whatever was swapped to put a model there.
    is_own_name = not is_named and bool(PLACES.intersection(words_of(layout.a)))
    return np.broadcast_to(np.logical_and(turned, not is_own_name), len(verdicts.outcome))


def _read(table: Table, column: str) -> FloatArray:
    """1, 0 or NaN. An empty cell is false only in a column that marks nothing but the swaps."""
    codes, cells = table.codes(column)
    worded = np.array([_ORDERS.get(column_key(cell), np.nan) for cell in cells])[codes]
    flags = table.flags(column).values
    swapped = np.where(np.isnan(flags), worded, flags)
    if not (swapped == 0).any():
        swapped[np.array([not cell for cell in cells])[codes]] = 0
    return swapped


def _contradict(sides: Sides, outcome: FloatArray, swapped: FloatArray) -> bool:
    """Whether the model that wins a pair in the swapped rows tends to lose it in the others."""
    low, high = np.minimum(sides.a, sides.b), np.maximum(sides.a, sides.b)
    pair = np.unique(combined(low, len(sides.names), high), return_inverse=True)[1]
    lead = np.nan_to_num(2 * outcome - 1) * np.sign(sides.b - sides.a)
    straight, turned = (np.bincount(pair, lead * (swapped == value)) for value in (0, 1))
    counts = [np.bincount(pair, abs(lead) * (swapped == value)) for value in (0, 1)]
    return bool(straight @ turned < -_CLEAR * np.sqrt(counts[0] @ counts[1]))
