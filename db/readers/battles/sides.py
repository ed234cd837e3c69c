"""The two sides of a battle where their columns have no usual name: by pattern, or in one cell."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from db.decoding.table import Table, with_columns
from rl_core.spelling import column_key, tidied

WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
#: What takes part in a battle, as a column's name or a verdict calls it.
NOUNS = ("model", "system", "player", "agent", "team", "candidate", "policy")
CONTESTANTS = (
    *NOUNS,
    *("p", "ai", "bot", "engine", "fighter", "club", "side", "item", "option", "strategy"),
    *("algorithm", "method"),
)
_MARKS = {"a": "b", "1": "2", "left": "right", "home": "away", "white": "black", "red": "blue"}
_MARKS |= {"first": "second", "one": "two", "host": "guest"}
_NAMING = frozenset({*CONTESTANTS, "name", "id"})
_NOT_SIDES = frozenset({"answer", "response", "output", "completion", "text", "prompt", "label"})
_SAMPLE_ROWS, _LONGEST_NAME = 500, 200


@dataclass(frozen=True)
class Twins:
    """Two columns whose names differ in one mark, as `team1_score` and `team2_score` do."""

    a: str
    b: str
    #: The first column's mark, such as "1" or "home".
    mark: str
    #: The other words of the name.
    words: tuple[str, ...]

    @property
    def measure(self) -> str:
        """What the columns hold about each side, such as "score". Empty if they only name it."""
        return " ".join(word for word in self.words if word not in _NAMING)


def words_of(name: str) -> tuple[str, ...]:
    """`Bot1stMover` gives `bot, 1, mover`."""
    plain = re.sub(r"(?<=\d)(st|nd)(?![a-z])", " ", name)
    return tuple(word.casefold() for word in WORD.findall(plain))


def twin_columns(columns: Sequence[str]) -> Iterator[Twins]:
    by_words = {words_of(name): name for name in columns}
    for words, name in by_words.items():
        for at, word in enumerate(words):
            before, after = words[:at], words[at + 1 :]
            other = by_words.get((*before, _MARKS[word], *after)) if word in _MARKS else None
            # Three numbered players are no duel.
            if other and (word != "1" or (*before, "3", *after) not in by_words):
                yield Twins(name, other, word, (*before, *after))


def patterned_sides(table: Table) -> tuple[str, str] | None:
    """Twin columns that name contestants. Names are preferred to ids."""
    twins = (t for t in twin_columns(table.columns) if _NOT_SIDES.isdisjoint(t.words))
    for each in sorted(twins, key=lambda t: (bool(t.measure), "id" in t.words)):
        if table.is_numeric(each.a) or table.is_numeric(each.b):
            if not each.measure and "id" in each.words:
                return each.a, each.b
            continue
        a, b = (set(first_cells(table, name)) - {""} for name in (each.a, each.b))
        are_names = a and b and max(map(len, a | b)) <= _LONGEST_NAME
        if are_names and (not each.measure or len(a & b) > 2 or _are_voted_on(table, each, a | b)):
            return each.a, each.b
    return None


def _are_voted_on(table: Table, twins: Twins, names: set[str]) -> bool:
    """Whether a column called winner holds these columns' names, or the names in them."""
    winner = table.find("winner")
    cells = first_cells(table, winner) if winner else []
    return 2 * sum(cell in names or cell in (twins.a, twins.b) for cell in cells) > len(cells)


def measured(table: Table, a: str, b: str, measures: Sequence[str]) -> tuple[str, str] | None:
    """The columns of numbers that go with two sides, for the first of `measures` that has any."""
    twins = list(twin_columns(table.columns))
    sides = next((t for t in twins if {t.a, t.b} == {a, b}), None)
    if sides is None:
        return None
    # Beside version1 and version2, the wins may be version1_wins or v1_wins.
    naming = {*sides.words, *(word[0] for word in sides.words)}
    for measure in measures:
        for each in twins:
            own = " ".join(word for word in each.measure.split() if word not in naming)
            if (each.mark, own) == (sides.mark, measure) and table.is_numeric(each.a):
                return (each.a, each.b) if sides.a == a else (each.b, each.a)
    return None


def first_cells(table: Table, column: str) -> list[str]:
    return list(table.head(_SAMPLE_ROWS).text(column).to_pylist())


def lacks_header(table: Table) -> bool:
    """Whether two or more columns are named with what those same columns hold.

    A verdict that quotes the name of a side's column is no sign, since nothing quotes its own.
    """
    if table.meta.get("syntax") == "frame":
        return False
    texts = (name for name in table.columns[:20] if not table.is_numeric(name))
    cells = {name: set(first_cells(table, name)) for name in texts}
    while unheld := cells.keys() - set[str]().union(*cells.values()):
        cells = {name: own for name, own in cells.items() if name not in unheld}
    return len(cells) >= 2


# Both sides in one column.

VERSUS = re.compile(r"[\s_-]+(?:vs\.?|versus)[\s_-]+|\s+v\.?\s+", re.IGNORECASE)
_BETWEEN = (VERSUS, *map(re.compile, (r"\s+[-–/]\s+", r"\s*[|,;]\s*", "__", "_")))
_PAIR_NAMES = re.compile(r"(model_?)?(pair(ing)?|match_?up|match|models|comparison|fixture)")


def pair_column(table: Table) -> str | None:
    """With any mark but "vs", some name must stand on both sides: `pair_1` is only a label."""
    for name in table.columns:
        if _PAIR_NAMES.fullmatch(column_key(name)):
            cells = sorted(set(first_cells(table, name)) - {""})
            sides = [found for found in split_pairs(cells) if found]
            are_plain = all(VERSUS.search(cell) or cell.startswith("[") for cell in cells)
            meet = {a for a, _ in sides} & {b for _, b in sides}
            if 2 * len(sides) > len(cells) and (are_plain or meet):
                return name
    return None


def with_sides(table: Table, pair: str) -> tuple[Table, str, str]:
    """The table with a column for each side, and their names. They are empty where in doubt."""
    codes, cells = table.codes(pair)
    sides = [found or ("", "") for found in split_pairs(cells)]
    first, second = (pa.array([own[at] for own in sides], pa.string()).take(codes) for at in (0, 1))
    grown, (a, b) = with_columns(table, side_a=first, side_b=second)
    return grown, a, b


def split_pairs(cells: Sequence[str]) -> list[tuple[str, str] | None]:
    """`gpt_4_llama_2` is cut where the file's other cells show that a name ends, or not at all."""
    cuts = [_cuts(cell) for cell in cells]
    known = {name for ways in cuts if len(ways) == 1 for name in ways[0]}
    known |= {a for ways in cuts for a, _ in ways} & {b for ways in cuts for _, b in ways}
    found: list[tuple[str, str] | None] = []
    for ways in cuts:
        support = [(a in known) + (b in known) for a, b in ways]
        best = [way for way, count in zip(ways, support, strict=True) if count == max(support)]
        found.append(best[0] if len(best) == 1 else None)
    return found


def _cuts(cell: str) -> list[tuple[str, str]]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            names = json.loads(cell)
            is_pair = len(names) == 2 and all(isinstance(name, str) for name in names)
            return [(tidied(names[0]), tidied(names[1]))] if is_pair else []
    for between in _BETWEEN if len(cell) <= 4 * _LONGEST_NAME else ():
        ways = [(cell[: m.start()], cell[m.end() :]) for m in between.finditer(cell)]
        if ways := [(a, b) for a, b in ways if a and b]:
            return ways
    return []
