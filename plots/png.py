"""Runs as Matplotlib figures, through the object API, which leaves the caller's backend alone."""

import io
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plots import theme, training
from plots.theme import literal_for_png as literal
from rl_core.curves.lens import Heatmap, Line, Mark, Panel, RunView
from rl_core.curves.wording import plain
from rl_core.wording import counted

INK = "#1d2129"
WIDTH = 14
_LEGEND: dict[str, Any] = {"facecolor": "white", "labelcolor": INK, "fontsize": 9}


def curves_figure(views: Sequence[RunView], title: str) -> Figure:
    """One run with all its panels, or the rewards of several laid over each other."""
    panels = views[0].panels if len(views) == 1 else ()
    heights = [5.0, *(2.8 for _ in panels)]
    figure, (top, *rest) = _stack(heights, sharex=True)
    figure.suptitle(literal(title), fontsize=16, fontweight="bold", color=INK)
    if len(views) == 1:
        _reward(top, views[0])
    else:
        _overlay(top, views)
    for axes, panel in zip(rest, panels, strict=True):
        _panel(axes, panel)
        _rules(axes, views[0].phases, training.PHASE, None)
    [top, *rest][-1].set_xlabel(_joined(view.x_label for view in views), color=INK)
    for axes in (top, *rest):
        axes.grid(visible=True, alpha=0.3)
    return figure


def components_figure(views: Sequence[RunView]) -> Figure:
    """A heatmap for each run that has components."""
    maps = [(view, view.heatmap) for view in views if view.heatmap]
    figure, stack = _stack([min(40, 1.6 + 0.42 * len(heatmap.rows)) for _, heatmap in maps])
    for axes, (view, heatmap) in zip(stack, maps, strict=True):
        _heatmap(figure, axes, heatmap)
        heading = f"{view.summary.name}: {counted(len(heatmap.rows), 'reward component')}"
        axes.set_title(literal(heading), color=INK)
        axes.set_xlabel(literal(view.x_label), color=INK)
    return figure


