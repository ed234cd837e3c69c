"""A run's reward with its checkpoints' ratings beneath, on one x axis."""

from collections.abc import Sequence
from dataclasses import replace

import plotly.graph_objects as go

from plots import theme
from plots.theme import literal
from plots.training.interactive import reward_curve
from rl_core.curves.checkpoints import Checkpoint, RatedRun, standing
from rl_core.curves.view import Mark, RunView
from rl_core.curves.wording import finding_name

_COLOURS = (theme.PURPLE, theme.TEAL, theme.OLIVE, theme.PINK)
#: The share of the figure's height that each takes.
_RATING, _REWARD = (0, 0.38), (0.44, 1)


def reward_and_ratings(view: RunView, rated: Sequence[RatedRun]) -> go.Figure:
    """With no checkpoints, the reward alone."""
    found = (finding for in_arena in rated for finding in in_arena.findings)
    marks = (Mark(f.at, finding_name(f.kind)) for f in found if f.at is not None)
    figure = reward_curve(replace(view, findings=tuple(dict.fromkeys((*view.findings, *marks)))))
    if not rated:
        return figure
    for index, in_arena in enumerate(rated):
        figure.add_trace(_ratings(in_arena, _COLOURS[index % len(_COLOURS)]))
    figure.update_annotations(y=_REWARD[0], selector={"y": 0})
    below = {"domain": _RATING, "automargin": True, "zeroline": False}
    return figure.update_layout(
        height=520,
        xaxis={"anchor": "y2"},
        yaxis={"domain": _REWARD},
        yaxis2={**below, "title": {"text": "Arena rating", "standoff": 8}},
    )


def _ratings(rated: RatedRun, colour: str) -> go.Scatter:
    points = rated.checkpoints
    return go.Scatter(
        x=[c.step for c in points],
        y=[c.rating for c in points],
        yaxis="y2",
        name=f"Rating in {theme.short_label(rated.arena)}, with 95% interval",
        mode="lines+markers+text",
        text=["best" if c.best else "tied" if c.tied and len(points) <= 20 else "" for c in points],
        textposition="top right",
        cliponaxis=False,
        line={"color": theme.faded(colour, 0.5), "width": 1.5},
        marker={
            "color": colour,
            "size": [14 if c.best else 9 for c in points],
            "symbol": ["star" if c.best else "circle" if c.tied else "circle-open" for c in points],
        },
        error_y={
            "array": [None if c.ci_upper is None else c.ci_upper - c.rating for c in points],
            "arrayminus": [None if c.ci_lower is None else c.rating - c.ci_lower for c in points],
            "color": colour,
            "thickness": 1.5,
        },
        hovertext=[_hover(c) for c in points],
        hovertemplate="%{hovertext}<extra></extra>",
    )


def _hover(checkpoint: Checkpoint) -> str:
    rating = f"{checkpoint.rating:.0f} ({checkpoint.interval})"
    return f"{literal(checkpoint.model)}: {rating}. {standing(checkpoint)}."
