"""Do different judges pick the same winner?"""

from dataclasses import replace

import numpy as np

from arena.audit.check import Check, Legend, Topic, share_text
from arena.audit.evidence import Evidence, busiest, joint_codes, means, one_each
from arena.audit.inference import Rates, Sample, holm, sums
from arena.battles import TIE
from rl_core.typing import FloatArray, IntArray
from rl_core.wording import listed

LEAST_AGREEMENT = 0.6
STRAYING = 0.1
MIN_SHARED = 10
TOPIC = Topic(
    "agreement",
    "Agreement between judges",
    Legend("Judge", "Same winner as another judge", "share", count="Shared verdicts", line=0.5),
)


def judge_agreement(evidence: Evidence) -> Check:
    if not evidence.judges:
        return TOPIC.lacks("judge")
    if len(evidence.judges) == 1:
        return TOPIC.unchecked(f"There is only one judge, {evidence.judges[0]}.")
    if not evidence.prompts:
        return TOPIC.lacks("prompt")
    row, agreed = _shared_verdicts(evidence)
    if len(row) < MIN_SHARED:
        return TOPIC.unchecked("Too few battles were decided by more than one judge.")
    cluster = (evidence.cluster if evidence.clustered else evidence.matchup)[row]
    whole = Sample.whole(np.ones(len(row)), cluster)
    overall = Rates.of(whole, agreed)
    each = Rates.of(replace(whole, group=evidence.judge[row], size=len(evidence.judges)), agreed)
    tested = busiest(each.count, MIN_SHARED)
    astray = each.below(max(overall.value[0] - STRAYING, STRAYING))[tested]
    flagged = holm(np.append(overall.below(LEAST_AGREEMENT), astray))
    judges = [
        each.figure(at, evidence.judges[at], flag)
        for at, flag in zip(tested, flagged[1:], strict=True)
    ]
    sentence = (
        "Two judges who both picked a winner of the same battle agreed "
        f"{share_text(*overall.interval())} of the time; coin tosses would agree 50%."
    )
    if flagged[0]:
        sentence += f" That is clearly under {LEAST_AGREEMENT:.0%}."
    if apart := sorted((j for j in judges if j.flagged), key=lambda j: j.value):
        sentence += f" Out of step: {listed([f'{j.name} ({j.value:.0%})' for j in apart])}."
    figures = [overall.figure(0, "All judges", flagged[0]), *judges]
    return TOPIC.found(bool(flagged.any()), sentence, figures)


def _shared_verdicts(evidence: Evidence) -> tuple[IntArray, FloatArray]:
    """A row for each judge of each shared matchup, and the share of the others who agree."""
    decided = evidence.battles.outcome != TIE
    rows = np.flatnonzero(decided & (evidence.judge >= 0) & (evidence.matchup >= 0))
    cell = joint_codes(evidence.matchup[rows], evidence.judge[rows])
    own = means(cell, evidence.low_outcome[rows], evidence.battles.weight[rows])
    row = one_each(cell, rows)
    matchup = evidence.matchup[row]
    peers = np.bincount(matchup)[matchup] - 1
    others = (sums(matchup, own)[matchup] - own) / np.maximum(peers, 1)
    return row[peers > 0], (own * others + (1 - own) * (1 - others))[peers > 0]
