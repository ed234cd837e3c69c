"""The checks run on every run. A new finding is one module here, and one line in ``CHECKS``."""

from collections.abc import Callable
from math import inf

from rl_core.curves.checks.completions import length_growth, truncated_completions
from rl_core.curves.checks.policy import (
    clip_saturation,
    entropy_collapse,
    entropy_explosion,
    kl_drift,
    kl_spike,
)
from rl_core.curves.checks.reward import collapse, dead_component, no_signal, suspected_hacking
from rl_core.curves.checks.sampler import sampler_gap
from rl_core.curves.checks.stability import gradient_spike, non_finite, restart, zero_loss
from rl_core.curves.evidence import JudgedRun, Lacks
from rl_core.curves.wording import finding_name
from rl_core.finding import Finding
from rl_core.progress import with_breaks

CHECKS: dict[str, Callable[[JudgedRun], Finding | Lacks | None]] = {
    check.__name__: check
    for check in (
        restart,
        dead_component,
        sampler_gap,
        gradient_spike,
        non_finite,
        zero_loss,
        entropy_explosion,
        kl_spike,
        clip_saturation,
        kl_drift,
        entropy_collapse,
        length_growth,
        truncated_completions,
        suspected_hacking,
        collapse,
        no_signal,
    )
}
"""By the kind of finding each reports, causes before their consequences."""

# Onsets are estimates, so those within this share of the run count as simultaneous.
SAME_TIME = 0.05


def diagnose(evidence: JudgedRun) -> tuple[tuple[Finding, ...], dict[str, str]]:
    """The findings, and by kind a sentence for each check that the log lacks columns for."""
    outcomes = {kind: check(evidence) for kind, check in with_breaks(CHECKS.items())}
    found = [outcome for outcome in outcomes.values() if isinstance(outcome, Finding)]
    unchecked = {
        kind: f"{finding_name(kind)}: the check needs {outcome.needs}."
        for kind, outcome in outcomes.items()
        if isinstance(outcome, Lacks)
    }
    x = evidence.run.metrics[evidence.metric].x
    return _causes_first(found, SAME_TIME * float(x[-1] - x[0]) if len(x) else 0.0), unchecked


def _causes_first(found: list[Finding], slack: float) -> tuple[Finding, ...]:
    """In the order of ``CHECKS``, except that nothing causes what began clearly before it.

    Nothing that began after a collapse is listed before it.
    """
    fell = next((finding.at or 0.0 for finding in found if finding.kind == "collapse"), inf)
    later = sorted((f for f in found if (f.at or 0.0) > fell), key=lambda f: f.at or 0.0)
    waiting, ordered = [finding for finding in found if finding not in later], []
    while waiting:
        earliest = min(finding.at or 0.0 for finding in waiting)
        ordered.append(next(f for f in waiting if (f.at or 0.0) <= earliest + slack))
        waiting.remove(ordered[-1])
    return (*ordered, *later)
