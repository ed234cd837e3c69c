"""KL leaps far above its own recent level.

KL is in nats whatever the reward, so an absolute floor is fair. Its usual estimators have heavy
tails, so one value alone must leap much further than several in a row.
"""

from dataclasses import dataclass

import numpy as np

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.signals import Signal, divergences
from rl_core.curves.wording import number, title
from rl_core.finding import Finding, Severity
from rl_core.typing import FloatArray

BLOCK = 10
IN_A_ROW = 3
SUSTAINED_LEAP = 6.0
LONE_LEAP = 30.0
SMALLEST_NATS = 0.1


@dataclass(frozen=True)
class _Spike:
    signal: Signal
    index: int
    usual: float
    sustained: bool


def kl_spike(evidence: Evidence) -> Finding | Lacks | None:
    signals = divergences(evidence.run)
    if not signals:
        return Lacks("a KL divergence, such as kl or approx_kl")
    spikes = [spike for signal in signals if (spike := _find(signal))]
    if not spikes:
        return None
    spike = min(spikes, key=lambda s: (not s.sustained, s.signal.series.x[s.index]))
    x, y = spike.signal.series.x[spike.index :], spike.signal.series.y[spike.index :]
    now = float(np.median(y[-BLOCK:]))
    lasts = spike.sustained and now > SUSTAINED_LEAP / 2 * spike.usual
    severity: Severity = "warning" if spike.sustained else "info"
    return Finding(
        "kl_spike",
        f"{title(spike.signal.name)} leapt from about {number(spike.usual)} to "
        f"{number(y[: 2 * BLOCK].max())} at {evidence.place(x[0])}"
        + (f", and is still about {number(now)}." if lasts else ", and came back."),
        at=float(x[0]),
        advice="The policy moved too far at once. Lower the learning rate, clip gradients or "
        "raise the KL penalty, and if the reward suffered, resume from before that point.",
        severity=severity,
        metric=spike.signal.name,
    )


def _find(signal: Signal) -> _Spike | None:
    y = signal.series.y
    if len(y) < BLOCK + IN_A_ROW or y.max() < SMALLEST_NATS:
        return None
    usual = _usual(y)
    lowest_ahead = np.minimum.reduce([y[k : len(y) - IN_A_ROW + k + 1] for k in range(IN_A_ROW)])
    # A half-written line may hold "2.5" of "2.5e-05", or "40" of step 400. So a value never counts
    # alone if it is the last, or if it repeats a step.
    alone = np.where(np.diff(signal.series.x, prepend=-np.inf) > 0, y, 0)[:-1]
    for level, leap in ((lowest_ahead, SUSTAINED_LEAP), (alone, LONE_LEAP)):
        over = (level / leap > usual[: len(level)]) & (level > SMALLEST_NATS)
        if over.any():
            index = int(np.argmax(over))
            return _Spike(signal, index, float(usual[index]), level is lowest_ahead)
    return None


def _usual(y: FloatArray) -> FloatArray:
    """At each value, the top of the ordinary range in the three blocks before its own."""
    whole = np.abs(y[: len(y) // BLOCK * BLOCK]).reshape(-1, BLOCK)
    # Third highest, so that the first values of a leap do not hide the rest of it.
    top = np.pad(np.sort(whole, axis=1)[:, -IN_A_ROW], (2, 0), mode="edge")
    recent = np.maximum.reduce([top[2:], top[1:-1], top[:-2]])
    # KL that was exactly 0 had not been switched on yet.
    return np.repeat(np.r_[np.inf, np.where(recent > 0, recent, np.inf)], BLOCK)[: len(y)]
