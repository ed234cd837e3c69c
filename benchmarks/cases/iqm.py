"""The interquartile mean with a stratified bootstrap, at the size of Atari 100k.

Two algorithms, 26 tasks and 10 seeds. rlboard also works out profiles and pairwise gaps. These must
agree: IQMs, and bounds within sampling error.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import OURS, PEERS, Row, agree, faster, measure

_ROUNDS, _SEEDS, _TASKS = 50_000, 10, 26
#: Of the gap between two runs' 2.5% quantiles, as a share of a normal interval's width.
_STANDARD_ERROR = 2**0.5 * (0.025 * 0.975 / _ROUNDS) ** 0.5 / 0.0584 / 3.92


def run(folder: Path) -> Iterator[Row]:
    rng, path = np.random.default_rng(0), folder / "scores.npz"
    difficulty = rng.normal(-1, 1, _TASKS)
    a, b = (rng.lognormal(difficulty + lead, 0.5, (_SEEDS, _TASKS)) for lead in (0, 0.2))
    np.savez(path, a=a, b=b)
    ours = measure("rlboard", OURS, "iqm.ours", path, _ROUNDS)
    peer = measure("rliable", PEERS, "iqm.rliable", path, _ROUNDS)
    found, wanted = (np.array([each.answer[name] for name in "ab"]) for each in (ours, peer))
    gaps, width = np.abs(found - wanted), wanted[:, 2:] - wanted[:, 1:2]
    remarks = (
        agree("IQMs", gaps[:, 0].max(), 1e-12),
        agree("bounds, as a share of the width,", (gaps[:, 1:] / width).max(), 4 * _STANDARD_ERROR),
    )
    work = f"IQM of 2 algorithms, {_TASKS} tasks, {_SEEDS} seeds, {_ROUNDS:,} resamples"
    yield faster(work, 20, ours, peer, remark="; ".join(remarks))
