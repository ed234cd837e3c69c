"""Whether a run has ended as it was meant to, by what its log and its settings show."""

import re

from rl_core.curves.run import Run
from rl_core.curves.wording import unit

_SECTION = r"((trainer|training|train|algo|args|runner)\.)?"
# Not num_steps or n_epochs, which in PPO are those of one update.
_STEPS = r"(total|max)_(time|training_|train_|env_)?steps|(n|num)_(timesteps|train(ing)?_steps)"
#: By the unit of x, the settings that give a run's length in it.
_LENGTHS = {
    "step": _STEPS,
    "timestep": _STEPS,
    "frame": r"(total|max)_frames",
    "episode": r"(total|max|n|num)_episodes",
    "iteration": r"(total|max|n|num)_iter(ation)?s",
    "update": r"(total|max|num)_updates",
    "epoch": r"(total_|max_|num_train_)?epochs",
}
# Loggers write every so many steps, so they miss the very last, or finish a rollout beyond it.
# A run that is far beyond shows that the setting meant something else, such as an episode's limit.
NEARLY, BEYOND = 0.99, 1.5
#: Hugging Face's Trainer logs these together once, when it is done.
_CLOSING = frozenset({"train_runtime", "train_loss"})


def has_finished(run: Run) -> bool:
    logged = {name: series.x for name, series in run.metrics.items() if len(series)}
    reached = max((x[-1] for x in logged.values()), default=0)
    latest = {name.rpartition("/")[2] for name, x in logged.items() if x[-1] == reached}
    return (
        run.closed
        or latest >= _CLOSING
        or any(NEARLY * length <= reached <= BEYOND * length for length in _planned(run))
    )


def _planned(run: Run) -> list[float]:
    names = _LENGTHS.get(unit(run.x_name))
    return [
        float(value)
        for key, value in run.config.items()
        if names
        and re.fullmatch(f"{_SECTION}({names})", key)
        and re.fullmatch(r"[1-9]\d*(\.\d*)?([eE]\+?\d+)?", value)
    ]
