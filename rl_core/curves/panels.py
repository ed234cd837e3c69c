"""The panels that a run's columns allow, beside its reward."""

from collections.abc import Iterator, Sequence

from rl_core.curves import signals
from rl_core.curves.lens import Lens
from rl_core.curves.names import words
from rl_core.curves.run import Run
from rl_core.curves.view import Line, Panel
from rl_core.curves.wording import title

_RATES = {
    "True positives (caught)": ("tp rate", "true positive rate", "tpr", "detection rate"),
    "False positives (false alarms)": ("fp rate", "false positive rate", "fpr"),
    "False negatives (missed)": ("fn rate", "false negative rate", "fnr"),
}
_SPREADS = frozenset({"std", "min", "max", "coef"})


def panels(run: Run, metric: str, also: Sequence[str], lens: Lens) -> tuple[Panel, ...]:
    """The usual panels, then one for each metric in ``also``."""
    alone = dict.fromkeys((*_watched(run), *also))
    singles = (
        Panel(title(name), "", (lens.line(title(name), run.metrics[name]),))
        for name in alone
        if name != metric and name in run.metrics
    )
    return (*_rates(run, lens), *_bonus(run, lens), *singles)


def by_prefix(metrics: Sequence[str], search: str = "") -> dict[str, list[str]]:
    """The metrics that hold every word of `search`, by what comes before their first slash."""
    found: dict[str, list[str]] = {}
    for name in sorted(metrics, key=lambda name: ("/" in name, name.casefold())):
        if all(word in name.casefold() for word in search.casefold().split()):
            found.setdefault(name.partition("/")[0] if "/" in name else "No prefix", []).append(
                name
            )
    return found


def in_use(run: Run, *spellings: str) -> str | None:
    """The metric with one of these names, unless the logger only filled in its default."""
    for name, series in run.metrics.items():
        if " ".join(words(name)) in spellings and name not in run.unused and len(series.finite):
            return name
    return None


def _rates(run: Run, lens: Lens) -> Iterator[Panel]:
    lines = tuple(
        lens.line(label, run.metrics[name], fewest=2)
        for label, spellings in _RATES.items()
        if (name := in_use(run, *spellings))
    )
    if lines:
        yield Panel("Detection quality", "Rate", lines)


def _bonus(run: Run, lens: Lens) -> Iterator[Panel]:
    def unsmoothed(label: str, spelling: str) -> Line | None:
        if name := in_use(run, spelling):
            series = run.metrics[name].finite
            return Line(label, lens.points(series.x, series.y))
        return None

    bonus = unsmoothed("Terminal bonus", "terminal bonus")
    milestones = unsmoothed("Milestones", "milestone")
    if bonus:
        heading = "Terminal bonus and milestones" if milestones else bonus.label
        yield Panel(heading, bonus.label, (bonus,), milestones, filled=True)
    elif milestones:
        yield Panel(milestones.label, "", (milestones,))


def _watched(run: Run) -> Iterator[str]:
    if run.evaluation:
        yield run.evaluation
    if name := in_use(run, "exp accuracy"):
        yield name
    length = signals.completion_length(run)
    found = [signals.entropy(run), *signals.divergences(run)[:1], length]
    yield from (signal.name for signal in found if signal and run.metrics[signal.name].varies)
    parts = {name: set(words(name)) for name in run.metrics if name not in run.components.values()}
    for wanted in ({"loss"},) if length else ({"len", "length", "l"}, {"loss"}):
        named = [
            name
            for name, found in parts.items()
            if found & wanted and not found & _SPREADS and run.metrics[name].varies
        ]
        if named:
            yield min(named, key=lambda name: len(parts[name]))
