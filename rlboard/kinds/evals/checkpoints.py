"""A run's checkpoints as a benchmark scores them, in the shape in which an arena rates them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import inf
from pathlib import Path

import numpy as np

from db.readers.samples.benchmarks import Gathered
from rl_core.confidence import ALPHA
from rl_core.curves.checkpoints import Checkpoint, RatedRun, headline, rating_hacking, reward_at
from rl_core.curves.run import Run
from rl_core.samples.paired import holm, mean_of
from rl_core.samples.scores import Scores
from rl_core.samples.winners import deciding_p, difference
from rl_core.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Benchmarked:
    name: str
    home: Path
    models: tuple[str, ...]
    #: Called only if some of the models are checkpoints.
    scores: Callable[[], Scores]

    @classmethod
    def of(cls, gathered: Gathered, scores: Callable[[], Scores]) -> "Benchmarked":
        return cls(gathered.name, gathered.parts[0].path, tuple(gathered.models), scores)

    def rate(self, run: Run, steps: Mapping[str, float]) -> RatedRun:
        """Score a run's checkpoints.

        On the items that all its checkpoints have, so that the curve is of the models alone.
        """
        scores, names = self.scores(), sorted(steps, key=lambda name: (steps[name], name))
        places = [scores.models.index(name) for name in names]
        waiting = ""
        lags = scores.untried[places[-1]] > max(
            (scores.untried[p] for p in places[:-1]), default=inf
        )
        if lags and scores.is_unfinished[places[-1]]:
            # Judging the latest at every look, as its results come in, would raise false alarms.
            waiting = f" {scores.why_unfinished(places.pop())}"
            names.pop()
        shared = np.isfinite(scores.means[places]).all(axis=0)
        rows = scores.means[places][:, shared]
        items = rows.shape[1]
        if items < 2 or scores.sign < 0:
            why = "they share too few items" if items < 2 else "lower scores are better there"
            raise ValueError(f"{self.name}: {listed(names)}: not drawn, as {why}.")
        unit, means = 100 if scores.top == 1 else 1, [mean_of(r, None, scores.top) for r in rows]
        best = int(np.argmax([mean.value for mean in means]))
        pairs = list(combinations(range(len(names)), 2))
        stands = holm(np.array([_p(scores, places[a], places[b]) for a, b in pairs]))
        beaten = {
            a + b - best for (a, b), s in zip(pairs, stands, strict=True) if s and best in (a, b)
        }
        checkpoints = tuple(
            Checkpoint(
                model=name,
                step=steps[name],
                rating=unit * mean.value,
                ci_lower=unit * (mean.ci_lower or 0.0),
                ci_upper=unit * (mean.ci_upper or 0.0),
                reward=reward_at(run, steps[name]),
                best=index == best,
                tied=index != best and index not in beaten,
                scale="percent" if unit == 100 else "score",
            )
            for index, (name, mean) in enumerate(zip(names, means, strict=True))
        )
        # A fall that rests on a handful of items has a smaller error than it should.
        floor = np.eye(len(names)) * (unit * np.ptp(rows) / items) ** 2
        covariance = np.atleast_2d(np.cov(unit * rows)) / items + floor
        hacking = rating_hacking(run, self.name, checkpoints, covariance)
        if hacking and any(scores.errors[place] for place in places):
            peak = next(
                p for p, name in zip(places, names, strict=True) if steps[name] == hacking.at
            )
            hacking = hacking if _p(scores, peak, places[-1]) <= ALPHA else None
        said = headline(run, self.name, checkpoints)
        if items < len(scores.items):
            said += f" This is on the {counted(items, 'item')} that all of them have."
        return RatedRun(
            run.name, self.name, said + waiting, checkpoints, (hacking,) if hacking else ()
        )


def _p(scores: Scores, first: int, second: int) -> float:
    readings = [difference(means[first], means[second], None) for means in scores.readings]
    return deciding_p(readings, scores.progress(first, second))
