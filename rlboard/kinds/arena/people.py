"""Model judges against people: what is said of them, and the sheet for more votes by people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from arena.errors import RankingError
from arena.people.ballots import Ballot, Pool, Turnout, draw_ballots
from arena.people.matchups import Matchups
from arena.people.settling import Outlook
from arena.people.validation import (
    LEAST_SHARED,
    Bounds,
    CorrectedRating,
    CorrectedWinRate,
    TopPair,
    Validation,
    people_are_clear,
)
from db.readers.battles.blind_sheet import Hidden, key_of
from plots.arena_views import DRAWN_ROWS, corrected_ratings
from rl_core.wording import count_text, counted
from rlboard.kinds.arena.answers import prompts_of
from rlboard.render.section import Block, Chart, Section, Table, Text

#: The rows of a sheet when no number of votes is called for.
USUAL_ROWS = 100
_SHOWN_DIFFERENCES = 5
_FILLING_IN = (
    "Raters write left, right or tie under winner, and their name under rater. Keep the key "
    "column: it says whose answer is where."
)
_WAYS = ("The judge alone", "People alone", "Corrected")


def validation_section(found: Validation, with_differences: bool = True) -> Section:
    blocks: list[Block] = []
    if found.top_pair:
        blocks.append(Text(describe_top_pair(found.top_pair)))
    if found.ratings:
        caption = (
            "The corrected figures estimate what people would say of all the battles, with 95% "
            "intervals. They hold if the battles that people judged are a random sample of each "
            "pair's. Style control and anchors are not applied here."
        )
        if len(found.ratings) > DRAWN_ROWS:
            caption += f" The top {DRAWN_ROWS} are drawn."
        rows = tuple((r.name, *_three_ways(r, ".0f")) for r in found.ratings)
        blocks += [
            Chart.of(
                "Corrected ratings", corrected_ratings, found, caption=caption, instead=caption
            ),
            Table(("Rating", *_WAYS), rows),
        ]
    if found.win_rates:
        rows = tuple((f"{r.a} beats {r.b}", *_three_ways(r, ".1%")) for r in found.win_rates)
        blocks.append(Table(("Win rate", *_WAYS), rows))
    if found.agreement is not None:
        blocks += [Text("Agreement", "heading"), _agreement(found), *_confusion(found)]
    if with_differences and found.differences:
        first = found.differences[:_SHOWN_DIFFERENCES]
        rows = tuple((d.prompt[:60], f"{d.a} and {d.b}", d.judge, d.people) for d in first)
        blocks += [
            Text(f"They differ on {counted(found.differing, 'battle')}, most of all on these:"),
            Table(("Prompt", "Models", "The judge chose", "People chose"), rows, 4),
        ]
    return Section(f"{found.judge} against people", _headline(found), tuple(blocks))


def _headline(found: Validation) -> str:
    if found.agreement is None:
        opening = (
            f"{found.judge} and people judged {counted(found.battles, 'battle')} in common, and "
            f"{LEAST_SHARED} are needed to compare them. Battles are matched by their two models "
            "and a column such as question_id."
        )
    else:
        own = found.people_agreement
        opening = f"{found.judge} agrees with people {found.agreement:.0%} of the time"
        opening += "." if own is None else f", and people with each other {own:.0%}."
    if found.leader and not found.people_leader:
        return f"{opening} It has {found.leader} ahead, and people have no model ahead."
    if found.people_leader and not found.leader:
        return f"{opening} It has no model ahead, and people have {found.people_leader}."
    if found.same_leader is None:
        return opening
    if found.same_leader:
        return f"{opening} Both have {found.leader} ahead."
    said = f"{opening} It has {found.leader} ahead, but people have {found.people_leader}."
    if found.top_pair and not people_are_clear(found):
        said += " That could still be chance."
    return said


def describe_top_pair(top: TopPair) -> str:
    gap = top.gap
    lead = (
        f"Corrected by people's votes, {top.ahead} is {gap.value:.0f} points ahead of {top.behind} "
        f"(95% interval {gap.low:.0f} to {gap.high:.0f})."
    )
    if top.more_votes == 0:
        return f"{lead} That settles the pair, so no more votes are needed."
    if gap.low > 0:
        lead += " The lead is still too narrow to call final."
    if top.more_votes is None:
        return f"{lead} They are too close for even 100,000 more votes to settle."
    return (
        f"{lead} If the gap is as it looks, about {counted(top.more_votes, 'more vote')} by "
        "people, each on a new battle between the two, would have an 80% chance of settling it."
    )


def _three_ways(found: CorrectedRating | CorrectedWinRate, form: str) -> list[str]:
    ways = (found.judge, found.people, found.corrected)
    return [_figure(way.value, (way.low, way.high), form) if way else "—" for way in ways]


def _figure(value: float | None, bounds: Bounds | None, form: str) -> str:
    if value is None or bounds is None:
        return "—"
    return f"{value:{form}} ({bounds[0]:{form}} to {bounds[1]:{form}})"


def _agreement(found: Validation) -> Table:
    own = (
        f"{found.judge} and a person",
        _figure(found.agreement, found.agreement_interval, ".1%"),
        _figure(found.kappa, found.kappa_interval, ".2f"),
    )
    people = (
        "Two people",
        _figure(found.people_agreement, found.people_agreement_interval, ".1%"),
        _figure(found.people_kappa, found.people_kappa_interval, ".2f"),
    )
    return Table(("On the same battle", "Same verdict", "Kappa"), (own, people))


def _confusion(found: Validation) -> list[Block]:
    sides = ("the higher-rated", "a tie", "the lower-rated")
    if len(found.win_rates) == 1 and len(found.ratings) == 2:
        sides = (found.win_rates[0].a, "a tie", found.win_rates[0].b)
    rows = tuple(
        (side, *map(count_text, counts))
        for side, counts in zip(sides, found.confusion, strict=True)
    )
    caption = (
        "Kappa is 0 for agreement by chance and 1 for perfect agreement. Both tables count every "
        f"pair of the judge's vote and one person's, on {counted(found.battles, 'battle')}."
    )
    headers = ("The judge chose", *(f"A person chose {side}" for side in sides))
    return [Table(headers, rows), Text(caption, "caption")]


@dataclass(frozen=True)
class Sheet:
    """Battles for people to judge: the sheet's `columns` and `rows`, and `notes` on its use."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=list(self.columns))


