"""Each row's outcome for side a, in each of the ways that logs write it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from arena.battles.compact import Compact
from arena.battles.log import LOSS, TIE, WIN
from db.decoding.cells import BLANKS
from db.decoding.numerals import parse_number
from db.decoding.table import Table
from db.errors import InputError
from db.readers.battles.layout import Columns, Layout, in_usual_order
from db.readers.battles.sides import CONTESTANTS
from rl_core.spelling import column_key
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import listed

_TIES = (
    *("tie", "tied", "draw", "equal", "same", "=", "a=b", "b=a", "both", "neither"),
    *("both_bad", "bothbad", "both_good", "tie_bothbad", "tie_both_bad", "bothbad_vote", "tievote"),
    *("tie_inconsistent", "both_are_bad", "both_are_good", "both_equal", "1/2_1/2", "½_½"),
)
_NOUNS = ("", "model", "model_", "response_", "answer_", "assistant_", "side_")
_A_AHEAD, _B_AHEAD = ("a>b", "a>>b", "b<a", "b<<a"), ("b>a", "b>>a", "a<b", "a<<b")
#: Only beside white and black: elsewhere, 1-0 is one score among many.
_CHESS = {"white": "1_0", "black": "0_1"}
_FIRST = (*(noun + "a" for noun in _NOUNS), "left", "leftvote", "first", *_A_AHEAD)
_SECOND = (*(noun + "b" for noun in _NOUNS), "right", "rightvote", "second", *_B_AHEAD)
#: The words for a place on the screen.
PLACES = frozenset({"left", "leftvote", "first", "right", "rightvote", "second"})
_TRUTH = ("true", "false", "yes", "no")


def keyword(cell: str) -> str:
    """One spelling for `Model A`, `[[A]]` and `A wins`, and for `1`, `1.0` and `1,0`."""
    if (number := parse_number(cell.replace(",", "."))) is not None:
        return f"{number + 0:.15g}"
    if cell.casefold() == "[[c]]":  # MT-Bench's prompt asks for it. A bare C could be anything.
        return "tie"
    key = column_key(re.sub(r"[\[\]()]", " ", cell))
    return re.sub(r"_(wins?|won|(is_)?better)$|_(?=[<>=])|(?<=[<>=])_", "", key)


def meanings(layout: Layout, chosen: Columns, unnamed: Mapping[str, int]) -> dict[str, float]:
    """Keywords as outcomes. `unnamed` counts the verdicts, as keywords, that name neither side."""
    known = dict.fromkeys((*_TIES, *map(keyword, chosen.ties)), TIE)
    if chosen.a_wins is None:
        return _side_words(layout, unnamed) | known
    known = {"0.5": TIE, **known, keyword(chosen.a_wins): WIN}
    if chosen.b_wins is not None:
        return known | {keyword(chosen.b_wins): LOSS}
    others = [key for key in unnamed if key not in known and key not in BLANKS]
    if is_code(keyword(chosen.a_wins)):
        others = [key for key in others if is_code(key)]
    if len(others) > 1:
        raise InputError(
            f"besides {chosen.a_wins}, the {layout.verdict[0]} column holds {some(others)}. Say "
            f"which means that {layout.b} won with --b-wins, and which is a tie with --tie."
        )
    return known | dict.fromkeys(others, LOSS)


def is_code(key: str) -> bool:
    return key in _TRUTH or (key != "nan" and parse_number(key) is not None)


def some(keys: list[str]) -> str:
    return listed([key[:30] for key in sorted(keys)], 6)


def _side_words(layout: Layout, unnamed: Mapping[str, int]) -> dict[str, float]:
    first = WIN if in_usual_order(layout.a, layout.b) else LOSS
    words = dict.fromkeys(_FIRST, first) | dict.fromkeys(_SECOND, 1 - first)
    a, b = keyword(layout.a), keyword(layout.b)
    # Beside model_1 and model_2, the verdicts 1 and 2 are plain; with a 0 among them they are not.
    numbered = {key for key in unnamed if is_code(key)} == {"1", "2"}
    for own, other, outcome in ((a, b, WIN), (b, a, LOSS)):
        for word in _words(own) - _words(other):
            if numbered or not is_code(word):
                words[word] = outcome
            words |= {noun + gap + word: outcome for noun in CONTESTANTS for gap in ("", "_")}
            if word in _CHESS:
                words[_CHESS[word]] = outcome
            if word in ("home", "away"):
                words |= {word[0]: outcome, "d": TIE}
    return words | {a: WIN, b: LOSS}


def _words(column: str) -> set[str]:
    return set(re.findall(r"\d+|[^\W\d_]+", column))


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


def read_verdicts(table: Table, layout: Layout, sides: Sides, chosen: Columns) -> Verdicts:
    if layout.style == "scores":
        return _scores(table, *layout.verdict)
    if layout.style == "preference":
        return _preference(table, *layout.verdict)
    if layout.style == "one_hot":
        return _one_hot(table, layout)
    if layout.style == "implied":
        return _implied(table, layout)
    calls = [_winner(table, column, layout, sides, chosen) for column in layout.verdict]
    return calls[0] if len(calls) == 1 else _agreed(*calls)


def _scores(table: Table, column_a: str, column_b: str) -> Verdicts:
    a, b = table.numbers(column_a).values, table.numbers(column_b).values
    outcome = np.select([a > b, a < b, a == b], [WIN, LOSS, TIE], np.nan)
    written_a, written_b = table.text(column_a), table.text(column_b)

    def why(row: int) -> str:
        column, cells = (column_a, written_a) if np.isnan(a[row]) else (column_b, written_b)
        return unusable(column, cells[row].as_py(), "is not a number")

    return Verdicts(outcome, why)


def _preference(table: Table, column: str) -> Verdicts:
    """AlpacaEval's scale runs from 1 for the first side to 2. A draw is 1.5, and was once 0."""
    said, written = table.numbers(column).values, table.text(column)
    cases = [(said >= 1) & (said < 1.5), (said > 1.5) & (said <= 2), (said == 1.5) | (said == 0)]
    outcome = np.select(cases, [WIN, LOSS, TIE], np.nan)
    note = (
        f"each {column} counts as a whole win for the side that it leans to, "
        "so win rates differ from AlpacaEval's weighted ones."
    )
    return Verdicts(
        outcome,
        lambda row: unusable(column, written[row].as_py(), "is not from 1 to 2"),
        (note,) if ((cases[0] | cases[1]) & (said != said.round())).any() else (),
    )


