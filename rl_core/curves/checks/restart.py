"""The run was resumed from an earlier step."""

from rl_core.curves.evidence import Evidence
from rl_core.curves.wording import position
from rl_core.finding import Finding
from rl_core.wording import counted


def restart(evidence: Evidence) -> Finding | None:
    run = evidence.run
    if not run.restarts:
        return None
    last = run.restarts[-1]
    times = "once" if len(run.restarts) == 1 else f"{len(run.restarts):,} times"
    latest = "most recently " if len(run.restarts) > 1 else ""
    return Finding(
        "restart",
        f"The run restarted {times}, {latest}going back from {evidence.place(last.reached)} to "
        f"{position(last.at)}. The figures leave out {counted(run.replaced, 'replaced record')}.",
        at=last.at,
        advice="If these are separate runs, give each its own file or add a run column.",
        severity="info",
        metric=evidence.metric,
    )
