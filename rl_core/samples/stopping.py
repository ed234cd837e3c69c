"""Whether an evaluation that is still running can be stopped."""

from dataclasses import replace
from math import sqrt
from statistics import NormalDist

import numpy as np

from rl_core.confidence import ALPHA, at_every_look
from rl_core.samples.scores import Pair
from rl_core.samples.winners import ALPHA_OF_LOOKS
from rl_core.wording import counted

#: Below this chance of ending with a winner, going on is hopeless.
_SOME_HOPE = 0.1
_NORMAL = NormalDist()


def with_outlook(pair: Pair, total: int | None, tests: int) -> Pair:
    """The pair, with whether its evaluation can be stopped.

    `total` is the number of items that it will end with, if that is known. The chance of a winner
    at the end is the predictive one of Spiegelhalter et al. (1986).
    """
    if pair.finished or pair.stderr is None:
        return pair
    if pair.winner:
        return replace(pair, stopping="settled")
    z = -_NORMAL.inv_cdf(max(pair.p, 1e-300) / 2)
    left = None if total is None or total <= pair.items else total - pair.items
    if total and left:
        final = NormalDist(z * sqrt(total / pair.items), sqrt(left / pair.items))
        needed = -_NORMAL.inv_cdf(ALPHA / tests / 2)
        if 1 - final.cdf(needed) + final.cdf(-needed) < _SOME_HOPE:
            return replace(pair, stopping="hopeless", more_items=left)
    sizes = np.unique(np.geomspace(pair.items + 1, 100 * pair.items, 200).astype(int)).tolist()
    for size in sizes:
        if left and size - pair.items >= left:
            break
        p = 2 * _NORMAL.cdf(-z * sqrt(size / pair.items))
        if at_every_look(p, size) <= ALPHA_OF_LOOKS / tests:
            return replace(pair, stopping="continue", more_items=size - pair.items)
    return replace(pair, stopping="continue", more_items=left)


def outlook_sentence(pair: Pair, total: int) -> str:
    more = pair.more_items or 0
    if pair.stopping == "settled":
        return "That is settled now, so the evaluation can be stopped."
    if pair.stopping == "hopeless":
        return f"The {counted(more, 'item')} left are very unlikely to settle it."
    if pair.items + more == total and more:
        return f"Keep going: it may take all of the {counted(more, 'item')} left."
    if more:
        rounded = counted(round(more, 2 - len(str(more))), "more item")
        return f"Keep going: at this gap, about {rounded} would settle it."
    return "Keep going: so far, nothing says how many more items it takes."
