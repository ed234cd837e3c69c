"""Does a verdict survive swapping the sides?"""

from dataclasses import replace

import numpy as np

from arena.audit.calls import two_verdicts
from arena.audit.check import Check, Legend, Topic, share_text
from arena.audit.evidence import Evidence, busiest, joint_codes, means, one_each
from arena.audit.inference import Rates, Sample, holm, sums
from arena.battles import LOSS, TIE, WIN
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted, listed

STEADY = 0.8
MIN_SWAPS = 10
TOPIC = Topic(
    "consistency",
    "Consistency when sides are swapped",
    Legend("Judge", "Same verdict both ways", "share", count="Judged both ways", line=STEADY),
)


def swap_consistency(evidence: Evidence) -> Check:
    stated = _stated(evidence)
    known = ~np.isnan(stated)
    row, same = _seen_both_ways(evidence, ~known)
    assumed = len(row) > 0 and not evidence.judges
    weight = np.append(evidence.battles.weight[known], np.ones(len(row)))
    row, same = np.append(np.flatnonzero(known), row), np.append(stated[known], same)
    if not (len(row) or evidence.prompts):
        return TOPIC.unchecked(
            "This needs an is_consistent column, g1_winner and g2_winner, or a prompt column "
            "with battles judged both ways round.",
            "prompt",
        )
    if weight.sum() < MIN_SWAPS:
        few = f"Fewer than {MIN_SWAPS} battles were" if len(row) else "No battle was"
        return TOPIC.unchecked(f"{few} judged both ways round by one judge on one prompt.")
    whole = Sample.whole(weight, evidence.cluster[row])
    overall = Rates.of(whole, same)
    each = Rates.of(
        replace(whole, group=evidence.judge[row] + 1, size=len(evidence.judges) + 1), same
    )
    tested = busiest(each.count[1:], MIN_SWAPS)[: None if len(evidence.judges) > 1 else 0] + 1
    flagged = holm(np.append(overall.below(STEADY), each.below(STEADY)[tested]))
    judges = [
        each.figure(at, evidence.judges[at - 1], flag)
        for at, flag in zip(tested, flagged[1:], strict=True)
    ]
    sentence = (
        f"Of {counted(round(weight.sum()), 'battle')} judged both ways round, "
        f"{share_text(*overall.interval())} got the same verdict, which is "
        f"{'clearly under' if flagged[0] else 'in line with'} "
        f"the {STEADY:.0%} or more of a steady judge."
    )
    if unsteady := sorted((j for j in judges if j.flagged), key=lambda j: j.value):
        sentence += f" Unsteady: {listed([f'{j.name} ({j.value:.0%})' for j in unsteady])}."
    if assumed:
        sentence += " The log names no judge, so all verdicts are taken as one judge's."
    figures = [overall.figure(0, "All battles", flagged[0]), *judges]
    return TOPIC.found(bool(flagged.any()), sentence, figures)


def _stated(evidence: Evidence) -> FloatArray:
    """1 or 0 for a row that itself records both calls, else NaN."""
    first, second = two_verdicts(evidence)
    same = np.where(np.isnan(first + second), np.nan, first == second)
    if (flag := evidence.text("is_consistent")) is not None:
        same[flag.isin(("true", "1", "1.0", "yes")).to_numpy()] = 1
        same[flag.isin(("false", "0", "0.0", "no")).to_numpy()] = 0
    return same


def _seen_both_ways(evidence: Evidence, usable: BoolArray) -> tuple[IntArray, FloatArray]:
    """A row of each matchup that a judge saw both ways, and the chance that its verdicts match."""
    named = (evidence.judge >= 0) | (not evidence.judges)
    rows = np.flatnonzero(usable & named & (evidence.matchup >= 0))
    cell = joint_codes(evidence.matchup[rows], evidence.judge[rows])
    battles, outcome = evidence.battles, evidence.low_outcome[rows]
    forward = battles.weight[rows] * (battles.a < battles.b)[rows]
    backward = battles.weight[rows] - forward
    same = np.sum(
        [
            means(cell, outcome == verdict, forward) * means(cell, outcome == verdict, backward)
            for verdict in (WIN, TIE, LOSS)
        ],
        axis=0,
    )
    both = (sums(cell, forward) > 0) & (sums(cell, backward) > 0)
    return one_each(cell, rows)[both], same[both]
