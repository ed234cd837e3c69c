"""Answers for people to compare, and which two a rater is shown next."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from arena.people.settling import Outlook, pairs_in_order

#: The share of the battles that go to a second rater.
SECOND_SHARE = 0.15


class Matchup(NamedTuple):
    """What is judged: two models, in order of name, on one turn of a prompt."""

    low: str
    high: str
    prompt: str
    turn: str


@dataclass(frozen=True, eq=False)
class Prompt:
    """Any two of its `answers`, which are by model, can be compared."""

    id: str
    text: str
    answers: Mapping[str, str]
    turn: str = ""
    category: str = ""

    @cached_property
    def code(self) -> str:
        """For a browser, since an id can name a model."""
        return hashlib.sha256(f"{self.id}\n{self.turn}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Ballot:
    """A battle as a rater sees it."""

    prompt: Prompt
    left: str
    right: str

    @property
    def matchup(self) -> Matchup:
        low, high = sorted((self.left, self.right))
        return Matchup(low, high, self.prompt.id, self.prompt.turn)


class Pool:
    """The battles that can be voted on."""

    def __init__(self, prompts: Iterable[Prompt]) -> None:
        self.prompts = [prompt for prompt in prompts if len(prompt.answers) > 1]
        self._answered: dict[str, set[int]] = defaultdict(set)
        self._between: dict[tuple[str, str], dict[Matchup, Prompt]] = {}
        for at, prompt in enumerate(self.prompts):
            for model in prompt.answers:
                self._answered[model].add(at)
        self.models = tuple(sorted(self._answered))

    @cached_property
    def by_code(self) -> dict[str, list[Prompt]]:
        found: dict[str, list[Prompt]] = {}
        for prompt in self.prompts:
            found.setdefault(prompt.code, []).append(prompt)
        return found

    @cached_property
    def size(self) -> int:
        """The number of battles."""
        return sum(
            len({self.prompts[at].code for at in self._answered[a] & self._answered[b]})
            for a, b in combinations(self.models, 2)
        )

    def between(self, a: str, b: str) -> dict[Matchup, Prompt]:
        low, high = sorted((a, b))
        if (low, high) not in self._between:
            shared = self._answered.get(low, set()) & self._answered.get(high, set())
            prompts = (self.prompts[at] for at in sorted(shared))
            self._between[low, high] = {Matchup(low, high, p.id, p.turn): p for p in prompts}
        return self._between[low, high]

    def ballot(self, matchup: Matchup, rng: np.random.Generator) -> Ballot:
        """With the sides in random order."""
        prompt = self.between(matchup.low, matchup.high)[matchup]
        if rng.random() < 0.5:
            return Ballot(prompt, matchup.low, matchup.high)
        return Ballot(prompt, matchup.high, matchup.low)


class Turnout:
    """Who has voted on each battle."""

    def __init__(self) -> None:
        self.raters: dict[Matchup, set[str]] = {}
        #: How many battles have two raters or more.
        self.shared = 0

    def add(self, matchup: Matchup, rater: str) -> None:
        raters = self.raters.setdefault(matchup, set())
        if len(raters) == 1 and rater not in raters:
            self.shared += 1
        raters.add(rater)


def next_ballot(
    pool: Pool,
    outlook: Outlook,
    turnout: Turnout,
    rater: str,
    skipped: Container[Matchup],
    rng: np.random.Generator,
) -> Ballot | None:
    """The battle to show a rater next.

    None once the rater has voted on every battle, or skipped it. Only the pair is chosen by the
    votes so far. Its prompt is drawn at random, whatever anyone has said of it, so the battles that
    correct a model judge are a random sample of each pair's.
    """
    needs_second = turnout.shared + 1 <= SECOND_SHARE * len(turnout.raters)
    if needs_second and rng.random() < 0.5:
        matchup = _voted_by_others(pool, turnout, rater, skipped, rng, most=1)
        if matchup:
            return pool.ballot(matchup, rng)
    for a, b in pairs_in_order(outlook, rng):
        battles = list(pool.between(a, b))
        for at in rng.permutation(len(battles)):
            if battles[at] not in turnout.raters and battles[at] not in skipped:
                return pool.ballot(battles[at], rng)
    matchup = _voted_by_others(pool, turnout, rater, skipped, rng, most=np.inf)
    return pool.ballot(matchup, rng) if matchup else None


def _voted_by_others(
    pool: Pool,
    turnout: Turnout,
    rater: str,
    skipped: Container[Matchup],
    rng: np.random.Generator,
    most: float,
) -> Matchup | None:
    battles = list(turnout.raters)
    for at in rng.permutation(len(battles)):
        matchup: Matchup = battles[at]
        raters = turnout.raters[matchup]
        is_open = len(raters) <= most and rater not in raters and matchup not in skipped
        if is_open and matchup in pool.between(matchup.low, matchup.high):
            return matchup
    return None


def draw_ballots(
    pool: Pool, outlook: Outlook, turnout: Turnout, count: int, rng: np.random.Generator
) -> list[Ballot]:
    """Up to `count` different battles, for a sheet. One that has votes is drawn only at need."""
    drawn: dict[Matchup, Ballot] = {}
    while len(drawn) < count:
        ballot = next_ballot(pool, outlook, turnout, "", drawn, rng)
        if ballot is None:
            break
        drawn[ballot.matchup] = ballot
    return list(drawn.values())
