"""Ratings with their intervals, best at the top."""

from collections.abc import Sequence

from arena.ranking.leaderboard import Leaderboard, Standing
from arena.ranking.wording import interval_text, rank_range_text
from plots.theme import (
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    PlotlyFigure,
    Trace,
    faded,
    figure,
    literal,
    rows_figure,
    scatter,
    short_label,
)
from rl_core.wording import count_text

#: How many models a chart shows, unless all are asked for.
DRAWN_MODELS = 30

_STYLES = {
    "Rating": (BLUE, "circle"),
    "Fixed": (PURPLE, "diamond"),
    "Provisional": (ORANGE, "circle-open"),
}


def rating_intervals(board: Leaderboard, top: int | None = None) -> PlotlyFigure:
    """The first `top` ranked models. Disconnected ones share no scale with them, so stay out."""
    models = [model for model in board.models if model.rank is not None][:top]
    size = len(models)
    labels, height = [short_label(m.name) for m in models], 110 + size * (34 if size <= 12 else 22)
    chart = rows_figure(labels, height, "Rating, with its 95% interval")
    edges = _edges(models)
    for kind, (colour, symbol) in _STYLES.items():
        rows = {row: model for row, model in enumerate(models) if _kind(model) == kind}
        if rows:
            if board.ci.method != "none":
                chart.add_trace(_intervals(rows, kind, colour, edges))
            chart.add_trace(_ratings(rows, kind, colour, symbol))
    chart.update_xaxes(tickformat="d")
    return chart.update_layout(
        showlegend=any(_kind(model) != "Rating" for model in models),
        hovermode="closest",
        shapes=_tier_bands(models),
    )


def rank_moves(board: Leaderboard, top: int | None = None) -> PlotlyFigure:
    """A line for each model, from its rank without style control to its rank with it."""
    models = [model for model in board.models if model.rank and model.uncontrolled_rank][:top]
    chart = figure(90 + 26 * len(models), showlegend=False)
    for model in models:
        rise = (model.uncontrolled_rank or 0) - (model.rank or 0)
        chart.add_scatter(
            x=[0, 1],
            y=[model.uncontrolled_rank, model.rank],
            mode="lines+markers+text",
            line={"color": BLUE if rise > 0 else ORANGE if rise < 0 else GREY},
            text=[
                f"{short_label(model.name, 30)}  {model.uncontrolled_rating:.0f} ",
                f" {model.rating:.0f}  {short_label(model.name, 30)}",
            ],
            textposition=["middle left", "middle right"],
            hovertemplate=f"{literal(model.name)}: rank %{{y}}<extra></extra>",
        )
    sides = {"tickvals": [0, 1], "ticktext": ["As judged", "At equal style"], "side": "top"}
    chart.update_xaxes(range=[-1, 2], showgrid=False, **sides)
    return chart.update_yaxes(autorange="reversed", visible=False)


def _kind(model: Standing) -> str:
    if model.status == "provisional":
        return "Provisional"
    return "Fixed" if model.fixed else "Rating"


def _edges(models: Sequence[Standing]) -> tuple[float, float]:
    """Where an open interval stops: a little beyond everything else."""
    known = [x for m in models for x in (m.rating, m.ci_lower, m.ci_upper) if x is not None]
    margin = max(0.08 * (max(known) - min(known)), 20)
    return min(known) - margin, max(known) + margin


def _intervals(
    rows: dict[int, Standing], kind: str, colour: str, edges: tuple[float, float]
) -> Trace:
    x: list[float | None] = []
    y: list[int | None] = []
    ends: list[str] = []
    for row, model in rows.items():
        lower, upper = model.ci_lower, model.ci_upper
        x += [edges[0] if lower is None else lower, edges[1] if upper is None else upper, None]
        y += [row, row, None]
        ends += ["triangle-left" if lower is None else "line-ns"]
        ends += ["triangle-right" if upper is None else "line-ns", "line-ns"]
    return scatter(
        x=x,
        y=y,
        name=f"{kind}: interval",
        mode="lines+markers",
        line={"color": colour, "width": 2, "dash": "dot" if kind == "Provisional" else "solid"},
        marker={"symbol": ends, "size": 7, "color": colour, "line": {"color": colour, "width": 2}},
        legendgroup=kind,
        showlegend=False,
        hoverinfo="skip",
    )


def _ratings(rows: dict[int, Standing], kind: str, colour: str, symbol: str) -> Trace:
    return scatter(
        x=[model.rating for model in rows.values()],
        y=list(rows),
        name=kind,
        legendgroup=kind,
        mode="markers",
        marker={"color": colour, "symbol": symbol, "size": 10},
        hovertext=[_hover(model) for model in rows.values()],
        hoverinfo="text",
    )


def _hover(model: Standing) -> str:
    interval, ranks = interval_text(model), rank_range_text(model)
    wins, losses, ties = map(count_text, (model.wins, model.losses, model.ties))
    lines = [
        f"<b>{literal(model.name)}</b>",
        f"Rating {model.rating:.0f}" + (f" ({interval})" if interval else ""),
        f"Rank {model.rank}" + (f", could be {ranks}" if "to" in ranks else ""),
        f"Won {wins}, lost {losses}, tied {ties}",
    ]
    return "<br>".join(lines)


def _tier_bands(models: Sequence[Standing]) -> list[dict[str, object]]:
    rows: dict[int, list[int]] = {}
    for row, model in enumerate(models):
        if model.tier is not None:
            rows.setdefault(model.tier, []).append(row)
    return [
        {
            "type": "rect",
            "layer": "below",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": members[0] - 0.5,
            "y1": members[-1] + 0.5,
            "fillcolor": faded(GREY, 0.13 if tier % 2 else 0),
            "line": {"width": 0},
            "label": {
                "text": f"Tier {tier}",
                "textposition": "top left" if 2 * members[0] < len(models) else "top right",
                "font": {"size": 11, "color": GREY},
            },
        }
        for tier, members in rows.items()
    ]
