"""Charts of a Q-table."""

from collections.abc import Sequence

import plotly.graph_objects as go

from plots.bars import bars
from plots.theme import BLUE, GREY, faded, figure, literal
from rl_core.agent.policy import Choice, Policy
from rl_core.agent.recommend import Recommendation
from rl_core.agent.what_if import WhatIf

MOST_TOOLS = 15


def value_histogram(policy: Policy) -> go.Figure:
    bins = list(zip(policy.edges, policy.edges[1:], strict=False))
    chart = figure(280, x="Q-value", y="Tool and context pairs", bargap=0.05, margin={"t": 10})
    return chart.add_bar(
        x=[(low + high) / 2 for low, high in bins],
        y=policy.counts,
        customdata=bins,
        marker_color=faded(BLUE, 0.8),
        hovertemplate="%{y} from %{customdata[0]:.1f} to %{customdata[1]:.1f}<extra></extra>",
    )


def context_values(choice: Choice) -> go.Figure:
    options = choice.options[:MOST_TOOLS]
    return bars(
        [option.tool_name for option in options],
        [option.action_value for option in options],
        "Q-value",
        customdata=[option.visit_count for option in options],
        hovertemplate="%{y}: %{x:.2f} after %{customdata:,} visits<extra></extra>",
    )


def recommendation_bars(found: Sequence[Recommendation]) -> go.Figure:
    shown = found[:MOST_TOOLS]
    return bars(
        [each.tool_name for each in shown],
        [each.confidence for each in shown],
        "Chance of being the best tool",
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    ).update_xaxes(range=[0, 1], tickformat=".0%")


def value_shifts(result: WhatIf) -> go.Figure:
    """A point for each tool and context. Those on the line would not move."""
    before = [shift.before for shift in result.shifts]
    ends = [min(before, default=0), max(before, default=0)]
    chart = figure(
        340, "Q-value now", "Q-value with your settings", showlegend=False, margin={"t": 8}
    )
    chart.add_scatter(
        x=ends, y=ends, mode="lines", line={"color": GREY, "dash": "dash"}, hoverinfo="skip"
    )
    return chart.add_scatter(
        x=before,
        y=[shift.after for shift in result.shifts],
        text=[literal(f"{shift.tool}, {shift.context}") for shift in result.shifts],
        mode="markers",
        marker={"color": faded(BLUE, 0.6), "size": 8},
        hovertemplate="%{text}<br>%{x:.2f} → %{y:.2f}<extra></extra>",
    )
