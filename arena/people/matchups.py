"""Votes gathered by what was judged: the same two models' answers to the same turn of a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.audit.evidence import JudgedBattles, joint_codes, one_each
from arena.battles.compact import combined, sums
from arena.battles.log import OUTCOMES, Battles
from arena.people.panel import are_people
from rl_core.typing import BoolArray, FloatArray, IntArray

#: What each kind of vote is worth to the higher-rated model: its loss, a tie and its win.
WORTH = np.array([0.0, 0.5, 1.0])


@dataclass(frozen=True, eq=False)
class Matchups:
    """Models are numbered best first, so `upper` < `lower`. A vote is an index into `WORTH`.

    `row`, `matchup`, `judge` and `vote` have an entry for each vote that names a prompt and a
    judge. `upper`, `lower` and `prompt` have one for each matchup, and `is_person` for each judge.
    """

    battles: Battles
    models: tuple[str, ...]
    judges: tuple[str, ...]
    is_person: BoolArray
    row: IntArray
    matchup: IntArray
    judge: IntArray
    vote: IntArray
    upper: IntArray
    lower: IntArray
    prompt: IntArray

    @classmethod
    def of(cls, battles: Battles, order: Sequence[str], people: Sequence[str]) -> "Matchups":
        """Gather the votes by matchup. Only the battles among the models in `order` are used."""
        evidence, place = JudgedBattles(battles), {name: i for i, name in enumerate(order)}
        code = np.array([place.get(name, -1) for name in battles.models], dtype=np.int32)
        a, b = code[battles.a], code[battles.b]
        rows, numbers, start = [], [], 0
        for block, number in evidence.matchups((evidence.judge >= 0) & (a >= 0) & (b >= 0)):
            rows.append(block)
            numbers.append(number + start)
            start += number.max(initial=-1) + 1
        row, matchup = np.concatenate(rows), np.concatenate(numbers)
        a, b, outcome = a[row], b[row], battles.outcome[row]
        return cls(
            battles,
            tuple(order),
            evidence.judges,
            are_people(evidence.judges, people),
            row,
            matchup,
            evidence.judge[row],
            (2 * np.where(a < b, outcome, 1 - outcome)).astype(np.intp),
            one_each(matchup, np.minimum(a, b)),
            one_each(matchup, np.maximum(a, b)),
            one_each(matchup, evidence.prompt[row]),
        )

    @property
    def by_people(self) -> BoolArray:
        return self.is_person[self.judge]

    def by_judge(self, name: str) -> BoolArray:
        return np.asarray(self.judge == self.judges.index(name))

    def votes(self, whose: BoolArray) -> FloatArray:
        """Matchups by kinds of vote."""
        return self._count(self.matchup[whose], whose, len(self.upper))

    def pairs_of_people(self) -> FloatArray:
        """Matchups by one person's vote by another's. Nobody is compared with themselves."""
        whose = self.by_people
        voter = joint_codes(self.matchup[whose], self.judge[whose])
        own = self._count(voter, whose, int(voter.max(initial=-1)) + 1)
        every = self.votes(whose)
        pairs = every[:, :, None] * every[:, None, :]
        np.subtract.at(pairs, one_each(voter, self.matchup[whose]), own[:, :, None] * own[:, None])
        return pairs

    def differing(self, judge: str) -> IntArray:
        """The matchups where the judge leans another way than the people, widest gaps first."""
        own, people = (share(self.votes(v)) - 0.5 for v in (self.by_judge(judge), self.by_people))
        found = np.flatnonzero(abs(np.sign(own) - np.sign(people)) > 0)
        gap = abs(own - people)[found]
        return found[np.lexsort((self.lower[found], self.upper[found], self.prompt[found], -gap))]

    def first_rows(self, matchups: IntArray, judge: str) -> IntArray:
        """For each of these matchups, the first row of the log in which the judge voted on it."""
        first, whose = np.full(len(self.upper), len(self.battles)), self.by_judge(judge)
        np.minimum.at(first, self.matchup[whose], self.row[whose])
        return first[matchups]

    def _count(self, group: IntArray, whose: BoolArray, size: int) -> FloatArray:
        cell = combined(group, OUTCOMES, self.vote[whose])
        weight = self.battles.weight[self.row[whose]]
        return sums(cell, weight, size * OUTCOMES).reshape(-1, OUTCOMES)


def share(votes: FloatArray) -> FloatArray:
    """The higher-rated model's share of each matchup's votes, or NaN where there are none."""
    total = votes.sum(axis=1)
    return np.asarray(votes @ WORTH / np.where(total > 0, total, np.nan))
