"""Each imports inside its job, since the time counts from the launch of the process."""

import io
import json
from contextlib import redirect_stdout, suppress
from typing import Any


def ours(folder: str) -> tuple[float, list[float]]:
    """The extremes are those of the line that is drawn."""
    from rl_core.curves.lens import Lens
    from rlboard.kinds.training.curves import judge

    (view,) = judge(folder).views(Lens())
    drawn = [value for value in view.reward.raw.y if value is not None]
    return 0.0, [view.summary.points, min(drawn), max(drawn)]


def tensorboard(folder: str, tag: str) -> tuple[float, list[float]]:
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(folder, size_guidance={"scalars": 0}).Reload()
    values = [event.value for event in events.Scalars(tag)]
    return 0.0, [len(values), min(values), max(values)]


def command(path: str) -> tuple[float, Any]:
    from rlboard.cli.main import main

    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main(["curve", path, "--json"])
    return 0.0, json.loads(printed.getvalue())
