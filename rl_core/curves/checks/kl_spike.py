"""KL leaps far above its own recent level.

KL is in nats whatever the reward, so an absolute floor is fair. Its usual estimators have heavy
tails, so one value alone must leap much further than several in a row.
"""

import numpy as np

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.leaps import BLOCK, IN_A_ROW, Leap, first_leap
from rl_core.curves.signals import Signal, divergences
from rl_core.curves.wording import title
from rl_core.finding import Finding
from rl_core.typing import FloatArray

SUSTAINED_LEAP = 6.0
LONE_LEAP = 30.0
SMALLEST_NATS = 0.1


def kl_spike(evidence: Evidence) -> Finding | Lacks | None:
    signals = divergences(evidence.run)
    if not signals:
        return Lacks("a KL divergence, such as kl or approx_kl")
    leaps = {signal.name: leap for signal in signals if (leap := kl_leap(signal))}
    if not leaps:
        return None
    name, leap = min(leaps.items(), key=lambda item: (not item[1].sustained, item[1].at))
    return Finding(
        "kl_spike",
        leap.describe(title(name), evidence.place(leap.at)),
        at=leap.at,
        advice="The policy moved too far at once. Lower the learning rate, clip gradients or "
        "raise the KL penalty, and if the reward suffered, resume from before that point.",
        severity="warning" if leap.sustained else "info",
        metric=name,
    )


def kl_leap(signal: Signal) -> Leap | None:
    y = signal.series.y
    if len(y) < BLOCK + IN_A_ROW or y.max() < SMALLEST_NATS:
        return None
    return first_leap(signal.series, _usual(y), SUSTAINED_LEAP, LONE_LEAP, SMALLEST_NATS)


def _usual(y: FloatArray) -> FloatArray:
    """At each value, the top of the ordinary range in the three blocks before its own."""
    whole = np.abs(y[: len(y) // BLOCK * BLOCK]).reshape(-1, BLOCK)
    # Third highest, so that the first values of a leap do not hide the rest of it.
    top = np.pad(np.sort(whole, axis=1)[:, -IN_A_ROW], (2, 0), mode="edge")
    recent = np.maximum.reduce([top[2:], top[1:-1], top[:-2]])
    # KL that was exactly 0 had not been switched on yet.
    return np.repeat(np.r_[np.inf, np.where(recent > 0, recent, np.inf)], BLOCK)[: len(y)]
