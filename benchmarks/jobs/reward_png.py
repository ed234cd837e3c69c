"""The reward picture, from the CSV on disk to the PNG on disk."""

import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.job import best_of


def ours(path: str) -> tuple[float, list[float]]:
    from rlboard import curve, plot_reward_curves

    seconds, picture = best_of(3, lambda: plot_reward_curves(path))
    if picture is None:
        raise RuntimeError(f"{path} was not drawn.")
    (run,) = curve(path)
    return seconds, [run.points, run.mean, run.last10, run.best]


def every_episode(path: str) -> tuple[float, list[float]]:
    """The source plotter's method: a marker and a bar for each episode, at the same size."""

    def draw() -> list[float]:
        with Path(path).open() as file:
            _, *rows = csv.reader(file)
        x, reward, *rates, _, bonus, milestones = np.array([r[:8] for r in rows], float).T
        figure = Figure((14, 12))
        top, middle, bottom = figure.subplots(3, height_ratios=[3, 2, 2])
        top.plot(x, reward, "o-", alpha=0.25, markersize=3, label="Reward")
        top.plot(x, np.polyval(np.polyfit(x, reward, 1), x), "--", label="Trend")
        for rate in rates:
            middle.plot(x, rate, alpha=0.7, label="Rate")
        for axes, values in ((top, reward), *((middle, rate) for rate in rates)):
            axes.plot(x[9:], np.convolve(values, np.full(10, 0.1), "valid"), linewidth=2.5)
        bottom.bar(x, bonus, alpha=0.4, label="Terminal bonus")
        bottom.twinx().plot(x, milestones, "s-", markersize=3)
        for axes in (top, middle, bottom):
            axes.legend(loc="lower right")
        figure.tight_layout()
        figure.savefig(Path(path).with_suffix(".every.png"), dpi=150, bbox_inches="tight")
        return [len(x), reward.mean(), reward[-10:].mean(), reward.max()]

    return best_of(1, draw)