def blind_sheet(found: Matchups, results: Sequence[Validation], seed: int = 0) -> Sheet:
    """A random sample of the top pair's battles that the first judge saw and no person has."""
    result = next((each for each in results if each.top_pair), results[0])
    top = result.top_pair
    names = (top.ahead, top.behind) if top else found.models[:2]
    upper, lower = sorted(map(found.models.index, names))
    judged, voted = (
        found.votes(v).any(axis=1) for v in (found.by_judge(result.judge), found.by_people)
    )
    open_ = np.flatnonzero((found.upper == upper) & (found.lower == lower) & judged & ~voted)
    if not len(open_):
        raise RankingError(
            f"{result.judge} judged no battle between {names[0]} and {names[1]} that names a "
            "prompt and that people have not judged. Run more battles between the two first."
        )
    wanted, rng = (top and top.more_votes) or USUAL_ROWS, np.random.default_rng(seed)
    rows = found.first_rows(rng.permutation(open_)[:wanted], result.judge)
    ballots = []
    for prompt in prompts_of(found.battles, rows):
        left, right = prompt.answers
        if rng.random() >= 0.5:
            left, right = right, left
        ballots.append((Ballot(prompt, left, right), rng.bytes(8)))
    has_answers = any(any(ballot.prompt.answers.values()) for ballot, _ in ballots)
    notes = [
        f"The sheet holds {counted(len(rows), 'battle')} between the top two, drawn at random and "
        f"in random order. {_FILLING_IN}"
    ]
    if top and top.more_votes and len(rows) < wanted:
        notes.append(f"That is all there are. For {wanted:,} votes, run more battles of this pair.")
    if not has_answers:
        notes.append(
            "The log holds no answers, so the sheet is not blind yet. Paste in the answers, then "
            "delete the columns left_model and right_model."
        )
    return _sheet(ballots, has_answers, notes)


def sheet_of_pool(pool: Pool, outlook: Outlook, turnout: Turnout, seed: int) -> Sheet:
    """The battles that the voting page would show next. It needs no model judge."""
    rng = np.random.default_rng(seed)
    ballots = [(b, rng.bytes(8)) for b in draw_ballots(pool, outlook, turnout, USUAL_ROWS, rng)]
    note = f"The sheet holds {counted(len(ballots), 'battle')}, with shuffled sides. {_FILLING_IN}"
    return _sheet(ballots, True, [note])


def _sheet(
    ballots: Sequence[tuple[Ballot, bytes]], has_answers: bool, notes: Sequence[str]
) -> Sheet:
    """The sheet for some ballots. Each ballot comes with the salt for its key."""
    records = []
    for ballot, salt in ballots:
        prompt, left, right = ballot.prompt, ballot.left, ballot.right
        records.append(
            {
                "prompt": prompt.text or prompt.id,
                "turn": prompt.turn,
                "left_model": left,
                "right_model": right,
                "left_answer": prompt.answers[left],
                "right_answer": prompt.answers[right],
                "winner": "",
                "rater": "",
                "key": key_of(Hidden(left, right, prompt.id, prompt.turn, prompt.category), salt),
            }
        )
    left_out = {"left_model", "right_model"} if has_answers else set()
    if not any(record["turn"] for record in records):
        left_out.add("turn")
    columns = tuple(name for name in records[0] if name not in left_out)
    return Sheet(columns, tuple(tuple(r[name] for name in columns) for r in records), tuple(notes))
