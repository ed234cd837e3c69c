"""Most samples fall outside PPO's clip range. Healthy runs pass 40% for a while."""

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.signals import clipped_share
from rl_core.curves.stretches import clearly_over, onset
from rl_core.curves.wording import plain
from rl_core.finding import Finding

FEWEST_VALUES = 10
SHARE_CLIPPED = 0.5


def clip_saturation(evidence: Evidence) -> Finding | Lacks | None:
    signal = clipped_share(evidence.run)
    if signal is None:
        return Lacks("the share of samples that PPO clips, such as clip_fraction or pg_clipfrac")
    x, y = signal.series.x, signal.series.y
    if len(y) < FEWEST_VALUES or not clearly_over(y, SHARE_CLIPPED):
        return None
    first = onset(y >= SHARE_CLIPPED)
    learning = evidence.improved_since(x[first])
    return Finding(
        "clip_saturation",
        f"{y[first:].mean():.0%} of samples since {evidence.place(x[first])} fell outside the "
        "clip range"
        + (f", though {plain(evidence.metric)} has improved since." if learning else "."),
        at=float(x[first]),
        advice="Each update moves the policy further than the clip range allows. Lower the "
        "learning rate, make fewer passes over each batch, or stop a pass at a target KL.",
        severity="info" if learning else "warning",
        metric=signal.name,
    )
