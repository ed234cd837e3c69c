"""Versions in their order, each with its interval."""

from collections.abc import Sequence
from os.path import commonprefix

from plots.theme import (
    BLUE,
    GREEN,
    GREY,
    RED,
    PlotlyFigure,
    error_bars,
    faded,
    figure,
    literal,
    short_label,
)
from rl_core.picture import Version

_LOOKS = {
    "worse": ("Worse than before", RED, "triangle-down"),
    "better": ("Better than the one before", GREEN, "triangle-up"),
    "unclear": ("No clear change", BLUE, "circle"),
}


def timeline(versions: Sequence[Version], measure: str, is_share: bool) -> PlotlyFigure:
    """The versions in order, with their intervals. A point's `customdata` is its version's name."""
    chart = figure(280, y=literal(measure), showlegend=True)
    places = {version.name: place for place, version in enumerate(versions)}
    chart.add_scatter(
        x=list(places.values()),
        y=[version.value for version in versions],
        mode="lines",
        line={"color": faded(GREY, 0.6), "width": 1.5},
        hoverinfo="skip",
        showlegend=False,
    )
    for verdict, (name, colour, symbol) in _LOOKS.items():
        own = [version for version in versions if version.verdict == verdict]
        chart.add_scatter(
            x=[places[version.name] for version in own],
            y=[version.value for version in own],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 12},
            error_y=error_bars(((v.value, v.low, v.high) for v in own), thickness=1.5),
            customdata=[version.name for version in own],
            hovertext=[literal(version.name) for version in own],
            hovertemplate="%{hovertext}: %{y}<extra></extra>",
        )
    labels = [short_label(name, 24) for name in without_shared_start(list(places))]
    every = -(-len(labels) // 20) or 1
    chart.update_xaxes(
        tickvals=list(places.values())[::every], ticktext=labels[::every], showgrid=False
    )
    form = ".0%" if is_share else ".4~g"
    return chart.update_yaxes(tickformat=form, hoverformat=".1%" if is_share else form)


def without_shared_start(names: Sequence[str]) -> list[str]:
    """The names without the start that they share.

    `mockllm/m-v1.9` and `mockllm/m-v1.10` become `v1.9` and `v1.10`.
    """
    shared = commonprefix(names)  # noqa: RUF071  They are names, not paths.
    cut = max(shared.rfind(mark) for mark in "/-_ @") + 1
    is_date = shared[:cut].rstrip("-_")[-1:].isdigit()
    return [name if is_date else name[cut:] or name for name in names]
