"""Which columns of a table hold the two sides and the verdict.

The two sides share one set of labels, and a winner is one of its own row's two.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pyarrow as pa

from arena.fitting.intervals import MIN_PROMPTS
from db.decoding.table import Table, with_columns
from db.errors import InputError
from db.readers.battles import reshaping
from db.readers.battles.sides import (
    CONTESTANTS,
    NOUNS,
    lacks_header,
    measured,
    pair_column,
    patterned_sides,
    twin_columns,
    with_sides,
    words_of,
)
from db.readers.battles.words import TIES, is_code, is_side_word, keyword
from db.readers.roles import Profile, Role, Roles, column_flags
from rl_core import vocabulary
from rl_core.curves.names import is_of_training, x_candidates
from rl_core.reading import Basis
from rl_core.spelling import column_key
from rl_core.vocabulary import is_no_result, word_set
from rl_core.wording import listed

_MODEL_SIDES = (("model_a", "model_b"),)
_GENERATORS = ("generator_1", "generator_2")
_IMPLIED = (
    *((f"winner{end}", f"loser{end}") for end in ("", "_name", "_model", "_id")),
    ("chosen_model", "rejected_model"),
)
SIDES = (
    *_MODEL_SIDES,
    ("left", "right"),
    *(
        (form.format(noun, a), form.format(noun, b))
        for noun in NOUNS
        for form in ("{}_{}", "{}{}", "{1}_{0}")
        for a, b in (("a", "b"), ("1", "2"), ("left", "right"))
    ),
    _GENERATORS,
    ("model_a_name", "model_b_name"),
    ("white", "black"),
    ("a", "b"),
)
_OPPONENTS = tuple((noun, "opponent") for noun in CONTESTANTS)
_WINNER = Role(
    "winner",
    (
        *("final_winner", "winner", "verdict", "preference", "vote", "outcome", "result"),
        *("winner_model", "chosen_model", "chosen_model_name", "choice", "judgment", "judgement"),
        *("winner_position", "winner_side", "winner_name", "winner_id", "winning_team"),
        "preferred",
    ),
)
#: Beside scores, these often hold something else, such as "2-1" or "after extra time".
_VAGUE_VERDICTS = ("outcome", "result")
_ABOUT_WINNING = word_set("win winner winning won victor chosen preferred better best")
#: A column with one of these words names a side of its row, and not the one that won.
_NOT_WINNING = word_set("toss loser lost losing rejected worse first start starter serve server")
_SCORES = ("score", "scores", "final score", "goals", "goal", "points", "pts", "runs", "sets")
_WINS = ("wins", "win", "won", "victories", "votes")
_TIE_COUNTS = ("ties", "draws", "tie", "draw")
#: The full-time goals in the files of football-data.co.uk.
_GOALS = (("fthg", "ftag"), ("hg", "ag"))
NO_HEADER = (
    "its first line looks like a record, so the header is missing. Add a first line that names "
    "the columns, such as model_a, model_b and winner."
)

_PROMPT = Role(
    "item",
    (
        *("question_id", "sample_index", "prompt_id", "prompt", "question", "instruction"),
        *vocabulary.ITEM_IDS,
        *vocabulary.PROMPTS,
        *(noun + ending for noun in vocabulary.ITEM_NOUNS for ending in ("", "s", "text", "name")),
    ),
    # Without an id, a task or a topic is a category, unless it has as many values as prompts do.
    lambda p: p.words.isdisjoint(vocabulary.OF_CATEGORIES) or len(p.words) > 1 or _is_many(p),
)
#: By what `Battles.roles` calls each.
_BESIDE = {
    "judge": Role("judge", ("judge", "judge_model", "worker", "voter", "annotator")),
    "category": Role("category", ("category",)),
    "time": Role("time", ("timestamp", "tstamp", "time", "date", "created_at")),
    "experiment": Role("experiment", ("experiment", "exp_name")),
}

VerdictStyle = Literal["winner", "twice", "one_hot", "scores", "implied", "preference", "tallies"]
Result = tuple[VerdictStyle, tuple[str, ...], Basis]


@dataclass(frozen=True, eq=False)
class Layout:
    """`roles.table` has a column for each side, whether or not the file does."""

    roles: Roles
    a: str
    b: str
    style: VerdictStyle
    verdict: tuple[str, ...]
    #: The column that the two sides were cut from, if they were.
    pair: str | None = None

    @property
    def table(self) -> Table:
        return self.roles.table


def holds_battles(table: Table) -> bool:
    """Columns named for two models are enough, so that a missing verdict gets its own error."""
    roles = Roles(table)
    if _first_pair(roles, (*_MODEL_SIDES, *_IMPLIED)):
        return True
    try:
        layout = find_layout(table)
    except InputError as error:
        return error.flags[:1] == ("--column",) and bool(_sides_by_values(roles))
    # Training logs and evaluations name an opponent too, and mark who won.
    if layout.roles.basis["a"] == "values" and not (layout.pair or _sides_by_values(roles)):
        return layout.style == "tallies" and not _shows_training(layout)
    if layout.roles.basis["a"] == "default" and layout.style == "winner":
        if layout.verdict[0] not in table.columns and _shows_training(layout):
            return False
        # Any table of contests has a winner. A file that is named for two models has more to show.
        has_ties = any(keyword(value) in TIES for value in layout.roles[layout.verdict[0]].seen)
        return bool(has_ties or reshaping.sides_in_name(table))
    first, second = layout.roles[layout.a], layout.roles[layout.b]
    if first.holds == "text" or (first.cells == second.cells).mean() > 0.5:
        return layout.roles.basis.get("winner") != "values"
    if layout.roles.basis["a"] == "default" and layout.style == "tallies":
        # A table of distances looks like a cross table, but is the same on both sides.
        wins, losses = (layout.table.numbers(name).values for name in layout.verdict[:2])
        return bool((wins != losses).any() and not (wins % 1).any())
    return True


def _shows_training(layout: Layout) -> bool:
    varied = layout.roles.free(lambda p: p.holds == "numbers" and len(p.seen) > 5)
    return any(is_of_training(p.name) or x_candidates([p.name]) for p in varied)


def find_layout(table: Table) -> Layout:
    """Raises `InputError` if the table does not show two sides and who won."""
    roles = Roles(table)
    roles.reserve_stated("battles")
    _check_stated(roles)
    implied = _implied(roles)
    if implied:
        roles.take("a", implied[0], "name")
        roles.take("b", implied[1], "name")
        tie = table.find("tie", "draw", "is_tie", "is_draw")
        return Layout(roles, implied[0], implied[1], "implied", (tie,) if tie else ())
    roles, (a, b), basis, pair = _with_sides(roles)
    roles.take("a", a, basis)
    roles.take("b", b, basis)
    result = _stated_result(roles, a, b) or _find_result(roles, a, b)
    if result is None and (split := reshaping.split_scores(roles)):
        roles, result = roles.on(split[0]), ("scores", tuple(split[1]), "values")
    if result is None:
        guess = next((p.name for p in roles.free(lambda p: 1 < len(p.seen) <= 5)), None)
        raise _missing(roles, "who won", column_flags(winner=guess) if guess else ())
    style, verdict, basis = result
    if style == "scores":
        roles.take("score_a", verdict[0], basis)
        roles.take("score_b", verdict[1], basis)
    else:
        roles.take("winner", verdict, basis)
    return Layout(roles, a, b, style, verdict, pair)


def other_roles(roles: Roles) -> dict[str, str]:
    """The columns of the prompt, the judge and the like, as `Battles.roles` calls them."""
    found = {name: roles.find(role, nested=False) for name, role in _BESIDE.items()}
    prompt = roles.find(_PROMPT)
    if prompt is None and not roles.is_stated("item"):
        recurring = roles.free(lambda p: p.holds in ("labels", "text") and _is_shared_prompt(p))
        prompt = roles.take("item", [p.name for p in recurring if len(recurring) == 1], "values")
    return {role: column for role, column in {"prompt": prompt, **found}.items() if column}


def _is_many(profile: Profile) -> bool:
    return profile.distinct >= MIN_PROMPTS


def _is_shared_prompt(profile: Profile) -> bool:
    """Many values, each of several battles. An answer's text recurs too, but has a twin column."""
    is_of_a_side = not profile.words.isdisjoint({"a", "b", "1", "2", "left", "right"})
    is_answer = not profile.words.isdisjoint(vocabulary.COMPLETIONS)
    if is_of_a_side or is_answer or len(profile.seen) < 10 or profile.filled < 0.9:
        return False
    return _is_many(profile) and profile.distinct <= len(profile.table) / 2


