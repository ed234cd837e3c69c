"""A metric became NaN or infinite."""

import numpy as np

from rl_core.curves.evidence import Evidence
from rl_core.curves.run import Series
from rl_core.curves.wording import plain, title
from rl_core.finding import Finding
from rl_core.wording import counted, listed


def non_finite(evidence: Evidence) -> Finding | None:
    broken = {
        name: bad for name, series in evidence.run.metrics.items() if len(bad := _broken(series))
    }
    if not broken:
        return None
    first, *others = sorted(broken, key=lambda name: (broken[name].x[0], name != evidence.metric))
    bad = broken[first]
    ongoing = any(not np.isfinite(evidence.run.metrics[name].y[-1]) for name in broken)
    return Finding(
        "non_finite",
        f"{title(first)} became {'NaN' if np.isnan(bad.y[0]) else 'infinite'} at "
        f"{evidence.place(bad.x[0])} ({counted(len(bad), 'value')} not finite in all)."
        + (f" Also affected: {listed([plain(name) for name in others])}." if others else ""),
        at=float(bad.x[0]),
        advice="Look for a division by zero or an overflow there. If the weights are affected, "
        "resume from an earlier checkpoint with a lower learning rate or clipped gradients.",
        severity="critical" if ongoing else "warning",
        metric=first,
    )


def _broken(series: Series) -> Series:
    """Values that are not finite, after one that was: a mean over no episodes yet is no fault."""
    if len(series.finite) == len(series):
        return Series(series.x[:0], series.y[:0])
    finite = np.isfinite(series.y)
    bad = ~finite & np.logical_or.accumulate(finite)
    return Series(series.x[bad], series.y[bad])
