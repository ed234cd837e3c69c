"""The policy has all but stopped exploring. Entropy that merely declines is healthy."""

import numpy as np

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.signals import entropy, has_continuous_actions
from rl_core.curves.stretches import onset
from rl_core.curves.wording import number, plain
from rl_core.finding import Finding

FEWEST_VALUES = 20
SHARE_LEFT = 0.1


def entropy_collapse(evidence: Evidence) -> Finding | Lacks | None:
    signal = entropy(evidence.run)
    if signal is None:
        return Lacks("the policy's entropy, such as entropy or entropy_loss")
    if has_continuous_actions(evidence.run):
        return Lacks("discrete actions, and this run's look continuous")
    x, y = signal.series.x, signal.series.y
    if len(y) < FEWEST_VALUES:
        return None
    early = float(np.median(y[: max(5, min(20, len(y) // 4), len(y) // 50)]))
    low = y < SHARE_LEFT * early
    # Long enough that the entropy of continuous actions, passing through zero, does not count.
    recent = max(10, len(y) // 8)
    if early <= 0 or low[-recent:].mean() < 0.8:
        return None
    at = float(x[onset(low)])
    learning = evidence.improved_since(at)
    return Finding(
        "entropy_collapse",
        f"Entropy fell from about {number(early)} to {number(float(np.median(y[-recent:])))}, "
        f"and has been under a tenth of its early level since {evidence.place(at)}"
        + (f", though {plain(evidence.metric)} has improved since." if learning else "."),
        at=at,
        advice="The policy has almost stopped exploring. Unless the task is solved, add an "
        "entropy bonus, raise the sampling temperature or the upper clip bound, or lower the "
        "learning rate.",
        severity="info" if learning else "warning",
        metric=signal.name,
    )
