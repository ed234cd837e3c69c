"""People's votes on a pool of answers: who has voted on what, and what that settles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.battles.log import Battles, concat
from arena.people.ballots import Matchup, Pool, Turnout
from arena.people.panel import FROM_PAGE, are_people, judges_of, rater_of
from arena.people.settling import Outlook, assess
from db.readers.battles.blind_sheet import votes_in


@dataclass(frozen=True, eq=False)
class Count:
    """Raters' names are in lower case."""

    votes: Battles
    turnout: Turnout
    outlook: Outlook
    by_rater: dict[str, list[Matchup]]
    #: The battle on which each rater last voted on the voting page, and the model on its left.
    last_on_page: dict[str, tuple[Matchup, str]]


def tally(logs: Sequence[Battles], pool: Pool, people: Sequence[str]) -> Count:
    parts = [part for part in (_by_people(log, pool, people) for log in logs) if len(part)]
    turnout = Turnout()
    by_rater: dict[str, list[Matchup]] = {}
    last: dict[str, tuple[Matchup, str]] = {}
    for part in parts:
        judges = part.column(part.roles["judge"])
        for judge, left, (matchup, _) in zip(judges, part.a, votes_in(part), strict=True):
            rater = rater_of(judge).casefold()
            turnout.add(matchup, rater)
            by_rater.setdefault(rater, []).append(matchup)
            if judge.endswith(FROM_PAGE):
                last[rater] = (matchup, part.models[left])
    votes = concat(parts) if parts else Battles.empty()
    return Count(votes, turnout, assess(pool.models, votes), by_rater, last)


def _by_people(battles: Battles, pool: Pool, people: Sequence[str]) -> Battles:
    keep = np.zeros(len(battles), dtype=bool)
    if {"judge", "prompt"} <= battles.roles.keys():
        is_person = np.append(are_people(judges_of(battles), people), False)
        offered = np.isin(battles.models, pool.models)
        keep = is_person[battles.labels(battles.roles["judge"]).codes]
        keep &= offered[battles.a] & offered[battles.b]
    return battles.select(keep)