def in_usual_order(a: str, b: str) -> bool:
    """False if model_b is stated as the first side. The verdict "A" then still means model_a."""
    return (column_key(b), column_key(a)) not in SIDES


# The sides


def _check_stated(roles: Roles) -> None:
    for first, second in (("a", "b"), ("score_a", "score_b")):
        if roles.is_stated(first) != roles.is_stated(second):
            raise roles.refusal(f"the roles {first} and {second} go together. Name both sides.")
        if roles.is_stated(first) and roles.stated_for(first) == roles.stated_for(second):
            both = listed(roles.stated_for(first) or ["none"])
            raise roles.refusal(f"the two sides need different columns, but both are {both}.")
    if roles.is_stated("pair") and roles.is_stated("a"):
        raise roles.refusal("name one column for both sides or a column for each, not both.")
    if roles.is_stated("winner") and roles.is_stated("score_a"):
        raise roles.refusal("name the winner or the two scores, not both.")


def _stated_pair(roles: Roles, first: str, second: str) -> tuple[str, str] | None:
    ours, theirs = roles.stated_for(first), roles.stated_for(second)
    return (ours[0], theirs[0]) if ours and theirs else None


def _implied(roles: Roles) -> tuple[str, str] | None:
    """A column of winners and one of losers, unless there are other sides or another verdict."""
    if any(map(roles.is_stated, ("winner", "score_a", "pair"))):
        return None
    sides = _stated_pair(roles, "a", "b") or _first_pair(roles, SIDES)
    present = (_first_pair(roles, (pair,)) for pair in _IMPLIED)
    return next((pair for pair in present if pair and sides in (None, pair)), None)


