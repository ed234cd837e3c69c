"""Saving a Matplotlib figure."""

from pathlib import Path

from matplotlib.figure import Figure


def save(figure: Figure, path: str | Path) -> str:
    """Write the picture, and any folders above it. Without an ending it is a PNG."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150, format=path.suffix[1:].lower() or "png", facecolor="white")
    return str(path)
