"""Verdicts as the judge gave them, with `a` the answer that it saw first."""

from dataclasses import dataclass

import numpy as np

from arena.audit.evidence import Evidence
from arena.battles import LOSS, TIE, WIN
from rl_core.typing import BoolArray, FloatArray, IntArray

_FIRST = ("model_1", "model_a", "a", "1")
_SECOND = ("model_2", "model_b", "b", "2")


@dataclass(frozen=True, eq=False)
class Calls:
    """`row` is the row of the log that each comes from."""

    a: IntArray
    b: IntArray
    outcome: FloatArray
    weight: FloatArray
    row: IntArray

    def select(self, keep: BoolArray) -> "Calls":
        if keep.all():
            return self
        return Calls(
            self.a[keep], self.b[keep], self.outcome[keep], self.weight[keep], self.row[keep]
        )


def as_logged(evidence: Evidence) -> Calls:
    battles = evidence.battles
    return Calls(battles.a, battles.b, battles.outcome, battles.weight, np.arange(len(battles)))


def two_verdicts(evidence: Evidence) -> FloatArray:
    """MT-Bench's two calls by rows, as outcomes for model_1; NaN where a row lacks them."""
    verdicts = np.full((2, len(evidence.battles)), np.nan)
    sides = evidence.text("model_1"), evidence.text("model_2")
    for verdict, name in zip(verdicts, ("g1_winner", "g2_winner"), strict=True):
        if (said := evidence.text(name)) is None:
            continue
        for words, outcome in ((_FIRST, WIN), (_SECOND, LOSS), (("tie", "draw"), TIE)):
            verdict[said.isin(words).to_numpy()] = outcome
        for side, outcome in zip(sides, (WIN, LOSS), strict=True):
            if side is not None:
                verdict[(said == side).to_numpy()] = outcome
    return verdicts


def positioned(evidence: Evidence) -> tuple[Calls, str]:
    """The calls whose order is known, and why there are none if so."""
    logged, verdicts = as_logged(evidence), two_verdicts(evidence)
    twice = ~np.isnan(verdicts[0] + verdicts[1])
    merged = _filled(evidence, "final_winner") & _filled(evidence, "is_consistent")
    implied = _filled(evidence, "loser") & ~twice
    if (logged.outcome[implied] == LOSS).any():
        implied[:] = False
    single = logged.select(~(twice | merged | implied))
    if _sorted_by_name(single, evidence.battles.models):
        single = single.select(np.zeros(len(single.a), dtype=bool))
    why = "its sides are winner and loser" if implied.any() else "its sides are sorted by name"
    if not twice.any():
        return single, why
    parts = [single, *_both_calls(logged.select(twice), verdicts[:, twice])]
    columns = zip(*((p.a, p.b, p.outcome, p.weight, p.row) for p in parts), strict=True)
    return Calls(*map(np.concatenate, columns)), why


def _filled(evidence: Evidence, name: str) -> BoolArray:
    text = evidence.text(name)
    return np.zeros(len(evidence.battles), dtype=bool) if text is None else text.notna().to_numpy()


def _sorted_by_name(calls: Calls, models: tuple[str, ...]) -> bool:
    folded = np.argsort(np.argsort([model.casefold() for model in models], kind="stable"))
    return bool((calls.a < calls.b).all() or (folded[calls.a] < folded[calls.b]).all())


def _both_calls(rows: Calls, verdicts: FloatArray) -> tuple[Calls, Calls]:
    a, b = rows.a, rows.b
    # The user may have named model_2 as side a.
    if (abs(rows.outcome - verdicts[0]) == 1).any():
        a, b = b, a
    return (
        Calls(a, b, verdicts[0], rows.weight, rows.row),
        Calls(b, a, 1 - verdicts[1], rows.weight, rows.row),
    )
