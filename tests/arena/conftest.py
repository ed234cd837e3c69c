import numpy as np
import pandas as pd
import pytest

from tests.arena.named import from_names


@pytest.fixture
def record():
    """Battles from (winner, loser, count) rows; a fourth item of 0.5 makes them ties."""

    def build(*rows):
        a, b, count, outcome = zip(*[(*row, 1.0)[:4] for row in rows], strict=True)
        return from_names(a, b, outcome, count)

    return build


@pytest.fixture
def simulate():
    """Battles among m0, m1, ... with the given ratings; `effect` is the per-prompt sd in points."""

    def build(ratings, count, seed=0, prompts=0, effect=0.0):
        rng = np.random.default_rng(seed)
        size = len(ratings)
        a = rng.integers(size, size=count)
        b = (a + rng.integers(1, size, size=count)) % size
        prompt = rng.integers(max(prompts, 1), size=count)
        form = np.asarray(ratings) + rng.normal(0, effect, (max(prompts, 1), size))
        chance = 1 / (1 + 10 ** ((form[prompt, b] - form[prompt, a]) / 400))
        names = np.array([f"m{i}" for i in range(size)])
        columns = pd.DataFrame({"question": prompt.astype(str)})
        roles = {"prompt": "question"} if prompts else {}
        outcome = rng.random(count) < chance
        return from_names(names[a], names[b], outcome, None, columns, roles)

    return build
