"""A run's figures, verdict and findings: the one result behind page, command and Python."""

from dataclasses import dataclass

from rl_core.curves.checks import diagnose
from rl_core.curves.evidence import Evidence
from rl_core.curves.names import RECORD_NUMBER, is_reward, time_columns, x_candidates
from rl_core.curves.noise import mean
from rl_core.curves.run import Run
from rl_core.curves.trend import Direction
from rl_core.curves.verdict import Verdict, verdict
from rl_core.curves.wording import finding_words
from rl_core.finding import Finding
from rl_core.wording import listed

_STATES: dict[Verdict, str] = {
    "improving": "is improving",
    "declining": "is declining",
    "plateau": "is on a plateau",
    "collapsed": "has collapsed",
    "unclear": "cannot be judged yet",
}
_OF_THE_JUDGED_METRIC = ("collapse", "suspected_hacking")


@dataclass(frozen=True)
class RunSummary:
    """The figures cover the finite values of the current history, and are None without any.

    ``best`` is the highest value, or the lowest for a metric such as a loss. ``unchecked`` has
    a sentence for each check that the log lacks columns for.
    """

    name: str
    x: str
    metric: str
    points: int
    mean: float | None
    last10: float | None
    best: float | None
    slope: float | None
    trend: Direction
    verdict: Verdict
    reason: str
    metrics: tuple[str, ...]
    findings: tuple[Finding, ...]
    skipped: int
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    unchecked: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        """A reward can look well in a run that is not, so it also names the other findings."""
        kinds = (f.kind for f in self.findings if f.severity != "info" and f.kind != "collapse")
        names = [finding_words(kind) for kind in dict.fromkeys(kinds)]
        found = f" Also found: {listed(names)}." if names else ""
        return f"{self.name} {_STATES[self.verdict]}. {self.reason}{found}"

    @property
    def other_axes(self) -> tuple[str, ...]:
        """What else the run could be drawn along."""
        return (*x_candidates(self.metrics), *time_columns(self.metrics), RECORD_NUMBER)


def summarise(run: Run, metric: str | None = None) -> RunSummary:
    """Judge ``run`` by ``metric``, or by its reward."""
    evidence = Evidence(run, find_metric(run, metric))
    y = evidence.series.y
    state, reason = verdict(evidence)
    findings, unchecked = diagnose(evidence)
    if run.doubt and not metric:
        state, reason = "unclear", run.doubt
        findings = tuple(f for f in findings if f.kind not in _OF_THE_JUDGED_METRIC)
    return RunSummary(
        name=run.name,
        x=run.x_name,
        metric=evidence.metric,
        points=len(y),
        mean=mean(y) if len(y) else None,
        last10=mean(y[-10:]) if len(y) else None,
        best=float(y.max() if evidence.sign > 0 else y.min()) if len(y) else None,
        slope=evidence.trend.slope,
        trend=evidence.trend.direction,
        verdict=state,
        reason=reason,
        metrics=tuple(run.metrics),
        findings=findings,
        skipped=run.skipped,
        problems=run.problems,
        notes=run.notes + (() if metric else _stand_in_note(run)),
        unchecked=unchecked,
    )


def find_metric(run: Run, name: str | None) -> str:
    """The run's metric of that name, whatever its case and spacing; with no name, its reward."""
    if name is None or name in run.metrics:
        return name or run.reward
    alike = [metric for metric in run.metrics if _spelling(metric) == _spelling(name)]
    if len(alike) == 1:
        return alike[0]
    known = ", ".join(list(run.metrics)[:40]) + (", ..." if len(run.metrics) > 40 else "")
    raise ValueError(f"{run.name}: there is no metric {name!r}. Its metrics are: {known}.")


def _spelling(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _stand_in_note(run: Run) -> tuple[str, ...]:
    if is_reward(run.reward) or run.doubt:
        return ()
    return (f"{run.name}: no column of numbers is named like a reward, so {run.reward} is used.",)