def _with_sides(roles: Roles) -> tuple[Roles, tuple[str, str], Basis, str | None]:
    """The roles of a table that has a column for each side, those columns, and their source."""
    table = roles.table
    named = None if roles.is_stated("pair") else _first_pair(roles, SIDES) or patterned_sides(table)
    if named and _are_answers(roles[named[0]], roles[named[1]]):
        named = None
    stated = _stated_pair(roles, "a", "b")
    is_usual = named is not None and set(stated or named) == set(named)
    crossed = reshaping.from_cross_table(table)
    if not (is_usual or crossed or roles.is_stated("pair")) and lacks_header(table):
        raise roles.refusal(NO_HEADER)
    if sides := stated or named:
        return roles, sides, "name", None
    if pair := next(iter(roles.stated_for("pair")), None) or pair_column(table):
        roles.take("pair", pair, "values")
        split, a, b = with_sides(table, pair)
        return roles.on(split), (a, b), "values", pair
    if crossed:
        roles.doubt("it is a cross table, read as the wins of each row against each column.")
        return roles.on(crossed), ("row", "column"), "default", None
    if sides := _sides_by_values(roles) or _first_pair(roles, _OPPONENTS):
        return roles, sides, "values", None
    flagged = reshaping.from_win_flags(table)
    if flagged and _only_winners(roles.on(flagged)):
        roles = roles.on(flagged)
    if models := reshaping.sides_in_name(table) or _only_winners(roles):
        first, second = (pa.repeat(name, len(table)) for name in models)
        grown, (a, b) = with_columns(roles.table, model_1=first, model_2=second)
        roles.doubt(f"each row is read as {models[0]} first, against {models[1]} second.")
        return roles.on(grown), (a, b), "default", None
    raise _missing(roles, "the two sides", _flags_for_sides(roles))


