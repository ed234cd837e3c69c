"""Battles that are not a row each with two named sides, laid out as if they were."""

import re
from dataclasses import replace
from statistics import fmean

import numpy as np
import pyarrow as pa

from db.decoding.table import Table, with_columns
from db.readers.battles.sides import VERSUS, twin_columns
from db.readers.battles.words import OWN_RESULTS
from db.readers.dataset import file_label
from db.readers.roles import Profile, Roles
from rl_core.spelling import column_key
from rl_core.vocabulary import OF_RESULTS, SUMMING_UP, words
from rl_core.wording import listed

_NO_MEETING = re.compile(r"[x\-–—/\\*·.]*|0(\.0)?|nan|n/?a", re.IGNORECASE)
_ONE_GAME = {
    ("a", "b"): ("1", "0", "0"),
    ("b", "a"): ("0", "1", "0"),
    ("tie", "tie"): ("0", "0", "1"),
}
_OWN_WINS = re.compile(r"(.+?)[\s_-](?:wins?|won)", re.IGNORECASE)
_TWO_SCORES = re.compile(r'\[*\s*"?(-?\d+(?:\.\d+)?)"?\s*[-–:,]\s*"?(-?\d+(?:\.\d+)?)"?\s*\]*')
_FIGURE = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_LIST_OF_SCORES = re.compile(r"\[[-+.,e \d]+\]")


def from_cross_table(table: Table) -> Table | None:
    """A row for each pair, from a table of the wins of each row against each column."""
    if not 1 < len(table) <= 3 * len(table.columns) or table.is_numeric(table.columns[0]):
        return None
    labels = table.text(table.columns[0]).to_pylist()
    heads = {column_key(name): name for name in table.columns[1:]}
    rows = {label: row for row, label in enumerate(labels) if column_key(label) in heads}
    rows = {label: row for label, row in rows.items() if words(label)[:1] != ("total",)}
    # Totals or standings may follow it.
    if len(rows) < max(2, min(len(table), len(heads)) / 2) or max(rows.values()) > len(rows):
        return None
    against = {label: table.text(heads[column_key(label)]).to_pylist() for label in rows}
    if not all(_NO_MEETING.fullmatch(against[label][row]) for label, row in rows.items()):
        return None
    pairs = [(a, b) for a in rows for b in rows if rows[a] < rows[b]]
    tallies = [_tallies(against[b][rows[a]], against[a][rows[b]]) for a, b in pairs]
    cells = {
        "row": [a for a, _ in pairs],
        "column": [b for _, b in pairs],
        "row_wins": [wins for wins, _, _ in tallies],
        "column_wins": [losses for _, losses, _ in tallies],
    }
    if any(ties != "0" for _, _, ties in tallies):
        cells["ties"] = [ties for _, _, ties in tallies]
    lines = table.lines[[rows[a] for a, _ in pairs]]
    return replace(table, cells=pa.table(cells), lines=lines)


def _tallies(ours: str, theirs: str) -> tuple[str, str, str]:
    """The wins, losses and ties in a pair's two cells, which may tell of one game as W and L."""
    results = (OWN_RESULTS.get(ours.casefold(), ""), OWN_RESULTS.get(theirs.casefold(), ""))
    return _ONE_GAME.get(results, (ours or "0", theirs or "0", "0"))


def from_win_flags(table: Table) -> Table | None:
    """The table with a winner, where each row has one 1 among `fern_win`, `moss_win` and `tie`."""
    winners = {name: found[1] for name in table.columns if (found := _OWN_WINS.fullmatch(name))}
    if len(winners) != 2:
        return None
    if tie := table.find("tie", "ties", "draw", "draws"):
        winners[tie] = "tie"
    marked = np.array([table.flags(name).values for name in winners])
    if not (marked.sum(axis=0) == 1).all():
        return None
    winner = pa.array(winners.values(), pa.string()).take(marked.argmax(axis=0))
    return with_columns(table, winner=winner)[0]


def sides_in_name(table: Table) -> tuple[str, str] | None:
    """The models of `fern_vs_moss.csv` or of `review_fern_moss.jsonl`."""
    label = file_label(table.path)
    parts = VERSUS.split(label)
    if len(parts) != 2:
        parts = label.split("_")
        if len(parts) != 3 or not OF_RESULTS.intersection(words(parts[0])):
            return None
        parts = parts[1:]
    first, second = (_without_filler(part) for part in parts)
    return (first, second) if first and second and first != second else None


def _without_filler(part: str) -> str:
    pieces = re.split(r"(?<=_)", f"{part}_")
    kept = [piece for piece in pieces if not (words(piece) and set(words(piece)) <= OF_RESULTS)]
    return "".join(kept).strip("_")


def split_scores(roles: Roles) -> tuple[Table, list[str]] | None:
    """The table with a number for each side, where a cell holds `[6, 9]` or a side has a list."""
    named = [profile.name for profile in roles.free(lambda profile: "score" in profile.words)]
    if twins := next(twin_columns(named), None):
        if min(roles[name].share(_LIST_OF_SCORES.fullmatch) for name in (twins.a, twins.b)) < 0.9:
            return None
        means = {f"mean of {name}": _means(roles[name]) for name in (twins.a, twins.b)}
        return with_columns(roles.table, **means)
    named = [name for name in named if roles[name].share(_TWO_SCORES.fullmatch) > 0.9]
    if not named:
        return None
    own = roles[min(named, key=lambda name: roles[name].words.isdisjoint(SUMMING_UP))]
    if len(named) > 1:
        roles.doubt(f"{listed(named)} each hold both sides' scores, and only {own.name} counts.")
    pairs = [_TWO_SCORES.fullmatch(cell) for cell in own.values]
    sides = {
        f"{own.name} {side}": pa.array([p and p[side] for p in pairs], pa.string()).take(own.codes)
        for side in (1, 2)
    }
    return with_columns(roles.table, **sides)


def _means(lists: Profile) -> pa.Array:
    figures = (list(map(float, _FIGURE.findall(cell))) for cell in lists.values)
    return pa.array([fmean(own) if own else None for own in figures]).take(lists.codes)
