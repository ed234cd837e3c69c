"""A part of the reward never varies, so it teaches nothing."""

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.run import Run
from rl_core.curves.signals import reward_components
from rl_core.curves.wording import number, plain
from rl_core.finding import Finding
from rl_core.wording import counted, listed

FEWEST_VALUES = 20


def dead_component(evidence: Evidence) -> Finding | Lacks | None:
    run = evidence.run
    components = reward_components(run)
    if not components:
        return Lacks("the parts of the reward, such as rewards/NAME or breakdown_json")
    dead = {label: name for label, name in components.items() if _is_dead(run, name)}
    if not dead:
        return None
    series = [run.metrics[name].finite for name in dead.values()]
    named = [f"{plain(k)} (always {number(s.y[0])})" for k, s in zip(dead, series, strict=True)]
    subject = "reward component has" if len(dead) == 1 else "reward components have"
    return Finding(
        "dead_component",
        f"{len(dead):,} {subject} not varied in {counted(min(map(len, series)), 'value')}: "
        f"{listed(named)}.",
        at=float(series[0].x[0]),
        advice="A constant reward teaches nothing. Try it on a few sampled outputs: its pattern "
        "may never match, or it may be too hard or too easy to earn.",
        metric=next(iter(dead.values())),
    )


def _is_dead(run: Run, name: str) -> bool:
    series = run.metrics[name]
    if len(series.finite) < FEWEST_VALUES or series.varies:
        return False
    # A steady mean can hide variety within each batch.
    spread = run.metrics.get(name.removesuffix("/mean") + "/std")
    return spread is None or not spread.finite.y.any()