def _are_answers(a: Profile, b: Profile) -> bool:
    """Sentences that hardly ever recur are what the sides wrote, and not their names."""
    texts = len(a.seen.keys() | b.seen.keys())
    return a.holds == b.holds == "text" and texts > max(4, 1.8 * len(a.sample))


def _flags_for_sides(roles: Roles) -> tuple[str, ...]:
    """A suggestion: two columns that share names, or else the only two that have any."""
    labels = roles.free(lambda p: p.holds == "labels" and not p.words & _ABOUT_WINNING)[:30]
    twins = [(roles[t.a], roles[t.b]) for t in twin_columns(roles.table.columns)]
    numbered = [(a, b) for a, b in twins if a.is_whole and (a.cells != b.cells).all()]
    for a, b in (*combinations(labels, 2), *numbered):
        if a.seen.keys() & b.seen.keys():
            return column_flags(a=a.name, b=b.name)
    recurring = [p.name for p in labels if len(p.seen) < max(3, len(p.sample))]
    return column_flags(a=recurring[0], b=recurring[1]) if len(recurring) == 2 else ()


def _only_winners(roles: Roles) -> tuple[str, str] | None:
    """The two names in a column of winners, if they are not colours, places or codes."""
    stated = roles.stated_for("winner")
    for name in stated or roles.spelled(("winner", "preferred", "preference"), nested=False):
        said = [
            v for v in roles[name].values if v and keyword(v) not in TIES and not is_no_result(v)
        ]
        is_side = any(
            is_code(keyword(v)) or is_side_word(v, "white", "black") or len(v) < 3 for v in said
        )
        has_twins = any(
            roles[twins.a].holds == "labels" for twins in twin_columns(roles.table.columns)
        )
        if len(said) == 2 and not (is_side or has_twins):
            return said[0], said[1]
    return None


def _sides_by_values(roles: Roles) -> tuple[str, str] | None:
    """Two columns that never agree, and either hold the winner's name or share their labels."""
    labels = [p for p in roles.profiles.values() if _may_be_side(p)][:30]
    found = []
    for a, b in combinations(labels, 2):
        if {a.name, b.name} & roles.taken:
            continue
        names = a.seen.keys() | b.seen.keys()
        others = (p for p in labels if p not in (a, b) and not names.isdisjoint(p.seen))
        is_voted_on = any(_names_a_side(p, a, b) for p in others)
        is_shared = 2 * len(a.seen.keys() & b.seen.keys()) >= max(len(a.seen), len(b.seen), 3)
        if (is_voted_on or is_shared) and (a.cells == b.cells).mean() < 0.02:
            found.append((not is_voted_on, a.name, b.name))
    best = [(a, b) for rank, a, b in found if rank == min(found)[0]]
    return best[0] if len(best) == 1 else None


def _may_be_side(profile: Profile) -> bool:
    if profile.holds != "labels" or profile.is_verdict:
        return False
    return len(profile.seen) <= max(4, 0.7 * len(profile.sample))


def _names_a_side(winner: Profile, a: Profile, b: Profile) -> bool:
    """Whether it nearly always holds one of its row's two sides, or else a tie."""
    said = np.char.lower(winner.cells)
    is_a, is_b = ((said == np.char.lower(side.cells)) & (said != "") for side in (a, b))
    named = (is_a | is_b).mean()
    no_winner = winner.share(lambda value: keyword(value) in TIES) * winner.filled
    # If it names each side, the rest may be words that the reader will ask about.
    enough = 0.6 if is_a.any() and is_b.any() else 0.8
    return bool(named > 0.25 and named + no_winner > enough * winner.filled)


# The result


def _stated_result(roles: Roles, a: str, b: str) -> Result | None:
    if scores := _stated_pair(roles, "score_a", "score_b"):
        return "scores", scores, "stated"
    winner = roles.stated_for("winner")[:1]
    graded = (
        roles.table.find("preference") if (a, b) == _first_pair(roles, (_GENERATORS,)) else None
    )
    is_explained = any(meaning == "a" for _, meaning in roles.stated.means)
    if (
        graded
        and roles[graded].holds == "numbers"
        and winner in ([], [graded])
        and not is_explained
    ):
        return "preference", (graded,), "format"
    return ("winner", (winner[0],), "stated") if winner else None


