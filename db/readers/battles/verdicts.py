"""Each row's outcome for side a, in each of the ways that logs write it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from arena.battles.compact import Compact
from arena.battles.log import LOSS, TIE, WIN
from db.decoding.cells import BLANKS, as_flags
from db.decoding.table import Table
from db.readers.battles.layout import Layout, in_usual_order
from db.readers.battles.sides import words_of
from db.readers.battles.words import (
    FIRST,
    OWN_RESULTS,
    PLACES,
    SECOND,
    TIES,
    is_code,
    keyword,
    words_for,
)
from db.readers.roles import column_flags
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import is_no_result, lower_is_better
from rl_core.wording import listed

_OUTCOMES = {"a": WIN, "b": LOSS, "tie": TIE, "skip": np.nan}
_MEANINGS = {WIN: "a", LOSS: "b", TIE: "tie"}
#: Verdicts that are not understood are a doubt from this share on, unless they are all strays.
_MOST_UNKNOWN, _MOST_STRAYS = 0.05, 3


def some(keys: Iterable[str]) -> str:
    return listed([key[:30] for key in sorted(keys)], 6)


def _meanings(layout: Layout, unnamed: Mapping[str, int]) -> dict[str, float]:
    """Keywords as outcomes. `unnamed` counts the verdicts, as keywords, that name neither side."""
    stated = {keyword(value): _OUTCOMES[said] for value, said in layout.roles.stated.means}
    usual = _side_words(layout, unnamed)
    sides = {key: outcome for key, outcome in stated.items() if outcome in (WIN, LOSS)}
    if any(usual.get(key) == 1 - outcome for key, outcome in sides.items()):
        usual = {}  # The words are the other way round.
    known = usual | dict.fromkeys(TIES, TIE)
    if any(map(is_code, sides)):
        known["0.5"] = TIE
    known |= stated
    if len(set(sides.values())) != 1 or any(
        known.get(k) == 1 - max(sides.values()) for k in unnamed
    ):
        return known
    # What only one side is stated for, the one value that is left is the other's.
    others = [key for key in unnamed if key not in known and key not in BLANKS]
    if all(map(is_code, sides)):
        others = [key for key in others if is_code(key)]
    lacking = 1 - max(sides.values())
    if len(others) > 1:
        side = layout.b if lacking == LOSS else layout.a
        raise layout.roles.refusal(
            f"besides {some(sides)}, the {layout.verdict[0]} column holds {some(others)}. Say "
            f"which means that {side} won, and which is a tie.",
            "--means",
            f"{max(others, key=unnamed.__getitem__)}={_MEANINGS[lacking]}",
        )
    return known | dict.fromkeys(others, lacking)


def _side_words(layout: Layout, unnamed: Mapping[str, int]) -> dict[str, float]:
    a, b = layout.a, layout.b
    first = WIN if in_usual_order(a, b) else LOSS
    words = dict.fromkeys(FIRST, first) | dict.fromkeys(SECOND, 1 - first)
    # Beside model_1 and model_2, the verdicts 1 and 2 are plain; with a 0 among them they are not.
    numbered = {key for key in unnamed if is_code(key)} == {"1", "2"}
    words |= dict.fromkeys(words_for(a, b, numbered), WIN)
    words |= dict.fromkeys(words_for(b, a, numbered), LOSS)
    if layout.pair:
        words |= dict.fromkeys(words_for("model_1", "model_2"), WIN)
        words |= dict.fromkeys(words_for("model_2", "model_1"), LOSS)
    if "c" not in unnamed:  # With a C, they may be the letters of four choices.
        words = {"d": TIE, "t": TIE} | words
    return words


@dataclass(frozen=True, eq=False)
class Sides:
    names: list[str]
    a: Compact
    b: Compact


@dataclass(frozen=True, eq=False)
class Verdicts:
    """`outcome` is NaN where the row has no usable verdict, and `why` says why for such a row.

    `by_name` marks the verdicts that name a model, and `by_place` those such as "left".
    """

    outcome: FloatArray
    why: Callable[[int], str]
    notes: tuple[str, ...] = ()
    by_name: BoolArray | bool = False
    by_place: BoolArray | bool = False
    #: What each word that names no model was taken to mean.
    means: Mapping[str, str] = field(default_factory=dict)


def read_verdicts(layout: Layout, sides: Sides) -> Verdicts:
    table = layout.table
    if layout.style == "scores":
        return _scores(table, *layout.verdict)
    if layout.style == "preference":
        return _preference(table, *layout.verdict)
    if layout.style == "one_hot":
        return _one_hot(table, layout)
    if layout.style == "implied":
        return _implied(table, layout)
    calls = [_winner(column, layout, sides) for column in layout.verdict]
    return calls[0] if len(calls) == 1 else _agreed(*calls)


def _scores(table: Table, column_a: str, column_b: str) -> Verdicts:
    a, b = table.numbers(column_a).values, table.numbers(column_b).values
    better, notes = table.conventions.corrections.better, []
    if better is None and lower_is_better(column_a) and lower_is_better(column_b):
        better = "lower"
        notes.append(f"the lower of {column_a} and {column_b} wins, going by their names.")
    if better == "lower":
        a, b = -a, -b
    outcome = np.select([a > b, a < b, a == b], [WIN, LOSS, TIE], np.nan)
    why_a, why_b = (why_unusable(table, name, "is not a number") for name in (column_a, column_b))
    return Verdicts(
        outcome, lambda row: why_a(row) if np.isnan(a[row]) else why_b(row), tuple(notes)
    )


def _preference(table: Table, column: str) -> Verdicts:
    """AlpacaEval's scale runs from 1 for the first side to 2. A draw is 1.5, and was once 0."""
    said = table.numbers(column).values
    cases = [(said >= 1) & (said < 1.5), (said > 1.5) & (said <= 2), (said == 1.5) | (said == 0)]
    outcome = np.select(cases, [WIN, LOSS, TIE], np.nan)
    note = (
        f"each {column} counts as a whole win for the side that it leans to, "
        "so win rates differ from AlpacaEval's weighted ones."
    )
    return Verdicts(
        outcome,
        why_unusable(table, column, "is not from 1 to 2"),
        (note,) if ((cases[0] | cases[1]) & (said != said.round())).any() else (),
    )


