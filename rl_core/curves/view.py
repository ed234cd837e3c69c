"""What is drawn of a run: plain numbers, already reduced to what a screen can show."""

from dataclasses import dataclass

from rl_core.curves.summary import RunSummary

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Points:
    x: Numbers = ()
    y: Numbers = ()


@dataclass(frozen=True)
class Line:
    """``smooth`` is the rolling mean of ``window`` values, and empty where none is drawn."""

    label: str
    raw: Points
    smooth: Points = Points()
    window: int = 1


@dataclass(frozen=True)
class Mark:
    x: float
    label: str
    y: float | None = None


@dataclass(frozen=True)
class Panel:
    """``counts`` is drawn as steps, against a second axis."""

    title: str
    y_label: str
    lines: tuple[Line, ...]
    counts: Line | None = None
    filled: bool = False


@dataclass(frozen=True)
class Heatmap:
    """``values[row][column]`` is a component's mean between two ``edges``, or None for a gap."""

    rows: tuple[str, ...]
    x: Numbers
    edges: Numbers
    values: tuple[tuple[float | None, ...], ...]
    averaged: bool


@dataclass(frozen=True)
class RunView:
    """``statistics`` are labels with their figures as text, and ``unused`` metrics not drawn."""

    summary: RunSummary
    x_label: str
    reward: Line
    replaced: tuple[Points, ...]
    trend: Line | None
    phases: tuple[Mark, ...]
    milestones: tuple[Mark, ...]
    findings: tuple[Mark, ...]
    statistics: tuple[tuple[str, str], ...]
    panels: tuple[Panel, ...]
    heatmap: Heatmap | None
    unused: tuple[str, ...]


@dataclass(frozen=True)
class Overlay:
    """A line for each run, labelled with its name. `lacking` have nothing to draw."""

    x_label: str
    y_label: str
    lines: tuple[Line, ...]
    lacking: tuple[str, ...]
