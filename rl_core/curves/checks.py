"""The checks run on every run. A new finding is one function under ``@check``."""

from collections.abc import Callable, Iterator

import numpy as np

from rl_core.curves.collapse import Collapse
from rl_core.curves.evidence import Evidence
from rl_core.curves.run import Series
from rl_core.curves.wording import count, number, plain, position, title
from rl_core.finding import Finding

Check = Callable[[Evidence], Iterator[Finding]]

CHECKS: dict[str, Check] = {}
"""By the kind of finding each reports, causes before their consequences."""


def check(function: Check) -> Check:
    CHECKS[function.__name__] = function
    return function


def findings(evidence: Evidence) -> tuple[Finding, ...]:
    return tuple(finding for function in CHECKS.values() for finding in function(evidence))


@check
def restart(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if not run.restarts:
        return
    last = run.restarts[-1]
    times = "once" if len(run.restarts) == 1 else f"{len(run.restarts):,} times"
    latest = "most recently " if len(run.restarts) > 1 else ""
    yield Finding(
        "restart",
        f"The run restarted {times}, {latest}going back from {evidence.place(last.reached)} to "
        f"{position(last.at)}. The figures leave out {count(run.replaced, 'replaced record')}.",
        at=last.at,
        advice="If these are separate runs, give each its own file or add a run column.",
        severity="info",
    )


@check
def non_finite(evidence: Evidence) -> Iterator[Finding]:
    broken = {
        name: bad for name, series in evidence.run.metrics.items() if len(bad := _broken(series))
    }
    if not broken:
        return
    first, *others = sorted(broken, key=lambda name: (broken[name].x[0], name != evidence.metric))
    bad = broken[first]
    also = ", ".join(plain(name) for name in others[:3])
    also += f" and {len(others) - 3} more" if len(others) > 3 else ""
    ongoing = any(not np.isfinite(evidence.run.metrics[name].y[-1]) for name in broken)
    yield Finding(
        "non_finite",
        f"{title(first)} became {'NaN' if np.isnan(bad.y[0]) else 'infinite'} at "
        f"{evidence.place(bad.x[0])} ({count(len(bad), 'value')} not finite in all)."
        + (f" Also affected: {also}." if others else ""),
        at=float(bad.x[0]),
        advice="Look for a division by zero or an overflow there. If the weights are affected, "
        "resume from an earlier checkpoint with a lower learning rate or clipped gradients.",
        severity="critical" if ongoing else "warning",
    )


def _broken(series: Series) -> Series:
    """Values that are not finite, after one that was: a mean over no episodes yet is no fault."""
    finite = np.isfinite(series.y)
    bad = ~finite & np.logical_or.accumulate(finite)
    return Series(series.x[bad], series.y[bad])


@check
def collapse(evidence: Evidence) -> Iterator[Finding]:
    if found := evidence.collapse:
        yield Finding(
            "collapse",
            describe_collapse(evidence, found),
            at=float(evidence.series.x[found.index]),
            advice="Resume from a checkpoint before that point with a lower learning rate, and "
            "check whether the task, the data or the reward changed there.",
            severity="critical",
        )


def describe_collapse(evidence: Evidence, found: Collapse) -> str:
    before, after, index = found.before, found.after, found.index
    return (
        f"{title(evidence.metric)} {'fell' if after < before else 'rose'} from about "
        f"{number(before)} to {number(after)} at {evidence.place(evidence.series.x[index])} "
        "and has not recovered."
    )
