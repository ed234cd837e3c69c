"""Which judges are people, and whether the judges disagree about the leader."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import scipy

from arena.battles.compact import Compact, sums
from arena.battles.log import Battles
from arena.fitting.bradley_terry import fit_with_imagined_tie
from arena.fitting.looks import bar
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import listed

#: It ends the name of whoever filled in a blind sheet, who is a person without being marked.
FROM_SHEET = " (blind sheet)"
#: As `FROM_SHEET`, for whoever voted on the voting page.
FROM_PAGE = " (voting page)"
_CONTENDERS, _JUDGES, _LEAST_BATTLES = 30, 8, 10


def judges_of(battles: Battles) -> list[str]:
    return (
        battles.labels(battles.roles["judge"]).values.tolist() if "judge" in battles.roles else []
    )


def are_people(judges: Sequence[str], patterns: Sequence[str]) -> BoolArray:
    """Which judges are people.

    A pattern is a judge's name, in which * stands for any text and ? for one character.
    """
    return np.array(
        [j != rater_of(j) or any(_fits(j, p) for p in patterns) for j in judges], dtype=bool
    )


def rater_of(judge: str) -> str:
    """The name that a person gave, on a sheet or on the voting page."""
    return judge.removesuffix(FROM_SHEET if judge.endswith(FROM_SHEET) else FROM_PAGE)


def unmatched(judges: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns if not any(_fits(j, pattern) for j in judges)]


def _fits(judge: str, pattern: str) -> bool:
    return judge == pattern or fnmatchcase(judge.casefold(), pattern.casefold())


def disagreement(battles: Battles, order: Sequence[str], people: Sequence[str] = ()) -> str | None:
    """A sentence, if some judges have another model ahead of the leader, and not by chance.

    `order` lists the models, best first. The people, and then each of the busiest judges, are held
    against all the others. The two must differ in which model is ahead, and their gaps between the
    two models must differ by more than chance allows among all those gaps, at any look.
    """
    judges, order = judges_of(battles), order[:_CONTENDERS]
    if len(judges) < 2 or len(order) < 2:
        return None
    place = np.full(len(battles.models), -1, np.int8)
    place[[battles.models.index(name) for name in order]] = np.arange(len(order))
    a, b, judge = place[battles.a], place[battles.b], battles.labels(battles.roles["judge"]).codes
    used = (a >= 0) & (b >= 0) & (judge >= 0)
    splits = list(_splits(judges, sums(judge + 1, battles.weight, len(judges) + 1)[1:], people))
    tests = len(splits) * (len(order) - 1)
    cell = a.astype(np.int16) * len(order) + b

    def fitted(rows: BoolArray) -> _Side:
        won, weight = battles.outcome[rows], battles.weight[rows]
        wins = [sums(cell[rows], weight, len(order) ** 2, share) for share in (won, 1 - won)]
        return _Side(rows, wins[0].reshape(len(order), -1) + wins[1].reshape(len(order), -1).T)

    for members, names in splits:
        own = members[judge]
        sides = fitted(used & own), fitted(used & ~own)
        seen = sides[0].seen & sides[1].seen
        if not seen[0]:
            continue
        for at in (0, 1):
            against, backing = sides[at], sides[1 - at]
            rival = int(np.where(seen, against.strength, -np.inf).argmax())
            gaps = against.strength[rival], backing.strength[rival]
            if not gaps[0] > 1e-6 > -1e-6 > gaps[1]:
                continue
            error = _error(battles, a, b, against, backing, rival)
            if gaps[0] - gaps[1] > bar(error**2, tests) * error:
                return (
                    f"The judges disagree about the leader: {order[0]} is ahead according to "
                    f"{names[1 - at]}, and {order[rival]} according to {names[at]}."
                )
    return None


def _splits(
    judges: Sequence[str], votes: FloatArray, patterns: Sequence[str]
) -> Iterator[tuple[BoolArray, tuple[str, str]]]:
    """Some judges, with what to call them and the others."""
    people = are_people(judges, patterns)

    def called(members: BoolArray) -> str:
        names = [judge for judge, is_in in zip(judges, members, strict=True) if is_in]
        if (members == people).all():
            return "the people"
        return listed(names) if len(names) < 3 else f"the other {len(names):,} judges"

    if people.any() and not people.all():
        yield people, (called(people), called(~people))
    for judge in np.argsort(-votes, kind="stable")[: 1 if len(judges) == 2 else _JUDGES]:
        alone = np.arange(len(judges)) == judge
        yield alone, (judges[judge], called(~alone))


class _Side:
    """Some judges' fit, with the leader at 0."""

    def __init__(self, rows: BoolArray, wins: FloatArray) -> None:
        self.rows, self.seen = rows, (wins + wins.T).sum(axis=1) >= _LEAST_BATTLES
        self.strength, self.covariance = fit_with_imagined_tie(wins)


def _error(
    battles: Battles, a: Compact, b: Compact, first: _Side, second: _Side, rival: int
) -> float:
    """Of the difference between two sides' gaps: by prompt, where that is the wider."""
    variance = first.covariance[rival, rival] + second.covariance[rival, rival]
    if "prompt" not in battles.roles:
        return float(np.sqrt(variance))
    prompts = battles.labels(battles.roles["prompt"])
    pull = np.zeros(len(prompts.values))
    for sign, side in ((1, first), (-1, second)):
        rows = side.rows & (prompts.codes >= 0)
        lever, one, other = side.covariance[rival], a[rows], b[rows]
        chance = scipy.special.expit(side.strength[one] - side.strength[other])
        surprise = battles.outcome[rows] - chance
        moved = surprise * (lever[one] - lever[other])
        pull += sign * sums(prompts.codes[rows], battles.weight[rows], len(pull), moved)
    return float(np.sqrt(max(variance, pull @ pull)))
