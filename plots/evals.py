"""Models' scores on a benchmark, their differences by category, and what they cost."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from plots.theme import (
    BLUE,
    DASHED,
    GREY,
    RED,
    PlotlyFigure,
    error_bars,
    figure,
    literal,
    rows_figure,
    short_label,
)
from rl_core.curves.wording import title
from rl_core.samples.evidence import Slice
from rl_core.samples.scores import Benchmark, ModelScore

MOST_ROWS = 50
_bars = partial(error_bars, color=GREY, thickness=1.5)


def model_scores(benchmark: Benchmark) -> PlotlyFigure:
    models = [model for model in benchmark.models if model.score is not None][:MOST_ROWS]
    chart = _rows([model.name for model in models], f"{_axis(benchmark)}, with 95% interval")
    chart.add_scatter(
        x=[model.score for model in models],
        y=list(range(len(models))),
        error_x=_bars((m.score, m.ci_lower, m.ci_upper) for m in models),
        **_points(benchmark, models),
    )
    return chart.update_xaxes(tickformat=_ticks(benchmark))


def slice_differences(benchmark: Benchmark, a: str, b: str, found: Sequence[Slice]) -> PlotlyFigure:
    """Two models' difference in each slice. A slice with no winner is grey."""
    half = MOST_ROWS // 2
    found = found if len(found) <= MOST_ROWS else [*found[:half], *found[-half:]]
    chart = _rows([each.value for each in found], f"{short_label(a)} minus {short_label(b)}")
    chart.add_scatter(
        x=[each.difference for each in found],
        y=list(range(len(found))),
        mode="markers",
        marker={"color": [{a: BLUE, b: RED}.get(s.winner or "", GREY) for s in found], "size": 11},
        error_x=_bars([(s.difference, s.ci_lower, s.ci_upper) for s in found]),
        hovertext=[f"{literal(s.value)}: {benchmark.gap(s.difference)}" for s in found],
        hovertemplate="%{hovertext}<extra></extra>",
    )
    chart.add_vline(0, line=DASHED)
    return chart.update_xaxes(tickformat=_ticks(benchmark), rangemode="tozero")


def score_against(benchmark: Benchmark, amount: str) -> PlotlyFigure:
    """Each model's score against what it spends. `amount` is `cost` or `tokens`."""
    models = [m for m in benchmark.models if getattr(m, amount) and m.score is not None]
    chart = figure(380, f"{amount.title()} per sample", _axis(benchmark), showlegend=False)
    chart.add_scatter(
        x=[getattr(model, amount) for model in models],
        y=[model.score for model in models],
        error_y=_bars((m.score, m.ci_lower, m.ci_upper) for m in models),
        text=[short_label(model.name, 28) for model in models],
        textposition="top right",
        cliponaxis=False,
        **_points(benchmark, models) | {"mode": "markers+text"},
    )
    most = max(getattr(model, amount) for model in models)
    return chart.update_xaxes(range=[0, 1.2 * most]).update_yaxes(tickformat=_ticks(benchmark))


def _axis(benchmark: Benchmark) -> str:
    return literal(title(benchmark.metric))


def _ticks(benchmark: Benchmark) -> str:
    return ".3~%" if benchmark.is_share else ".4~g"


def _rows(names: Sequence[str], axis: str) -> PlotlyFigure:
    labels, height = list(map(short_label, names)), 80 + 30 * max(3, len(names))
    return rows_figure(labels, height, axis, 0.6, showlegend=False, margin={"t": 8})


def _points(benchmark: Benchmark, models: Sequence[ModelScore]) -> dict[str, Any]:
    return {
        "mode": "markers",
        "marker": {
            "color": [GREY if model.name == benchmark.baseline else BLUE for model in models],
            "size": 11,
        },
        "hovertext": [f"{literal(m.name)}: {benchmark.shown(m.score)}" for m in models],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }
