"""The figures behind an audit's checks, and the battles that a plan asks for."""

from collections.abc import Sequence

from arena.audit.check import Check, Figure, value_text
from arena.ranking.planning import Plan
from plots.theme import (
    BLUE,
    GREY,
    RED,
    PlotlyFigure,
    Trace,
    literal,
    rows_figure,
    scatter,
    short_label,
)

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
            chart.add_trace(_dots(check, alike, flagged))
    if legend.line is not None:
        chart.add_vline(legend.line, line={"color": GREY, "dash": "dot", "width": 1.5})
    if legend.unit == "share":
        chart.update_xaxes(tickformat=".0%", range=[-0.02, 1.02])
    else:
        chart.update_xaxes(rangemode="tozero")
    return chart.update_layout(showlegend=len(chart.data) > 1)


def _dots(check: Check, rows: dict[int, Figure], flagged: bool) -> Trace:
    colour = RED if flagged else BLUE
    bounds = [(r.value, r.low, r.high) for r in rows.values()]
    return scatter(
        x=[row.value for row in rows.values()],
        y=list(rows),
        name="Concern" if flagged else "No concern",
        mode="markers",
        marker={"color": colour, "size": 10, "symbol": "square" if flagged else "circle"},
        error_x={
            "array": [None if high is None else high - value for value, _, high in bounds],
            "arrayminus": [None if low is None else value - low for value, low, _ in bounds],
            "color": colour,
        },
        hovertext=[_hover(check, row) for row in rows.values()],
        hoverinfo="text",
    )


def _hover(check: Check, row: Figure) -> str:
    unit = check.legend.unit
    text = f"<b>{literal(row.name)}</b><br>{check.legend.value}: {value_text(row.value, unit)}"
    if row.low is None or row.high is None:
        return text
    return f"{text} ({value_text(row.low, unit)} to {value_text(row.high, unit)})"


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
