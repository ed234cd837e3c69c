"""Simulated arenas with and without a planted fault.

`python -m tests.arena.audit.faults` prints how often each check raises a concern.
"""

import numpy as np
import pandas as pd

from arena.audit.report import audit
from tests.arena.named import from_names

MODELS = np.array([f"m{i}" for i in range(6)])
RATINGS = np.array([1260.0, 1080, 1030, 980, 900, 810])
JUDGES = np.array(["m0", "m3", "j2", "j3", "j4", "j5"])
MATCHUPS, PROMPTS, PROMPT_EFFECT, WAVER = 500, 60, 80, 30

# The check that must fire, and the arguments of `arena` that plant its fault.
FAULTS = {
    "position": {"first": 120},
    "consistency": {"waver": 400},
    "agreement": {"careless": True},
    "self_preference": {"vanity": 300},
    "influence": {"rigged": 250},
    "misfit": {"nemesis": 400},
    "fragility": {"catch_up": 180},
}


def arena(
    seed,
    first=0,
    waver=WAVER,
    careless=False,
    vanity=0,
    rigged=0,
    nemesis=0,
    sharp=1,
    stronger=0.5,
    catch_up=0,
):
    """Three judges see each matchup both ways round, or once if `stronger` is given.

    `stronger` is the chance that the stronger model is put first. j2 has the bias `first`, j3
    is `careless`, j4 casts `rigged` votes for m4, m0 has `vanity` and is `sharp`, and m4 is the
    `nemesis` of m1, which gains `catch_up` points.
    """
    rng = np.random.default_rng(seed)
    form = RATINGS + rng.normal(0, PROMPT_EFFECT, (PROMPTS, len(MODELS)))
    form[:, 1] += catch_up
    prompt = rng.integers(PROMPTS, size=MATCHUPS)
    low, high = np.sort(np.argsort(rng.random((MATCHUPS, len(MODELS))))[:, :2]).T
    # The two answers are what they are, whoever judges them; each judge adds a taste.
    quality = rng.logistic(0, 130, (PROMPTS, len(MODELS), len(MODELS)))
    taste = rng.logistic(0, 80, (PROMPTS, len(MODELS), len(MODELS), len(JUDGES)))
    judge = np.argsort(rng.random((MATCHUPS, len(JUDGES))))[:, :3].ravel()
    prompt, low, high = (np.repeat(x, 3) for x in (prompt, low, high))
    lead = (form[prompt, low] - form[prompt, high]) * np.where(judge == 0, sharp, 1)
    lead += quality[prompt, low, high] + taste[prompt, low, high, judge]
    lead += vanity * ((judge == 0) & (low == 0)) - nemesis * ((low == 1) & (high == 4))
    if careless:
        lead = np.where(judge == 3, taste[prompt, low, high, judge], lead)
    forward = rng.random(len(lead)) < stronger
    if stronger == 0.5:
        prompt, low, high, judge, lead = (np.tile(x, 2) for x in (prompt, low, high, judge, lead))
        forward = np.append(forward, ~forward)
    a, b = np.where(forward, low, high), np.where(forward, high, low)
    lead = np.where(forward, lead, -lead) + first * (judge == 2) + rng.normal(0, waver, len(a))
    outcome = np.where(abs(lead) < 10, 0.5, lead > 0)
    side, other = rng.random(rigged) < 0.5, rng.choice([0, 1, 2, 3, 5], rigged)
    a, b = np.append(a, np.where(side, 4, other)), np.append(b, np.where(side, other, 4))
    columns = {
        "prompt": np.append(prompt, rng.integers(PROMPTS, size=rigged)).astype(str),
        "judge": JUDGES[np.append(judge, np.full(rigged, 4))],
    }
    roles = {name: name for name in columns}
    outcome = np.append(outcome, side)
    return from_names(MODELS[a], MODELS[b], outcome, None, pd.DataFrame(columns), roles)


def concerns(seeds, **fault):
    """By check, the share of the seeds in which it raises a concern."""
    audits = [audit(arena(seed, **fault)) for seed in seeds]
    keys = [check.key for check in audits[0].checks]
    return {key: np.mean([found[key].status == "concern" for found in audits]) for key in keys}


if __name__ == "__main__":
    seeds = range(100)
    for key, rate in concerns(seeds).items():
        planted = f"{concerns(seeds, **FAULTS[key])[key]:.0%}" if key in FAULTS else "-"
        print(f"{key:16} absent {rate:.0%}  planted {planted}")
    print(f"stronger model first  {concerns(seeds, stronger=0.85)['position']:.0%}")
    print(f"sharper judge         {concerns(seeds, sharp=2)['self_preference']:.0%}")
