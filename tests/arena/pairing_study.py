"""Planned against uniform pairing, on simulated arenas.

`python -m tests.arena.pairing_study` prints how many battles the plan saves.
"""

import numpy as np

from arena.battles.log import concat
from arena.fitting.intervals import IntervalOptions
from arena.ranking.fit import fit_battles
from arena.ranking.planning import plan
from tests.arena.named import from_names

MODELS, SPREAD, FIRST_BATTLES = 20, 150, 1000
NAMES = np.array([f"m{i:02}" for i in range(MODELS)])


def misorder(seed, planned, steps):
    """After each step, the sum of the true gaps, in points, of the pairs in the wrong order."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, SPREAD, MODELS)

    def fight(a, b):
        won = rng.random(len(a)) < 1 / (1 + 10 ** ((truth[b] - truth[a]) / 400))
        return from_names(NAMES[a], NAMES[b], won)

    def uniform(count):
        a = rng.integers(MODELS, size=count)
        return fight(a, (a + rng.integers(1, MODELS, size=count)) % MODELS)

    def as_planned(count):
        pairs = plan(ranking, count).pairs
        sides = np.searchsorted(NAMES, [(pair.a, pair.b) for pair in pairs])
        return fight(*np.repeat(sides, [pair.battles for pair in pairs], axis=0).T)

    options, losses = IntervalOptions("sandwich"), []
    ranking = fit_battles(uniform(FIRST_BATTLES), options)
    for step in steps:
        more = as_planned(step) if planned else uniform(step)
        ranking = fit_battles(concat([ranking.battles, more]), options)
        rating = np.array([ranking.board[name].rating for name in NAMES])
        losses.append(((truth[:, None] - truth).clip(0) * (rating[:, None] < rating)).sum())
    return losses


if __name__ == "__main__":
    seeds, steps = range(100), [1000] * 14
    planned = np.array([misorder(seed, True, [500] * 8)[-1] for seed in seeds])
    uniform = np.array([misorder(seed, False, steps) for seed in seeds])
    totals = FIRST_BATTLES + np.cumsum(steps)

    def matching(sample):
        """Where a power law through uniform pairing's losses meets the plan's."""
        slope, level = np.polyfit(np.log(totals), np.log(uniform[sample].mean(axis=0)), 1)
        return np.exp((np.log(planned[sample].mean()) - level) / slope)

    resampled = np.random.default_rng(0).choice(len(seeds), (1000, len(seeds)))
    low, high = np.quantile([matching(sample) for sample in resampled], [0.025, 0.975])
    print(f"At 5,000 battles: planned {planned.mean():.0f}, uniform {uniform[:, 3].mean():.0f}")
    print(f"Uniform needs {matching(list(seeds)):,.0f} battles (95%: {low:,.0f} to {high:,.0f})")
