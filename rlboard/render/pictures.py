"""Saving a Matplotlib figure."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from plots.png import curves_figure
from rl_core.curves.lens import RunView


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