def _find_result(roles: Roles, a: str, b: str) -> Result | None:
    table = roles.table
    if twice := _first_pair(roles, (("g1_winner", "g2_winner"),)):
        return "twice", twice, "format"
    if one_hot := _first_pair(roles, (("winner_model_a", "winner_model_b"),)):
        tie = table.find("winner_tie")
        return "one_hot", (*one_hot, tie) if tie else one_hot, "format"
    named, fitting = roles.named(_WINNER), list(_verdicts_by_values(roles, a, b))
    # A name decides among the columns that hold verdicts. Bare codes show nothing either way.
    usable = [name for name in named if name in fitting or len(roles[name].seen) <= 3]
    winner = (usable or ([] if fitting else named))[:1]
    tallies, scores = _find_tallies(roles, a, b), measured(table, a, b, _SCORES)
    if words_of(a)[:1] == ("home",):
        scores = scores or _first_pair(roles, _GOALS)
    has_usual_sides = _first_pair(roles, SIDES) is not None
    is_vague = winner and column_key(winner[0]) in _VAGUE_VERDICTS and not roles.stated.means
    # A bare code could mean either side, and two scores cannot.
    is_coded = winner and roles[winner[0]].holds == "numbers" and not roles.stated.means
    if winner and not (scores and (is_coded or (is_vague and not has_usual_sides))):
        return "winner", (winner[0],), "name"
    # Beside the scores of one game, wins with no count of ties or games are a season's so far.
    if tallies and (not scores or table.find(*_TIE_COUNTS, "games") or has_usual_sides):
        return "tallies", tallies, "name"
    worded = [name for name in fitting if roles[name].words & _ABOUT_WINNING]
    if scores and not worded:
        return "scores", scores, "name"
    fitting = worded or fitting
    if any((roles[name].cells != roles[fitting[0]].cells).any() for name in fitting[1:]):
        raise roles.refusal(
            f"{listed(fitting)} could each say who won, and they disagree.",
            *column_flags(winner=fitting[0]),
        )
    return ("winner", (fitting[0],), "values") if fitting else None


def _verdicts_by_values(roles: Roles, a: str, b: str) -> Iterator[str]:
    for profile in roles.free(lambda p: p.holds in ("labels", "text")):
        if profile.words & _NOT_WINNING:
            continue
        is_worded = profile.share(lambda value: is_side_word(value, a, b)) > 0.8
        has_both = sum(keyword(value) not in TIES for value in profile.seen) > 1
        is_position = not profile.words.isdisjoint({"order", "position", "shown", "side"})
        if (is_worded and has_both and not is_position) or _names_a_side(
            profile, roles[a], roles[b]
        ):
            yield profile.name


def _find_tallies(roles: Roles, a: str, b: str) -> tuple[str, ...] | None:
    """Each side's wins, named for its column or for that column's last word, and the ties."""
    ends = tuple(column_key(name).rpartition("_")[2] for name in (a, b))
    forms = tuple(
        (form.format(first), form.format(second))
        for first, second in ((a, b), ends)
        for form in ("{}_wins", "wins_{}")
    )
    if column_key(b) == "opponent":
        forms += (("wins", "losses"),)
    wins, ties = _first_pair(roles, forms), roles.table.find(*_TIE_COUNTS)
    if wins is None or wins[0] == wins[1]:
        wins = measured(roles.table, a, b, _WINS)
    return (*wins, ties) if wins and ties else wins


def _first_pair(roles: Roles, pairs: tuple[tuple[str, str], ...]) -> tuple[str, str] | None:
    for pair in pairs:
        found = roles.spelled(pair, nested=False)
        if len(found) == 2:
            return found[0], found[1]
    return None


def _missing(roles: Roles, what: str, flags: tuple[str, ...]) -> InputError:
    return roles.lacking(f"rlboard cannot tell which columns give {what}.", flags)