def _stack(heights: list[float], sharex: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure of axes, one above the other.

    Colours are set outright, so that a caller's dark style cannot put white on white.
    """
    figure = Figure((WIDTH, sum(heights) + 0.6), layout="constrained", facecolor="white")
    grid = figure.subplots(len(heights), height_ratios=heights, sharex=sharex, squeeze=False)
    return figure, [inked(axes) for axes in grid[:, 0]]


def inked(axes: Axes) -> Axes:
    axes.set_facecolor("white")
    axes.tick_params(colors=INK)
    axes.spines[:].set_color(theme.GREY)
    return axes


def _joined(labels: Any) -> str:
    return literal(" / ".join(list(dict.fromkeys(labels))[:3]))


def _reward(axes: Axes, view: RunView) -> None:
    for index, old in enumerate(view.replaced):
        label = None if index else "Replaced by a restart"
        axes.plot(old.x, old.y, color=training.REPLACED, alpha=0.4, linewidth=1, label=label)
    _line(axes, view.reward, theme.BLUE, f"Rolling average ({view.reward.window:,})")
    if trend := view.trend:
        axes.plot(trend.raw.x, trend.raw.y, "--", color=INK, label=literal(trend.label))
    _milestones(axes, view.milestones)
    _rules(axes, view.phases, training.PHASE, 0.98)
    _rules(axes, view.findings, training.FINDING, 0.5)
    low, high = axes.get_ylim()
    if low < 0 < high:
        axes.axhline(0, color=theme.GREY, linewidth=0.8)
    # Room under the curve for the statistics and the legend.
    axes.set_ylim(low - 0.12 * (high - low), high)
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": theme.BLUE}
    figures = "  |  ".join(f"{label}: {figure}" for label, figure in view.statistics)
    axes.text(0.01, 0.03, figures, transform=axes.transAxes, bbox=box, color=INK, fontsize=9)
    axes.set_title(literal(view.summary.story.partition(". ")[0]), color=INK, fontsize=11)
    axes.set_ylabel(literal(view.reward.label), color=INK)
    axes.legend(loc="lower right", ncols=5, **_LEGEND)


def _overlay(axes: Axes, views: Sequence[RunView]) -> None:
    for view, colour in zip(views, cycle(theme.PALETTE)):
        _line(axes, view.reward, colour)
    # Named here, since Matplotlib hides a label that starts with an underscore.
    bold = [line for line in axes.lines if line.get_alpha() is None]
    names = [literal(f"{view.summary.name} ({plain(view.summary.outcome)})") for view in views]
    axes.legend(bold[:20], names[:20], loc="best", **_LEGEND)
    axes.set_ylabel(_joined(view.reward.label for view in views), color=INK)


def _line(axes: Axes, line: Line, colour: str, smooth_name: str = "") -> None:
    label = literal(line.label)
    marker = "o" if len(line.raw.x) <= 300 else ""
    style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3}
    if not line.smooth.x:
        axes.plot(line.raw.x, line.raw.y, linewidth=2, label=label, **style)
        return
    raw_name = label if smooth_name else None
    axes.plot(line.raw.x, line.raw.y, alpha=0.25, linewidth=1, label=raw_name, **style)
    axes.plot(line.smooth.x, line.smooth.y, color=colour, linewidth=2.5, label=smooth_name or label)


def _milestones(axes: Axes, marks: tuple[Mark, ...]) -> None:
    placed = [(mark.x, mark.y, mark.label) for mark in marks if mark.y is not None]
    for index, (x, y, label) in enumerate(placed):
        name = None if index else "New milestone"
        axes.plot(x, y, "*", color=training.STAR, markeredgecolor=INK, markersize=12, label=name)
        number = label.rpartition(" ")[2]
        axes.annotate(number, (x, y), (0, 8), textcoords="offset points", ha="center", color=INK)


def _rules(axes: Axes, marks: tuple[Mark, ...], colour: str, label_at: float | None) -> None:
    """Draw vertical lines.

    `label_at` is a share of the plot's height, so labels stay inside it on any scale.
    """
    for mark in marks:
        axes.axvline(mark.x, color=colour, linestyle=":", linewidth=1.5)
        if label_at is not None:
            where: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "rotation": 90}
            axes.text(
                mark.x, label_at, literal(mark.label), ha="right", va="top", color=INK, **where
            )


def _panel(axes: Axes, panel: Panel) -> None:
    for line in panel.lines:
        colour = training.line_colour(panel, line.label)
        if panel.filled:
            label = literal(line.label)
            axes.fill_between(
                line.raw.x, line.raw.y, step="mid", color=colour, alpha=0.4, label=label
            )
        else:
            _line(axes, line, colour)
    handles = axes.get_legend_handles_labels()[0]
    front = axes
    if counts := panel.counts:
        front = inked(axes.twinx())
        label = literal(counts.label)
        handles += front.step(
            counts.raw.x, counts.raw.y, where="post", color=training.MILESTONE, label=label
        )
        front.set_ylabel(label, color=INK)
        front.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(literal(panel.title), color=INK)
    if panel.y_label:
        axes.set_ylabel(literal(panel.y_label), color=INK)
        front.legend(handles=handles, loc="upper left", ncols=3, **_LEGEND)


def _heatmap(figure: Figure, axes: Axes, heatmap: Heatmap) -> None:
    values = np.ma.masked_invalid(heatmap.effects)
    rows = np.arange(len(heatmap.rows) + 1) - 0.5
    colours = LinearSegmentedColormap.from_list("effects", list(theme.DIVERGING))
    mesh = axes.pcolormesh(heatmap.edges, rows, values, cmap=colours, norm=CenteredNorm())
    axes.set_yticks(range(len(heatmap.rows)), [literal(row) for row in heatmap.labels])
    axes.invert_yaxis()
    scale = figure.colorbar(mesh, ax=axes)
    scale.set_label("Value, with penalties (−) below zero", color=INK)
    scale.ax.tick_params(colors=INK)


def save(figure: Figure, path: str | Path) -> str:
    """Write the picture, and any folders above it. Without an ending it is a PNG."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150, format=path.suffix[1:].lower() or "png", facecolor="white")
    return str(path)


def run_png(view: RunView) -> bytes:
    picture = io.BytesIO()
    curves_figure([view], view.summary.name).savefig(picture, dpi=150, facecolor="white")
    return picture.getvalue()
