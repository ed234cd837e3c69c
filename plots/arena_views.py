"""Charts of an arena's pairs, groups, history, audit and plan."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from arena.audit.check import Check, CheckFigure, value_text
from arena.ranking.leaderboard import Standing
from arena.ranking.planning import Plan
from arena.ranking.wording import interval_text, rank_range_text
from arena.views.groups import RatingTracks, SideBySide
from arena.views.head_to_head import Duel, WinMatrix
from plots.theme import (
    BLUE,
    DASHED,
    DIVERGING,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    SKY,
    PlotlyFigure,
    error_bars,
    faded,
    figure,
    literal,
    rows_figure,
    short_label,
)
from rl_core.wording import count_text

if TYPE_CHECKING:  # It needs much of SciPy, which a plain ranking does not.
    from arena.people.validation import Validation

MatrixCells = Literal["observed", "predicted", "battles"]
_MOST_LABELLED = 20


def matrix_heatmap(matrix: WinMatrix, shown: MatrixCells) -> PlotlyFigure:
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
    cell = 40 if size <= _MOST_LABELLED else 12
    return _grid(matrix.models, matrix.models, values, text, hover, cell, colorbar=bar, **scale)


def rank_grid(ranks: SideBySide) -> PlotlyFigure:
    rows = list(zip(*(group.standings for group in ranks.groups), strict=True))
    names = [f"{group.name} ({count_text(group.battles)})" for group in ranks.groups]
    return _grid(
        names,
        ranks.models,
        [[model and model.rank for model in row] for row in rows],
        [[_rank_text(model) for model in row] for row in rows],
        [[_standing_text(model) for model in row] for row in rows],
        cell=66,
        colorscale=((0, SKY), (1, "#eef3f8")),
        textfont={"size": 13, "color": "#1a1a1a"},
        showscale=False,
    )


def gap_interval(duel: Duel) -> PlotlyFigure:
    """The gap between two models, with its interval. Right of zero, the first model is better."""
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
        error_x=error_bars([(gap, lower, upper)], thickness=3, width=8),
        hovertemplate="%{x:.1f} points<extra></extra>",
    )
    chart.add_vline(0, line=DASHED)
    labels = {"right": f"← {short_label(duel.b.name)}  ", "left": f"  {short_label(duel.a.name)} →"}
    for anchor, text in labels.items():
        chart.add_annotation(x=0, y=1.3, yref="paper", text=text, xanchor=anchor, showarrow=False)
    return chart.update_xaxes(range=[-reach, reach]).update_yaxes(visible=False, fixedrange=True)


def rating_history(history: RatingTracks) -> PlotlyFigure:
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
    across: Sequence[str],
    down: Sequence[str],
    values: Any,
    text: Any,
    hover: Any,
    cell: int,
    **style: Any,
) -> PlotlyFigure:
    """A heatmap with text in its cells. `cell` is the width in pixels that a cell's text needs."""
    narrowest = 7 * min(32, max(map(len, down), default=0)) + 50 + cell * len(across)
    chart = figure(150 + min(34 * len(down), 720), margin={"t": 8}, meta={"narrowest": narrowest})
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
    chart.update_xaxes(side="top", autotickangles=[0, -35], ticklabeloverflow="allow")
    return chart.update_yaxes(autorange="reversed", ticklabelstandoff=6)


def _pair_text(matrix: WinMatrix, i: int, j: int) -> str:
    predicted, battles = matrix.predicted[i][j], matrix.battles[i][j]
    seen = "They have not met"
    if battles is not None:
        seen = f"{matrix.observed[i][j]:.1%} in {count_text(battles)} battles"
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


DRAWN_ROWS = 15
LONGEST_LABEL = 56


