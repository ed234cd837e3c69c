"""A small run of the study in docs/voting.md, and what the choice of battles leaves to chance."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from arena.battles.log import Battles
from arena.people.ballots import Pool, Prompt, Turnout, next_ballot
from arena.people.settling import assess
from tests.arena.voting_study import simulate


@pytest.mark.slow
def test_chosen_pairs_settle_the_right_leader_with_half_the_votes_or_fewer():
    chosen, uniform = ([simulate(s, "wide", way) for s in range(5)] for way in (True, False))
    assert {run.leader for run in chosen} == {"m0"}
    assert 2 * sum(run.votes for run in chosen) <= sum(run.votes for run in uniform)
    assert np.mean([run.covered for run in chosen]) > 0.85
    assert all(0.13 < run.shared <= 0.15 for run in chosen)


@pytest.mark.slow
def test_neither_of_two_level_models_is_called_the_leader():
    assert [simulate(seed, "level", True).leader for seed in range(3)] == [None] * 3


def test_a_pairs_prompts_and_the_sides_are_drawn_evenly():
    pool = Pool(Prompt(str(at), "", {"a": "", "b": ""}) for at in range(10))
    outlook, rng = assess(pool.models, Battles.empty()), np.random.default_rng(0)
    ballots = [next_ballot(pool, outlook, Turnout(), "ann", (), rng) for _ in range(600)]
    counts = Counter((ballot.prompt.id, ballot.left) for ballot in ballots)
    assert len(counts) == 20
    assert chisquare(list(counts.values())).pvalue > 0.01
