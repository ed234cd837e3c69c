"""KL creeps up to a high level with nothing to show for it. KL that grows and pays is healthy."""

from rl_core.curves.checks.kl_spike import kl_leap
from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.growth import gains, grew, growth
from rl_core.curves.names import words
from rl_core.curves.signals import Signal, divergences
from rl_core.curves.wording import number, plain, title
from rl_core.finding import Finding

# In fewer, noise too often hides what a run that is still learning has gained.
FEWEST_VALUES = 150
GROWTH = 3.0
SMALLEST_NATS = 0.5
# TRL's objective/kl is summed over the tokens of a completion.
SMALLEST_SUMMED_NATS = 25.0


def kl_drift(evidence: Evidence) -> Finding | Lacks | None:
    signals = divergences(evidence.run)
    if not signals:
        return Lacks("a KL divergence, such as kl or approx_kl")
    return next(filter(None, (_drift(evidence, signal) for signal in signals)), None)


def _drift(evidence: Evidence, signal: Signal) -> Finding | None:
    series = signal.series
    floor = SMALLEST_SUMMED_NATS if "objective" in words(signal.name) else SMALLEST_NATS
    if len(series) < FEWEST_VALUES or series.y.max() < floor:
        return None
    if (leap := kl_leap(signal)) and leap.sustained:
        return None  # That is a kl_spike.
    # Not from the very start, since KL begins at zero and so always multiplies.
    for start in (len(series) * eighth // 8 for eighth in (2, 4, 5)):
        before, now, at = growth(series, start)
        if now < floor or not grew(series, start, GROWTH):
            continue
        gained = gains(evidence, series, start)
        if gained and not any(gained.values()):
            return Finding(
                "kl_drift",
                f"{title(signal.name)} crept from about {number(before)} to {number(now)}, "
                f"starting near {evidence.place(at)}, with no clear gain in "
                f"{' or '.join(map(plain, gained))}.",
                at=at,
                advice="The policy keeps moving with little to show for it. Read recent samples, "
                "then raise the KL penalty or lower the learning rate, or stop and keep a "
                "checkpoint from before that point.",
                metric=signal.name,
            )
    return None
