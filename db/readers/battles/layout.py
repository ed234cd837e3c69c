"""Which columns of a table hold the sides and the verdict."""

from dataclasses import dataclass
from typing import Literal

from db.decoding.table import Table
from db.errors import InputError
from rl_core.columns import column_key

_NOUNS = ("model", "system", "player", "agent", "team", "candidate", "policy")
_MODEL_SIDES = (("model_a", "model_b"), ("modela", "modelb"))
_GENERATORS = ("generator_1", "generator_2")
_NAMED_SIDES = (_GENERATORS, ("model_a_name", "model_b_name"), ("white", "black"))
_IMPLIED = (
    *((f"winner{end}", f"loser{end}") for end in ("", "_name", "_model", "_id")),
    ("chosen_model", "rejected_model"),
)
SIDES = (
    *_MODEL_SIDES,
    ("left", "right"),
    *(
        (form.format(noun, a), form.format(noun, b))
        for noun in _NOUNS
        for form in ("{}_{}", "{}{}", "{1}_{0}")
        for a, b in (("a", "b"), ("1", "2"), ("left", "right"))
    ),
    *_NAMED_SIDES,
    ("a", "b"),
)
_VERDICTS = (
    *("final_winner", "winner", "verdict", "preference", "vote", "outcome", "result"),
    *("winner_model", "chosen_model", "chosen_model_name", "choice", "judgment", "judgement"),
)
_ROLES = {
    "prompt": ("question_id", "sample_index", "prompt_id", "prompt", "question", "instruction"),
    "judge": ("judge", "judge_model", "worker", "voter", "annotator"),
    "category": ("category",),
    "time": ("timestamp", "tstamp", "time", "date", "created_at"),
    "experiment": ("experiment", "exp_name"),
}

Style = Literal["winner", "twice", "one_hot", "scores", "implied", "preference", "tallies"]


@dataclass(frozen=True)
class Columns:
    """What the user said about a table. `a_wins`, `b_wins` and `tie` are values of the winner."""

    a: str | None = None
    b: str | None = None
    winner: str | None = None
    scores: tuple[str, str] | None = None
    a_wins: str | None = None
    b_wins: str | None = None
    tie: str | None = None

    def __post_init__(self) -> None:
        if (self.a is None) != (self.b is None):
            raise InputError("Name both sides: --a and --b go together.")
        if self.winner and self.scores:
            raise InputError("Give --winner or --scores, not both.")
        if self.a_wins is None and self.b_wins is not None:
            raise InputError("--b-wins needs --a-wins as well.")
        values = [v.strip().casefold() for v in (self.a_wins, self.b_wins, self.tie) if v]
        if len(set(values)) < len(values):
            raise InputError("--a-wins, --b-wins and --tie must be different values.")


@dataclass(frozen=True)
class Layout:
    a: str
    b: str
    style: Style
    verdict: tuple[str, ...]


def holds_battles(table: Table) -> bool:
    """Columns named for two models are enough, so that a missing verdict gets its own error."""
    if _first_pair(table, (*_MODEL_SIDES, *_IMPLIED)):
        return True
    sides = _first_pair(table, SIDES)
    return bool(sides and (_find_verdict(table) or _find_tallies(table, *sides)))


def find_layout(table: Table, chosen: Columns) -> Layout:
    sides = _first_pair(table, SIDES)
    if chosen.a is not None and chosen.b is not None:
        sides = _two_columns(table, chosen.a, chosen.b)
    present = list(filter(None, (_first_pair(table, (pair,)) for pair in _IMPLIED)))
    implied = next((pair for pair in present if sides in (None, pair)), None)
    if implied and not (chosen.winner or chosen.scores):
        tie = table.find("tie", "draw", "is_tie", "is_draw")
        return Layout(*implied, "implied", (tie,) if tie else ())
    if sides is None:
        raise _missing(table, "the two sides", "--a and --b")
    if chosen.scores:
        return Layout(*sides, "scores", _two_columns(table, *chosen.scores))
    graded = table.find("preference") if sides == _first_pair(table, (_GENERATORS,)) else None
    if (
        graded
        and table.is_numeric(graded)
        and not chosen.a_wins
        and table.find(chosen.winner or graded) == graded
    ):
        return Layout(*sides, "preference", (graded,))
    if chosen.winner:
        return Layout(*sides, "winner", (table.require(chosen.winner),))
    if verdict := _find_verdict(table):
        return Layout(*sides, *verdict)
    if tallies := _find_tallies(table, *sides):
        return Layout(*sides, "tallies", tallies)
    raise _missing(table, "who won", "--winner COLUMN or --scores COLUMN_A:COLUMN_B")


def find_roles(table: Table) -> dict[str, str]:
    return {role: column for role, names in _ROLES.items() if (column := table.find(*names))}


def in_usual_order(a: str, b: str) -> bool:
    """False for `--a model_b --b model_a`, where the verdict "A" still means model_a."""
    return (column_key(b), column_key(a)) not in SIDES


def _find_verdict(table: Table) -> tuple[Style, tuple[str, ...]] | None:
    if twice := _first_pair(table, (("g1_winner", "g2_winner"),)):
        return "twice", twice
    if one_hot := _first_pair(table, (("winner_model_a", "winner_model_b"),)):
        tie = table.find("winner_tie")
        return "one_hot", (*one_hot, tie) if tie else one_hot
    winner = table.find(*_VERDICTS)
    return ("winner", (winner,)) if winner else None


def _find_tallies(table: Table, a: str, b: str) -> tuple[str, ...] | None:
    """Each side's wins, named for its column or for that column's last word, and the ties."""
    ends = tuple(column_key(name).rpartition("_")[2] for name in (a, b))
    forms = tuple(
        (form.format(first), form.format(second))
        for first, second in ((a, b), ends)
        for form in ("{}_wins", "wins_{}")
    )
    wins, ties = _first_pair(table, forms), table.find("ties", "draws", "tie", "draw")
    if wins is None or wins[0] == wins[1]:
        return None
    return (*wins, ties) if ties else wins


def _first_pair(table: Table, pairs: tuple[tuple[str, str], ...]) -> tuple[str, str] | None:
    for first, second in pairs:
        if (a := table.find(first)) and (b := table.find(second)):
            return a, b
    return None


def _two_columns(table: Table, first: str, second: str) -> tuple[str, str]:
    a, b = table.require(first), table.require(second)
    if a == b:
        raise InputError(f"{table.path}: the two sides need different columns, but both are {a}.")
    return a, b


def _missing(table: Table, what: str, flags: str) -> InputError:
    columns = ", ".join(table.columns[:40])
    return InputError(
        f"{table.path}: no column is known to give {what}. "
        f"Use {flags} with rlboard rank. Its columns are: {columns}."
    )
