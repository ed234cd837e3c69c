"""Which of many things that samples do go with a higher score than their group's other samples.

Within a group the difficulty of its prompt or task cancels, so each thing is tested against the
permutations of each group's scores. What is already explained is taken out first, and so is each
thing once it is found.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy

from rl_core.typing import BoolArray, FloatArray, IntArray

#: The share of false discoveries. It is low because live data is looked at again and again.
LEVEL = 0.01
#: In standard deviations of a group's scores.
LEAST_ADVANTAGE = 0.15
#: One of the `preferred` comes before the strongest, if it has this share of its strength.
_NEARLY = 0.95


def centred(values: FloatArray, group: IntArray) -> FloatArray:
    """The values less the mean of their group. One that is not known counts as that mean."""
    known = np.isfinite(values)
    means = np.bincount(group, np.where(known, values, 0)) / np.bincount(group, known).clip(1)
    return np.where(known, values - means[group], 0.0)


def strongest(
    uses: "scipy.sparse.csc_array",
    advantage: FloatArray,
    group: IntArray,
    explained: Sequence[FloatArray],
    is_general: Callable[[BoolArray], bool],
    preferred: int = 0,
    level: float = LEVEL,
) -> Iterator[tuple[int, FloatArray]]:
    """Each column of `uses` that goes with the `advantage`, and its values, strongest first.

    `is_general` is given the samples that have one, and turns away what only a few groups show.
    The first columns are `preferred`, in their order.
    """
    size = np.bincount(group)
    by_group = scipy.sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
    sums = by_group @ uses
    variety = scipy.sparse.csr_array(
        by_group @ uses.power(2) - sums.power(2).multiply(1 / size[:, None])
    )
    varied = (np.bincount(group, advantage**2) > 0) @ variety
    columns = [centred(values, group) for values in explained]

    def z_of(score: FloatArray) -> FloatArray:
        noise = (np.bincount(group, score**2) / (size - 1).clip(1)) @ variety
        return np.asarray(score @ uses / np.sqrt(noise.clip(1e-9)))

    bar, is_open = 0.0, np.ones(uses.shape[1], bool)
    while is_open.any():
        known = np.column_stack(columns)
        rest = advantage - known @ np.linalg.lstsq(known, advantage)[0]
        # Doing a thing adds to the length itself, so only the rest of its variety can tell.
        shared = known.T @ uses
        overlap = (shared * (np.linalg.pinv(known.T @ known) @ shared)).sum(axis=0)
        own = (1 - overlap / variety.sum(axis=0).clip(1e-9)).clip(0.05)
        z = np.minimum(z_of(rest) / np.sqrt(own), z_of(advantage))
        bar = bar or _discovery_bar(z, level)
        is_open &= (z > bar) & (rest @ uses > LEAST_ADVANTAGE * varied * own)
        if not is_open.any():
            return
        z = np.where(is_open, z, -np.inf)
        close = np.flatnonzero(z[:preferred] >= _NEARLY * z.max())
        best = int(close[0] if len(close) else z.argmax())
        is_open[best] = False
        used = uses[:, [best]].toarray()[:, 0]
        if is_general(used > 0):
            columns.append(centred(used, group))
            yield best, used


def _discovery_bar(z: FloatArray, level: float) -> float:
    """Benjamini and Hochberg's, as if there were at least some things to choose from."""
    bars = -scipy.special.ndtri(level * np.arange(1, len(z) + 1) / max(len(z), 20))
    return float(bars[np.sort(z)[::-1] > bars].min(initial=np.inf))
