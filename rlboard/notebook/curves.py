"""What `rlboard.curve` returns. Plotly is imported only when something is drawn."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

from rl_core.curves.lens import Lens
from rl_core.curves.listing import Listing, RunRow
from rl_core.curves.run import Run
from rl_core.curves.view import view_run
from rl_core.curves.wording import finding_name
from rl_core.wording import counted, listed
from rlboard.curves import Curves, Judged, overlay_runs
from rlboard.notebook.markup import result_html
from rlboard.run_table import RUN_WORD_COLUMNS, run_columns, unchecked_notes

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True, eq=False, repr=False)
class ShownCurves(Curves):
    # These are no fields, so that `asdict` gives the figures without every point behind them.
    _series: ClassVar[dict[str, Run]] = {}
    _metric: ClassVar[str | None] = None

    @classmethod
    def of(cls, judged: Judged, metric: str | None) -> "ShownCurves":
        shown = cls(**vars(judged.result))
        vars(shown).update(_series={run.name: run for run in judged.runs}, _metric=metric)
        return shown

    @property
    def headline(self) -> str:
        if len(self) == 1:
            return self[0].headline
        return Listing(tuple(RunRow(run, (), {}, (), False) for run in self), {}).headline

    def plot(self, run: int | str | None = None) -> "go.Figure":
        """The Training page's chart of one run, by name or position, or of all runs together."""
        from plots.training import overlay_chart, reward_and_ratings

        names = [summary.name for summary in self]
        if run is None and len(names) > 1:
            runs = [self._series[name] for name in sorted(names)]
            return overlay_chart(overlay_runs(runs, self._metric))
        if isinstance(run, str) and run not in names:
            raise ValueError(f"There is no run called {run!r}. The runs are {listed(names, 20)}.")
        summary = self[0 if run is None else run]
        rated = [each for each in self.checkpoints if each.run == summary.name]
        return reward_and_ratings(view_run(self._series[summary.name], summary, Lens()), rated)

    def __eq__(self, other: object) -> bool:
        """A dataclass would differ from the plain `Curves` with the same figures."""
        if not isinstance(other, Curves):
            return NotImplemented
        return all(getattr(self, f.name) == getattr(other, f.name) for f in fields(Curves))

    __hash__ = Curves.__hash__

    def __repr__(self) -> str:
        return f"<Curves of {counted(len(self), 'run')}: {self.headline}>"

    def _repr_html_(self) -> str:
        findings = [
            f"{f'{run.name}: ' * (len(self) > 1)}{finding_name(finding.kind)}. {finding.message}"
            + f" Try: {finding.advice}" * bool(finding.advice)
            for run in self
            for finding in run.findings
        ]
        best = (f"{rated.run}: {rated.headline}" for rated in self.checkpoints)
        remarks = [*findings, *best, *self.messages, *unchecked_notes(self.runs)]
        return result_html(self.headline, run_columns(self.runs), RUN_WORD_COLUMNS, remarks)
