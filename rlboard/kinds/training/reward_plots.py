"""Log a reward CSV during training, and draw it afterwards.

Importing this, and logging, need only the standard library.
"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from db.log_files import log_episode_reward

if TYPE_CHECKING:
    from rl_core.curves.lens import RunView

__all__ = ["log_episode_reward", "plot_component_breakdown", "plot_reward_curves"]

logger = logging.getLogger("rlboard")


def plot_reward_curves(
    csv_path: str | Path,
    out_path: str | Path | None = None,
    title: str = "SENTINEL Oversight Agent — GRPO Training",
) -> str | None:
    """Draw the reward, detection rates, terminal bonus and milestones, by default beside the log.

    Returns the picture's path, or None, with a logged warning, if there is nothing to draw.
    """
    if not (views := _views(csv_path)):
        return None
    from plots.png import curves_figure, save

    return save(curves_figure(views, title), out_path or Path(csv_path).with_suffix(".png"))


def plot_component_breakdown(
    csv_path: str | Path, out_path: str | Path | None = None
) -> str | None:
    """Draw every reward component as a heatmap, by default to `component_heatmap.png`.

    Returns the picture's path, or None, with a logged warning, if there are no components.
    """
    if not (views := _views(csv_path)):
        return None
    if not any(view.heatmap for view in views):
        logger.warning("%s: no episode has a reward breakdown.", csv_path)
        return None
    from plots.png import components_figure, save

    beside = Path(csv_path).with_name("component_heatmap.png")
    return save(components_figure(views), out_path or beside)


def _views(path: str | Path) -> list["RunView"]:
    try:
        import matplotlib  # noqa: F401

        from rl_core.curves.lens import Lens
        from rlboard.kinds.training.curves import judge

        judged = judge([path])
    except (ImportError, ValueError) as error:
        logger.warning("No plot is drawn. %s", error)
        return []
    for message in judged.result.messages:
        logger.warning("%s", message)
    return judged.views(Lens(window=10))