def _one_hot(table: Table, layout: Layout) -> Verdicts:
    flags = [as_flags(table.cells[column]) for column in layout.verdict]
    marked = np.array([flag.values == 1 for flag in flags])
    usable = marked.sum(axis=0) == 1
    usable &= ~np.any([flag.unreadable for flag in flags], axis=0)
    # These columns are named for model_a and model_b, whichever way round the user put those.
    first = LOSS if keyword(layout.a) == "model_b" else WIN
    outcome = np.array([first, 1 - first, TIE])[marked.argmax(axis=0)]
    reason = f"{', '.join(layout.verdict)} do not hold exactly one 1"
    return Verdicts(np.where(usable, outcome, np.nan), lambda _: reason)


def _implied(table: Table, layout: Layout) -> Verdicts:
    outcome = np.full(len(table), WIN)
    for column in layout.verdict:
        tied = as_flags(table.cells[column])
        outcome[tied.values == 1] = TIE
        outcome[tied.unreadable] = np.nan
    return Verdicts(outcome, lambda _: f"{layout.verdict[0]} is neither true nor false")


def _agreed(first: Verdicts, second: Verdicts) -> Verdicts:
    """Two calls with the sides swapped: a judge that changes its mind has called a tie."""
    outcome = np.where(first.outcome == second.outcome, first.outcome, TIE)
    outcome[np.isnan(first.outcome + second.outcome)] = np.nan
    return Verdicts(
        outcome,
        lambda row: (first if np.isnan(first.outcome[row]) else second).why(row),
        tuple(dict.fromkeys(first.notes + second.notes)),
    )


