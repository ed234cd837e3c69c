"""How often a flat run is said to have learned. Run this module for the manual's figures."""

import numpy as np

from rl_core.curves.evidence import JudgedRun
from tests.rl_core.curves.simulated import as_run, noise

#: Each turns normal noise into a metric and its values.
SHAPES = {
    "normal": lambda z: {"reward": z},
    "above zero": lambda z: {"reward": 2 + z},
    "lognormal reward": lambda z: {"reward": np.exp(z)},
    "lognormal loss": lambda z: {"loss": np.exp(z)},
    "wild loss": lambda z: {"loss": np.exp(2 * z)},
    "resting on zero": lambda z: {"reward": np.maximum(0, 1 + z)},
    "mostly on zero": lambda z: {"reward": np.maximum(0, z)},
    "loss resting on zero": lambda z: {"loss": np.maximum(0, 1 + z)},
    "against a ceiling": lambda z: {"accuracy": np.minimum(1, 0.9 + z / 10)},
}


def share_learned(shape, points, correlation, runs, seed=0):
    rng = np.random.default_rng([seed, points])
    flat = (as_run(SHAPES[shape](noise(rng, points, correlation))) for _ in range(runs))
    return float(np.mean([JudgedRun(run, run.reward).outcome == "learned" for run in flat]))


if __name__ == "__main__":
    lengths = (12, 20, 30, 50, 100, 300, 2000)
    print("points", lengths)
    for shape in SHAPES:
        for correlation in (0, 0.9):
            shares = (share_learned(shape, n, correlation, 2000, seed=1) for n in lengths)
            print(shape, correlation, *(f"{share:.1%}" for share in shares), flush=True)
