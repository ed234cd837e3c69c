"""The checks run on every run. A new finding is one module here, and one line in ``CHECKS``."""

from collections.abc import Callable

from rl_core.curves.checks.clip_saturation import clip_saturation
from rl_core.curves.checks.collapse import collapse
from rl_core.curves.checks.dead_component import dead_component
from rl_core.curves.checks.entropy_collapse import entropy_collapse
from rl_core.curves.checks.gradient_spike import gradient_spike
from rl_core.curves.checks.kl_drift import kl_drift
from rl_core.curves.checks.kl_spike import kl_spike
from rl_core.curves.checks.length_growth import length_growth
from rl_core.curves.checks.no_signal import no_signal
from rl_core.curves.checks.non_finite import non_finite
from rl_core.curves.checks.restart import restart
from rl_core.curves.checks.suspected_hacking import suspected_hacking
from rl_core.curves.checks.truncated_completions import truncated_completions
from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.wording import finding_name
from rl_core.finding import Finding

CHECKS: dict[str, Callable[[Evidence], Finding | Lacks | None]] = {
    check.__name__: check
    for check in (
        restart,
        dead_component,
        gradient_spike,
        non_finite,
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


def diagnose(evidence: Evidence) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
    """The findings, and a sentence for each check that the log lacks columns for."""
    outcomes = {kind: check(evidence) for kind, check in CHECKS.items()}
    found = [outcome for outcome in outcomes.values() if isinstance(outcome, Finding)]
    unchecked = tuple(
        f"{not_checked(kind)} needs {outcome.needs}."
        for kind, outcome in outcomes.items()
        if isinstance(outcome, Lacks)
    )
    x = evidence.run.metrics[evidence.metric].x
    return _causes_first(found, SAME_TIME * float(x[-1] - x[0]) if len(x) else 0.0), unchecked


def not_checked(kind: str) -> str:
    """How the sentence about an unchecked kind begins."""
    return f"{finding_name(kind)}: the check"


def _causes_first(found: list[Finding], slack: float) -> tuple[Finding, ...]:
    """In the order of ``CHECKS``, except that nothing causes what began clearly before it."""
    waiting, ordered = list(found), []
    while waiting:
        earliest = min(finding.at or 0.0 for finding in waiting)
        ordered.append(next(f for f in waiting if (f.at or 0.0) <= earliest + slack))
        waiting.remove(ordered[-1])
    return tuple(ordered)