def _winner(column: str, layout: Layout, sides: Sides) -> Verdicts:
    roles, stated = layout.roles, layout.roles.stated
    said, cells = roles[column].codes.astype(np.intp), roles[column].values
    keys = [keyword(cell) for cell in cells]
    named = _named(cells, keys, said, sides)
    if named is not None and stated.means:
        named[np.array([stated.meaning_of(cell) is not None for cell in cells])[said]] = np.nan
    counts = np.bincount(said if named is None else said[np.isnan(named)], minlength=len(keys))
    unnamed: Counter[str] = Counter()
    for key, count in zip(keys, counts.tolist(), strict=True):
        if count:
            unnamed[key] += count
    wanted = [value for value, meaning in stated.means if meaning == "a"]
    if wanted and not stated.origin and {keyword(value) for value in wanted}.isdisjoint(keys):
        raise roles.refusal(f"{column} is never {wanted[0]}. It holds {some(keys)}.")
    meaning = _meanings(layout, unnamed)
    _refuse_bare_codes(column, layout, unnamed, meaning)
    _refuse_unordered_sides(layout, unnamed)
    unknown = {
        cell: count
        for cell, key, count in zip(cells, keys, counts.tolist(), strict=True)
        if count and key not in meaning and cell not in sides.names
    }
    if by_colour := _by_colour(column, layout, unknown.keys(), keys, meaning):
        return by_colour
    _refuse_unknown_words(column, layout, unknown)
    worded = np.array([meaning.get(key, np.nan) for key in keys], np.float32)
    means = {
        cell: _MEANINGS.get(meaning[key], "skip")
        for cell, key, count in zip(cells, keys, counts, strict=True)
        if count and key in meaning
    }
    why = why_unusable(layout.table, column, "names neither side nor a tie")
    as_side = np.flatnonzero((counts > 0) & ~np.isnan(worded) & (worded != TIE))
    both = sorted({cells[code] for code in as_side} & set(sides.names))
    notes = tuple(
        f"{name!r} is both a model and a word for a side. It was read as the model "
        "where that model fought, and as the side elsewhere."
        for name in both
        if stated.meaning_of(name) is None
    )
    outcome: Compact = worded.take(said)
    by_place = np.array([key in PLACES for key in keys], dtype=bool).take(said)
    if named is None:
        return Verdicts(outcome, why, notes, by_place=by_place, means=means)
    by_name = ~np.isnan(named)
    np.copyto(outcome, named, where=by_name)
    return Verdicts(outcome, why, notes, by_name, by_place & ~by_name, means)


def _by_colour(
    column: str, layout: Layout, unknown: Set[str], keys: list[str], meaning: Mapping[str, float]
) -> Verdicts | None:
    """The winner is one of two colours, and another column says which colour one side had."""
    roles = layout.roles
    cells = zip(roles[column].values, keys, strict=True)
    colours = {cell for cell, key in cells if cell and meaning.get(key) != TIE}
    if not unknown or len(colours) != 2:
        return None
    first, second = set(words_of(layout.a)), set(words_of(layout.b))
    for colour in roles.free(lambda profile: bool(profile.seen) and profile.seen.keys() <= colours):
        marks = set(words_of(colour.name))
        is_first, is_second = bool(marks & first - second), bool(marks & second - first)
        if is_first != is_second:
            said = np.array(roles[column].values)[roles[column].codes]
            has_won = said == np.array(colour.values)[colour.codes]
            tied = np.array([meaning.get(key, np.nan) for key in keys])[roles[column].codes]
            outcome = np.where(np.isin(said, list(colours)), has_won == is_first, tied)
            side = layout.a if is_first else layout.b
            note = f"{side} won where {column} is the same as {colour.name}."
            return Verdicts(outcome, lambda _: f"{column} names neither side nor a tie", (note,))
    return None


