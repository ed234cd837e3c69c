"""Charts of a run's rollouts."""

from collections.abc import Sequence

from plots.theme import (
    GREY,
    PALETTE,
    PlotlyFigure,
    coordinates,
    faded,
    figure,
    literal,
    short_label,
)
from rl_core.curves.lens import Line
from rl_core.samples.phrases import Phrase


def phrase_chart(phrases: Sequence[Phrase]) -> PlotlyFigure:
    chart = figure(320, "Step", "Share of completions", showlegend=True, hovermode="x unified")
    for phrase in phrases:
        name = short_label(" ".join(phrase.text.split()))
        chart.add_scatter(**coordinates(phrase.steps, phrase.shares), name=name, mode="lines")
    return chart.update_yaxes(tickformat=".0%", range=[-0.02, 1.02])


def steps_chart(
    lines: Sequence[Line], y_label: str, marked: Sequence[tuple[float, float]], form: str = ""
) -> PlotlyFigure:
    """Lines by step.

    `marked` holds the stretches of steps that are on show, and `form` formats the y axis.
    """
    chart = figure(240, "Step", literal(y_label), showlegend=len(lines) > 1, hovermode="x")
    for line, colour in zip(lines, PALETTE, strict=False):
        points, mode = coordinates(line.raw.x, line.raw.y), "lines+markers"
        style = {"marker": {"size": 4, "color": colour}, "line": {"width": 1.5, "color": colour}}
        chart.add_scatter(**points, name=literal(line.label), mode=mode, **style)
    edge = {"color": GREY, "width": 2}
    for stretch in marked:
        chart.add_vrect(*stretch, fillcolor=faded(GREY, 0.2), line=edge, layer="below")
    return chart.update_yaxes(tickformat=form, hoverformat=form or ".4~g")