def check_figures(check: Check) -> PlotlyFigure:
    """One row a judge, pair or model, concerns first."""
    legend, rows = check.legend, dict(enumerate(check.figures[:DRAWN_ROWS]))
    chart = _rows([row.name for row in rows.values()], legend.value)
    references = {at: row.reference for at, row in rows.items() if row.reference is not None}
    if references:
        chart.add_scatter(
            x=list(references.values()),
            y=list(references),
            name=legend.reference,
            mode="markers",
            marker={"color": GREY, "symbol": "diamond-open", "size": 11, "line": {"width": 1.5}},
            hovertext=[
                f"{legend.reference}: {value_text(x, legend.unit)}" for x in references.values()
            ],
            hoverinfo="text",
        )
    for flagged in (False, True):
        if alike := {at: row for at, row in rows.items() if row.flagged == flagged}:
            _add_dots(chart, check, alike, flagged)
    if legend.line is not None:
        chart.add_vline(legend.line, line={"color": GREY, "dash": "dot", "width": 1.5})
    if legend.unit == "share":
        chart.update_xaxes(tickformat=".0%", range=[-0.02, 1.02])
    else:
        chart.update_xaxes(rangemode="tozero")
    return chart.update_layout(showlegend=len(chart.data) > 1)


def _add_dots(
    chart: PlotlyFigure, check: Check, rows: dict[int, CheckFigure], flagged: bool
) -> None:
    colour = RED if flagged else BLUE
    chart.add_scatter(
        x=[row.value for row in rows.values()],
        y=list(rows),
        name="Concern" if flagged else "No concern",
        mode="markers",
        marker={"color": colour, "size": 10, "symbol": "square" if flagged else "circle"},
        error_x=error_bars(((r.value, r.low, r.high) for r in rows.values()), color=colour),
        hovertext=[_hover(check, row) for row in rows.values()],
        hoverinfo="text",
    )


def _hover(check: Check, row: CheckFigure) -> str:
    unit = check.legend.unit
    text = f"<b>{literal(row.name)}</b><br>{check.legend.value}: {value_text(row.value, unit)}"
    if row.low is None or row.high is None:
        return text
    return f"{text} ({value_text(row.low, unit)} to {value_text(row.high, unit)})"


def corrected_ratings(found: "Validation") -> PlotlyFigure:
    """Each model's rating by the judge, by people, and by both, with 95% intervals."""
    models = found.ratings[:DRAWN_ROWS]
    labels = [short_label(model.name) for model in models]
    chart = rows_figure(labels, 120 + 56 * len(models), "Rating, with its 95% interval")
    ways = (
        ("The judge alone", -0.24, GREY, "diamond", [model.judge for model in models]),
        ("People alone", 0.0, ORANGE, "square", [model.people for model in models]),
        ("Corrected", 0.24, BLUE, "circle", [model.corrected for model in models]),
    )
    for name, offset, colour, symbol, ratings in ways:
        rows = {row: rating for row, rating in enumerate(ratings) if rating}
        chart.add_scatter(
            x=[rating.value for rating in rows.values()],
            y=[row + offset for row in rows],
            name=name,
            mode="markers",
            marker={"color": colour, "size": 9, "symbol": symbol},
            error_x={"array": [r.high - r.value for r in rows.values()], "color": colour},
            hovertext=[
                f"{name}: {r.value:.0f} ({r.low:.0f} to {r.high:.0f})" for r in rows.values()
            ],
            hoverinfo="text",
        )
    return chart.update_xaxes(tickformat="d")


def next_battles(plan: Plan) -> PlotlyFigure:
    """The most useful pairs."""
    pairs = plan.pairs[:DRAWN_ROWS]
    names = [f"{pair.a} against {pair.b}" for pair in pairs]
    chart = _rows(names, f"Battles, of {plan.budget:,}")
    return chart.add_bar(
        x=[pair.battles for pair in pairs],
        y=list(range(len(names))),
        orientation="h",
        marker={"color": BLUE},
        text=[f"{pair.battles:,}" for pair in pairs],
        textangle=0,
        hovertext=[literal(name) for name in names],
        hoverinfo="text",
    )


def _rows(names: Sequence[str], title: str) -> PlotlyFigure:
    height = 100 + len(names) * (30 if len(names) <= 8 else 23)
    return rows_figure([short_label(name, LONGEST_LABEL) for name in names], height, title)
