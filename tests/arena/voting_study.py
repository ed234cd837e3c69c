"""The voting page's choice of pairs against uniform pairs, with simulated raters.

`python -m tests.arena.voting_study FIELD chosen|uniform RUNS` prints the figures in docs/voting.md.
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.battles.log import Battles
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.people.ballots import Pool, Prompt, Turnout, next_ballot
from arena.people.settling import assess
from arena.ranking.fit import rank_battles

NAMES, PROMPTS, RATERS = tuple(f"m{i}" for i in range(10)), 2000, 5
#: True ratings, best first, and the votes after which a run gives up.
FIELDS = {
    "wide": (-100.0 * np.arange(10), 20_000),
    "close": (-50.0 * np.arange(10), 40_000),
    "pack": (np.array([60.0, *[0] * 9]), 40_000),
    "level": (np.array([0, *(-50.0 * np.arange(9))]), 2_000),
}


@cache
def pool():
    return Pool(Prompt(str(at), "", dict.fromkeys(NAMES, "")) for at in range(PROMPTS))


@dataclass
class Run:
    votes: int
    leader: str | None
    covered: float
    shared: float


def simulate(seed, field, is_chosen):
    """Vote until the leader is settled, looking after every 10 votes or 3% more."""
    rng = np.random.default_rng([seed, is_chosen])
    ratings, most = FIELDS[field]
    place = rng.permutation(len(NAMES))  # So that the order of the names says nothing.
    truth = ratings[place] / POINTS_PER_LOGIT
    quality = rng.gumbel(size=(PROMPTS, len(NAMES)))
    turnout, rows = Turnout(), []

    def chosen():
        rater = str(rng.integers(RATERS))
        ballot = next_ballot(pool(), outlook, turnout, rater, (), rng)
        turnout.add(ballot.matchup, rater)
        return NAMES.index(ballot.left), NAMES.index(ballot.right), int(ballot.prompt.id)

    def uniform(count):
        a = rng.integers(len(NAMES), size=count)
        b = (a + rng.integers(1, len(NAMES), size=count)) % len(NAMES)
        return a, b, rng.integers(PROMPTS, size=count)

    def vote(a, b, prompt):
        """Seven votes in ten go by the two answers' own quality, and the rest by a whim."""
        luck = expit(quality[prompt, b] - quality[prompt, a])
        luck = np.where(rng.random(len(a)) < 0.7, luck, rng.random(len(a)))
        chance = expit(truth[a] - truth[b])
        is_tie = abs(luck - chance) < 0.3 * chance * (1 - chance)
        return np.column_stack([a, b, prompt, np.where(is_tie, 1, 2 * (luck < chance))])

    battles = Battles.empty()
    outlook = assess(NAMES, battles)
    while not outlook.leader and len(battles) < most:
        count = max(10, len(battles) * 3 // 100)
        sides = np.array([chosen() for _ in range(count)]).T if is_chosen else uniform(count)
        rows.append(vote(*sides))
        a, b, prompt, outcome = np.concatenate(rows).T
        columns, roles = pd.DataFrame({"prompt": prompt}), {"prompt": "prompt"}
        battles = Battles(NAMES, a, b, outcome / 2, np.ones(len(a)), columns, roles)
        battles = battles.select(np.ones(len(a), bool))
        outlook = assess(NAMES, battles)
    board, true = rank_battles(battles), 1000 + ratings[place] - ratings.mean()
    covered = [
        (board[name].ci_lower or -np.inf) <= rating <= (board[name].ci_upper or np.inf)
        for name, rating in zip(NAMES, true, strict=True)
    ]
    leader = outlook.leader and f"m{place[NAMES.index(outlook.leader)]}"
    shared = turnout.shared / max(1, len(turnout.raters))
    return Run(len(battles), leader, np.mean(covered), shared)


if __name__ == "__main__":
    field, way, count = sys.argv[1:]
    runs = [simulate(seed, field, way == "chosen") for seed in range(int(count))]
    right = (None,) if field == "level" else (None, "m0")
    print(
        f"{field}, {way}, {count} runs:",
        f"mean votes {np.mean([run.votes for run in runs]):,.0f},",
        f"unsettled {sum(run.leader is None for run in runs)},",
        f"wrong {sum(run.leader not in right for run in runs)},",
        f"coverage {np.mean([run.covered for run in runs]):.1%},",
        f"second rater {np.mean([run.shared for run in runs]):.1%}",
    )