def _one_hot(table: Table, layout: Layout) -> Verdicts:
    flags = [table.flags(column) for column in layout.verdict]
    marked = np.array([flag.values == 1 for flag in flags])
    usable = marked.sum(axis=0) == 1
    usable &= ~np.isin(table.lines, [problem.line for f in flags for problem in f.problems])
    # These columns are named for model_a and model_b, whichever way round the user put those.
    first = LOSS if keyword(layout.a) == "model_b" else WIN
    outcome = np.array([first, 1 - first, TIE])[marked.argmax(axis=0)]
    reason = f"{', '.join(layout.verdict)} do not hold exactly one 1"
    return Verdicts(np.where(usable, outcome, np.nan), lambda _: reason)


def _implied(table: Table, layout: Layout) -> Verdicts:
    outcome = np.full(len(table), WIN)
    for column in layout.verdict:
        tied = table.flags(column)
        outcome[tied.values == 1] = TIE
        outcome[np.isin(table.lines, [problem.line for problem in tied.problems])] = np.nan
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


def _winner(table: Table, column: str, layout: Layout, sides: Sides, chosen: Columns) -> Verdicts:
    codes, cells = table.codes(column)
    said = codes.astype(np.intp)
    keys = [keyword(cell) for cell in cells]
    named = None if chosen.b_wins is not None else _named(cells, keys, said, sides)
    counts = np.bincount(said if named is None else said[np.isnan(named)], minlength=len(keys))
    unnamed: Counter[str] = Counter()
    for key, count in zip(keys, counts.tolist(), strict=True):
        if count:
            unnamed[key] += count
    try:
        meaning = meanings(layout, chosen, unnamed)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None
    if chosen.a_wins is not None and keyword(chosen.a_wins) not in keys:
        raise InputError(f"{table.path}: {column} is never {chosen.a_wins}. It holds {some(keys)}.")
    if chosen.a_wins is None:
        _refuse_bare_codes(table, column, layout, unnamed, meaning)
    worded = np.array([meaning.get(key, np.nan) for key in keys], np.float32)

    def why(row: int) -> str:
        return unusable(column, cells[codes[row]], "names neither side nor a tie")

    as_side = np.flatnonzero((counts > 0) & ~np.isnan(worded) & (worded != TIE))
    both = sorted({cells[code] for code in as_side} & set(sides.names))
    notes = tuple(
        f"{name!r} is both a model and a word for a side. It was read as the model "
        "where that model fought, and as the side elsewhere."
        for name in (both if chosen.b_wins is None else ())
    )
    outcome: Compact = worded.take(said)
    by_place = np.array([key in PLACES for key in keys], dtype=bool).take(said)
    if named is None:
        return Verdicts(outcome, why, notes, by_place=by_place)
    by_name = ~np.isnan(named)
    np.copyto(outcome, named, where=by_name)
    return Verdicts(outcome, why, notes, by_name, by_place & ~by_name)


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
    table: Table, column: str, layout: Layout, unnamed: Counter[str], meaning: dict[str, float]
) -> None:
    """A guess could turn the leaderboard upside down. A stray number costs only its own row."""
    codes = [key for key in unnamed if is_code(key) and key not in meaning]
    undecided = sum(count for key, count in unnamed.items() if not key or meaning.get(key) == TIE)
    if 2 * sum(unnamed[key] for key in codes) > len(table) - undecided:
        example = "1" if "1" in codes else max(codes)
        raise InputError(
            f"{table.path}: the {column} column holds {some(codes)}, which could mean either "
            f"side. Say which value means that {layout.a} won, for example --a-wins {example}."
        )


def unusable(column: str, cell: str, fault: str) -> str:
    return f"{column} is {cell[:60]!r}, which {fault}" if cell else f"{column} is empty"