def _named(cells: list[str], keys: list[str], said: IntArray, sides: Sides) -> FloatArray | None:
    """The outcome where the verdict names a side, else NaN. None if no verdict is a name."""
    if {name.casefold() for name in sides.names}.isdisjoint(map(str.casefold, cells)):
        return None
    named = _by_name(cells, said, sides, str)
    # A model called Tie does not win the ties.
    open_ = np.isnan(named) & np.array([key != "tie" for key in keys], dtype=bool)[said]
    if open_.any():
        rest = Sides(sides.names, sides.a[open_], sides.b[open_])
        named[open_] = _by_name(cells, said[open_], rest, str.casefold)
    # Among numbered models, a winner 2 in a battle without model 2 shows that it means a side.
    names = set(sides.names)
    is_number = np.array([cell in names and is_code(keyword(cell)) for cell in cells], bool)[said]
    strays = np.isnan(named[is_number & (sides.a != sides.b)])
    if strays.sum() > max(_MOST_STRAYS, _MOST_UNKNOWN * len(strays)):
        named[is_number] = np.nan
    return named


def _by_name(
    cells: list[str], said: IntArray, sides: Sides, fold: Callable[[str], str]
) -> FloatArray:
    """WIN or LOSS where the verdict is the name of exactly one side."""
    code = {fold(name): i for i, name in enumerate(sides.names)}
    model = np.array([code[fold(name)] for name in sides.names], dtype=np.intp)
    winner = np.array([code.get(fold(cell), -1) for cell in cells], dtype=np.intp)[said]
    is_a, is_b = winner == model[sides.a], winner == model[sides.b]
    return np.select([is_a & ~is_b, is_b & ~is_a], [WIN, LOSS], np.nan)


def _refuse_bare_codes(
    column: str, layout: Layout, unnamed: Counter[str], meaning: Mapping[str, float]
) -> None:
    """A guess could turn the leaderboard upside down. A stray number costs only its own row."""
    codes = [key for key in unnamed if is_code(key) and key not in meaning]
    undecided = sum(count for key, count in unnamed.items() if not key or meaning.get(key) == TIE)
    if 2 * sum(unnamed[key] for key in codes) > len(layout.table) - undecided:
        raise layout.roles.refusal(
            f"the {column} column holds {some(codes)}, which could mean either side. Say which "
            f"value means that {layout.a} won.",
            "--a-wins",
            "1" if "1" in codes else max(codes),
        )


def _refuse_unordered_sides(layout: Layout, unnamed: Counter[str]) -> None:
    """The order of two columns does not say which of them a verdict calls A."""
    if layout.pair or layout.roles.basis["a"] != "values":
        return
    own = words_for(layout.a, layout.b) | words_for(layout.b, layout.a)
    if words := [key for key in unnamed if key in (*FIRST, *SECOND) and key not in own]:
        raise layout.roles.refusal(
            f"nothing says which of {layout.a} and {layout.b} the verdict {words[0]!r} means.",
            *column_flags(a=layout.a, b=layout.b),
        )


def _refuse_unknown_words(column: str, layout: Layout, unknown: Mapping[str, int]) -> None:
    """Leaving out a whole class of verdicts could reverse the ranking."""
    recurring = {
        cell: count
        for cell, count in unknown.items()
        if count > _MOST_STRAYS and cell.casefold() not in BLANKS and not is_no_result(cell)
    }
    share = sum(recurring.values()) / len(layout.table)
    if share > _MOST_UNKNOWN:
        flags = [
            part for cell in list(recurring)[:6] for part in ("--means", f"{cell}={_guess(cell)}")
        ]
        raise layout.roles.refusal(
            f"{share:.0%} of its verdicts are not understood: {column} holds "
            f"{listed([repr(cell[:30]) for cell in recurring], 6)}. Say what they mean.",
            *flags,
        )


def _guess(cell: str) -> str:
    parts = set(keyword(cell).split("_"))
    if parts.isdisjoint(FIRST) != parts.isdisjoint(SECOND):
        return "b" if parts.isdisjoint(FIRST) else "a"
    if parts & TIES:
        return "tie"
    return OWN_RESULTS.get(cell.casefold(), "skip")


def why_unusable(table: Table, column: str, fault: str) -> Callable[[int], str]:
    """Gives the reason to skip a row, which quotes its cell in this column."""
    written = cache(table.text)  # Most logs have no such row.

    def why(row: int) -> str:
        cell = written(column)[row].as_py()
        return f"{column} is {cell[:60]!r}, which {fault}" if cell else f"{column} is empty"

    return why
