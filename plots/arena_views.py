"""Charts of pairs, groups and history in an arena."""

from collections.abc import Sequence
from typing import Any, Literal

from arena.ranking.leaderboard import Standing
from arena.ranking.wording import interval_text, rank_range_text
from arena.views.groups import History, SideBySide
from arena.views.head_to_head import Duel, WinMatrix
from plots.theme import (
    BLUE,
    DIVERGING,
    GREY,
    PALETTE,
    SKY,
    PlotlyFigure,
    faded,
    figure,
    literal,
    short_label,
)
from rl_core.wording import count_text

Shown = Literal["observed", "predicted", "battles"]
_MOST_LABELLED = 20


def matrix_heatmap(matrix: WinMatrix, shown: Shown) -> PlotlyFigure:
    values = getattr(matrix, shown)
    size = len(matrix.models)
    hover = [[_pair_text(matrix, i, j) for j in range(size)] for i in range(size)]
    form = "{:,.0f}" if shown == "battles" else "{:.0%}"
    text = [
        ["" if v is None or size > _MOST_LABELLED else form.format(v) for v in r] for r in values
    ]
    scale: dict[str, Any] = {"colorscale": DIVERGING, "zmin": 0, "zmax": 1}
    scale["textfont"] = {"color": "#111"}
    if shown == "battles":
        scale = {"colorscale": "Blues", "zmin": 0}
    bar = {"thickness": 12, "outlinewidth": 0, "tickformat": "," if shown == "battles" else ".0%"}
    return _grid(matrix.models, matrix.models, values, text, hover, colorbar=bar, **scale)


def rank_grid(ranks: SideBySide) -> PlotlyFigure:
    rows = list(zip(*(group.standings for group in ranks.groups), strict=True))
    names = [f"{group.name} ({count_text(group.battles)})" for group in ranks.groups]
    return _grid(
        names,
        ranks.models,
        [[model and model.rank for model in row] for row in rows],
        [[_rank_text(model) for model in row] for row in rows],
        [[_standing_text(model) for model in row] for row in rows],
        colorscale=((0, SKY), (1, "#eef3f8")),
        textfont={"size": 13, "color": "#1a1a1a"},
        showscale=False,
    )


def gap_interval(duel: Duel) -> PlotlyFigure:
    """Right of zero, the first model is better."""
    gap = duel.gap or 0.0
    lower = gap if duel.gap_lower is None else duel.gap_lower
    upper = gap if duel.gap_upper is None else duel.gap_upper
    reach = 1.15 * max(abs(lower), abs(upper), 10)
    chart = figure(170, x="Difference in rating, with its 95% interval", showlegend=False)
    chart.add_scatter(
        x=[gap],
        y=[0],
        mode="markers",
        marker={"size": 13, "color": BLUE},
        error_x={"array": [upper - gap], "arrayminus": [gap - lower], "thickness": 3, "width": 8},
        hovertemplate="%{x:.1f} points<extra></extra>",
    )
    chart.add_vline(0, line={"color": GREY, "dash": "dash"})
    labels = {"right": f"← {short_label(duel.b.name)}  ", "left": f"  {short_label(duel.a.name)} →"}
    for anchor, text in labels.items():
        chart.add_annotation(x=0, y=1.3, yref="paper", text=text, xanchor=anchor, showarrow=False)
    return chart.update_xaxes(range=[-reach, reach]).update_yaxes(visible=False, fixedrange=True)


def rating_history(history: History) -> PlotlyFigure:
    chart = figure(460, y="Rating, with its 95% interval", hovermode="x unified")
    steps = [literal(step) for step in history.steps]
    for index, track in enumerate(history.tracks):
        colour, name = PALETTE[index % len(PALETTE)], short_label(track.model)
        bounds = zip(steps, track.lower, track.upper, strict=True)
        known = [row for row in bounds if None not in row]
        chart.add_scatter(
            x=[row[0] for row in known + known[::-1]],
            y=[row[1] for row in known] + [row[2] for row in known[::-1]],
            mode="lines",
            fill="toself",
            fillcolor=faded(colour, 0.1),
            line={"width": 6 if len(known) == 1 else 0, "color": faded(colour, 0.2)},
            hoverinfo="skip",
            showlegend=False,
            legendgroup=track.model,
        )
        line = {"mode": "lines+markers", "line": {"color": colour}, "legendgroup": track.model}
        chart.add_scatter(x=steps, y=track.rating, name=name, **line)
    chart.update_xaxes(type="category", categoryorder="array", categoryarray=steps)
    return chart.update_yaxes(hoverformat=".0f", tickformat="d")


def _grid(
    across: Sequence[str], down: Sequence[str], values: Any, text: Any, hover: Any, **style: Any
) -> PlotlyFigure:
    chart = figure(150 + min(34 * len(down), 720), margin={"t": 8})
    chart.add_heatmap(
        z=values,
        text=text,
        texttemplate="%{text}",
        hovertext=hover,
        hovertemplate="%{hovertext}<extra></extra>",
        hoverongaps=False,
        xgap=2,
        ygap=2,
        **style,
    )
    for update, names in ((chart.update_xaxes, across), (chart.update_yaxes, down)):
        labels = [short_label(name, 32) for name in names]
        update(tickvals=list(range(len(names))), ticktext=labels, showgrid=False, ticks="")
    chart.update_xaxes(side="top", autotickangles=[0, -35])
    return chart.update_yaxes(autorange="reversed", ticklabelstandoff=6)


def _pair_text(matrix: WinMatrix, i: int, j: int) -> str:
    observed, predicted, battles = (
        matrix.observed[i][j],
        matrix.predicted[i][j],
        matrix.battles[i][j],
    )
    seen = (
        "They have not met"
        if battles is None
        else f"{observed:.1%} in {count_text(battles)} battles"
    )
    names = f"{literal(matrix.models[i])} against {literal(matrix.models[j])}"
    return "" if predicted is None else f"{names}<br>{seen}<br>{predicted:.1%} predicted"


def _rank_text(model: Standing | None) -> str:
    if model is None:
        return ""
    unsure = model.rank_best != model.rank_worst
    return f"<b>{model.rank}</b>" + (f" ({model.rank_best}–{model.rank_worst})" if unsure else "")


def _standing_text(model: Standing | None) -> str:
    if model is None:
        return ""
    rating = f"Rating {model.rating:.0f} ({interval_text(model) or 'no interval'})"
    return f"{literal(model.name)}<br>{rating}<br>Could rank {rank_range_text(model)}"
