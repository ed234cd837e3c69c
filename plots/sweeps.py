"""A sweep's result against each setting, and all its settings together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from plots.theme import BLUE, GREEN, GREY, RED, PlotlyFigure, faded, figure, literal, short_label
from rl_core.curves.wording import title
from rl_core.sweeps.result import Setting, Sweep, Trial, shown

#: The most settings that stand side by side.
MOST_AXES = 8
_LOOKS = {
    "Keep": (GREEN, "star", 15),
    "Tied with the best": (BLUE, "circle", 9),
    "Behind": (GREY, "circle", 7),
    "Pruned": (GREY, "circle-open", 8),
    "Stopped early": (GREY, "diamond-open", 8),
    "Diverged": (RED, "x", 9),
    "Failed": (RED, "x-open", 9),
}


def _heights(sweep: Sweep) -> dict[str, float]:
    """Each trial's height in a chart. A trial with no result is drawn with the worst."""
    results = [trial.result for trial in sweep.trials if trial.result is not None]
    return {t.name: results[-1] if t.result is None else t.result for t in sweep.trials}


def _by_standing(sweep: Sweep) -> dict[str, list[Trial]]:
    """The trials, by standing. The best come last, and so are drawn on top."""
    groups: dict[str, list[Trial]] = {standing: [] for standing in reversed(_LOOKS)}
    for trial in sweep.trials:
        groups[sweep.standing(trial)].append(trial)
    return {standing: trials for standing, trials in groups.items() if trials}


def _in_order(values: set[float | str | None]) -> list[float | str | None]:
    numbers = sorted(value for value in values if isinstance(value, float))
    texts = sorted(value for value in values if isinstance(value, str))
    return [*numbers, *texts, *(values & {None})]


def result_against(
    sweep: Sweep, setting: Setting, height: int = 300, has_legend: bool = True
) -> PlotlyFigure:
    """The result against one setting. Each trial is a point whose `customdata` is its name."""
    chart = figure(
        height, literal(setting.name), literal(title(sweep.metric)), showlegend=has_legend
    )
    heights, is_category = _heights(sweep), setting.scale == "category"
    fit_x: list[Any] = [literal(shown(x)) if is_category else x for x, _ in setting.fit]
    chart.add_scatter(
        x=fit_x,
        y=[y for _, y in setting.fit],
        mode="markers" if is_category else "lines",
        line={"color": faded(BLUE, 0.6), "width": 2},
        marker={"symbol": "line-ew-open", "size": 34, "color": BLUE},
        hoverinfo="skip",
        showlegend=False,
    )
    for standing, trials in _by_standing(sweep).items():
        drawn = [
            t for t in trials if is_category or isinstance(t.settings.get(setting.name), float)
        ]
        values = [trial.settings.get(setting.name) for trial in drawn]
        x = [literal(shown(value)) for value in values] if is_category else values
        _add_points(chart, standing, drawn, x, [heights[trial.name] for trial in drawn], "markers")
    if setting.best_range:
        low, high = setting.best_range
        chart.add_vrect(low, high, fillcolor=faded(GREEN, 0.1), line_width=0, layer="below")
    tried = {trial.settings.get(setting.name) for trial in sweep.trials}
    if is_category:
        order = [literal(shown(value)) for value in _in_order(tried)]
        chart.update_xaxes(type="category", categoryorder="array", categoryarray=order)
    elif setting.scale == "log":
        numbers = [value for value in tried if isinstance(value, float)]
        decades = {"dtick": 1} if max(numbers) > 50 * min(numbers) else {}
        chart.update_xaxes(type="log", tickformat="~g", **decades)
    if _spans_decades(list(heights.values())):
        chart.update_yaxes(type="log", tickformat="~g")
    return chart.update_layout(margin_t=36 if has_legend else 8, legend_traceorder="reversed")


def _spans_decades(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) > 1000 * min(values)


def _add_points(
    chart: PlotlyFigure, standing: str, trials: Sequence[Trial | None], x: Any, y: Any, mode: str
) -> None:
    colour, symbol, size = _LOOKS[standing]
    is_faint = colour == GREY
    chart.add_scatter(
        x=x,
        y=y,
        name=standing,
        mode=mode,
        marker={"color": colour, "symbol": symbol, "size": size if mode == "markers" else 6},
        line={
            "color": faded(colour, 0.3 if is_faint else 0.7),
            "width": 3 if colour == GREEN else 1.5,
        },
        customdata=[trial and trial.name for trial in trials],
        hovertext=[trial and _about(trial) for trial in trials],
        hovertemplate="%{hovertext}<extra></extra>",
    )


def _about(trial: Trial) -> str:
    result = trial.state if trial.result is None else shown(trial.result)
    settings = [f"{name} = {shown(value)}" for name, value in trial.settings.items()]
    return "<br>".join(map(literal, [f"{trial.name}: {result}", *settings[:MOST_AXES]]))


def parallel_coordinates(sweep: Sweep) -> PlotlyFigure:
    """All the settings side by side.

    Drawn as lines, since Plotly's own kind needs WebGL and reports no clicks.
    """
    settings = sweep.settings[:MOST_AXES][::-1]
    heights = _heights(sweep)
    axes = [
        _axis({trial.name: trial.settings.get(own.name) for trial in sweep.trials}, own.scale)
        for own in settings
    ]
    axes.append(_axis(heights, "log" if _spans_decades(list(heights.values())) else "linear"))
    chart = figure(360, legend_traceorder="reversed", meta={"narrowest": 110 * len(axes)})
    for standing, trials in _by_standing(sweep).items():
        # None lifts the pen between trials.
        owners = [own for trial in trials for own in (*[trial] * len(axes), None)]
        x = [*range(len(axes)), None] * len(trials)
        y = [own for t in trials for own in (*(places[t.name] for places, _ in axes), None)]
        _add_points(chart, standing, owners, x, y, "lines+markers")
    for place, (_, ticks) in enumerate(axes):
        for height, text in ticks.items():
            look = {"showarrow": False, "xanchor": "left", "xshift": 6, "font_size": 11}
            chart.add_annotation(x=place, y=height, text=short_label(text, 16), **look)
    names = [short_label(name, 22) for name in (*(s.name for s in settings), title(sweep.metric))]
    chart.update_xaxes(
        tickvals=list(range(len(axes))), ticktext=names, range=[-0.2, len(axes) - 0.6]
    )
    return chart.update_yaxes(visible=False, fixedrange=True)


def _axis(
    values: Mapping[str, float | str | None], scale: str
) -> tuple[dict[str, float], dict[float, str]]:
    """Each trial's height from 0 to 1, and the labels by height. What is no number lies below."""
    numbers = sorted({v for v in values.values() if isinstance(v, float) and scale != "category"})
    others = _in_order(set(values.values()) - set(numbers))
    places: dict[float | str | None, float] = {}
    if numbers:
        scaled = np.log(numbers) if scale == "log" else np.array(numbers)
        spread = ((scaled - scaled[0]) / (np.ptp(scaled) or 1)).tolist()
        places |= dict(zip(numbers, spread, strict=True))
        places |= {value: -0.12 * (at + 1) for at, value in enumerate(others)}
    else:
        places |= {value: at / max(1, len(others) - 1) for at, value in enumerate(others)}
    labelled = [*numbers[:1], *numbers[-1:], *others[:12]]
    ticks = {places[value]: shown(value) for value in labelled}
    return {name: places[value] for name, value in values.items()}, ticks
