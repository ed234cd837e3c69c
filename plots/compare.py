"""Groups of runs, and the differences between them."""

from plots.theme import (
    BLUE,
    DASHED,
    GREY,
    PALETTE,
    PlotlyFigure,
    error_bars,
    faded,
    figure,
    literal,
    rows_figure,
    short_label,
)
from rl_core.compare.result import Comparison
from rl_core.curves.wording import title


def group_curves(comparison: Comparison) -> PlotlyFigure:
    """Mean curves across seeds; for a table of scores, performance profiles."""
    if comparison.x is None:
        chart = figure(380, "Score", "Share of runs above that score").update_yaxes(
            tickformat=".0%"
        )
    else:
        chart = figure(380, literal(title(comparison.x)), literal(title(comparison.metric)))
    for index, group in enumerate(comparison.groups):
        if band := group.curve:
            colour, legend = PALETTE[index % len(PALETTE)], {"legendgroup": group.name}
            chart.add_scatter(
                x=band.x + band.x[::-1] if band.lower else (),
                y=band.lower + band.upper[::-1],
                mode="none",
                fill="toself",
                fillcolor=faded(colour, 0.15),
                hoverinfo="skip",
                showlegend=False,
                **legend,
            )
            line = {"mode": "lines", "line": {"color": colour, "width": 2.5}}
            chart.add_scatter(x=band.x, y=band.y, name=short_label(group.name), **line, **legend)
    if comparison.stretch:
        chart.add_vrect(
            *comparison.stretch, fillcolor=faded(GREY, 0.15), line_width=0, layer="below"
        )
    return chart.update_layout(hovermode="x unified", showlegend=True).update_yaxes(
        hoverformat=".4~g"
    )


def group_results(comparison: Comparison) -> PlotlyFigure:
    """Each group's figure with its interval, over its seeds."""
    groups = comparison.groups
    axis = "Seeds and their mean" if comparison.x else "Interquartile mean (IQM)"
    axis = "Runs and their mean" if comparison.mixed else axis
    axis = "Pass rate" if comparison.is_paired else axis
    chart = _rows([group.name for group in groups], f"{axis}; {comparison.better} is better")
    for row, group in enumerate(groups):
        colour = PALETTE[row % len(PALETTE)]
        chart.add_scatter(
            x=[value for _, value in group.results],
            y=[row + 0.25] * len(group.results),
            text=[literal(name) for name, _ in group.results],
            mode="markers",
            marker={"color": faded(colour, 0.5), "size": 7},
            hovertemplate="%{text}: %{x:.4~g}<extra></extra>",
        )
        if group.diverged:
            lost = f"{len(group.diverged)} of {group.seeds} diverged"
            place = {
                "xref": "paper",
                "x": 0,
                "y": row - 0.3 if group.runs else row,
                "xanchor": "left",
            }
            chart.add_annotation(text=lost, showarrow=False, font={"color": colour}, **place)
        if group.figure is not None:
            _add_interval(chart, row, group.figure, group.ci_lower, group.ci_upper, colour)
    return chart


def pair_differences(comparison: Comparison) -> PlotlyFigure:
    """The best group's difference from each other.

    An interval that crosses zero is grey: it has no winner.
    """
    pairs = [pair for pair in comparison.pairs if comparison.best in (pair.a, pair.b)]
    chart = _rows([f"{pair.a} − {pair.b}" for pair in pairs], "Difference")
    for row, pair in enumerate(pairs):
        colour = BLUE if pair.winner else GREY
        if pair.difference is None:
            text = f"Every seed of {short_label(pair.less_stable or '')} diverged"
            chart.add_annotation(xref="paper", x=0.5, y=row, text=text, showarrow=False)
        else:
            _add_interval(chart, row, pair.difference, pair.ci_lower, pair.ci_upper, colour)
    return chart.add_vline(0, line=DASHED).update_xaxes(rangemode="tozero")


def improvement_chances(comparison: Comparison) -> PlotlyFigure:
    pairs = [pair for pair in comparison.pairs if pair.difference is not None]
    chart = _rows([f"{pair.a} beats {pair.b}" for pair in pairs], "Probability of improvement")
    for row, pair in enumerate(pairs):
        chance = pair.probability_of_improvement or 0.0
        _add_interval(chart, row, chance, pair.improvement_lower, pair.improvement_upper, BLUE)
    chart.add_vline(0.5, line=DASHED)
    return chart.update_xaxes(range=[0, 1.02], tickformat=".0%")


def _rows(names: list[str], axis: str) -> PlotlyFigure:
    labels, height = list(map(short_label, names)), 90 + 44 * max(2, len(names))
    return rows_figure(labels, height, axis, 0.6, showlegend=False, margin={"t": 8})


def _add_interval(
    chart: PlotlyFigure,
    row: int,
    value: float,
    lower: float | None,
    upper: float | None,
    colour: str,
) -> None:
    chart.add_scatter(
        x=[value],
        y=[row],
        mode="markers",
        marker={"color": colour, "size": 11},
        error_x=error_bars([(value, lower, upper)], thickness=2, width=6),
        hovertemplate="%{x:.4~g}<extra></extra>",
    )
