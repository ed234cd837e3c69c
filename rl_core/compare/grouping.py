"""Which runs are seeds of the same experiment."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from rl_core.compare.errors import ComparisonError
from rl_core.curves.run import Run

NAME, FOLDER = "name", "folder"
UNSET = "(not set)"
_SEED = re.compile(r"(?<![a-z])(?:seed|run|trial|rep|s)[ _=-]?\d+(?![\w.])|seed[ _=-]?\d+", re.I)
_LAST_NUMBER = re.compile(r"(?<![\d.])\d+$")

Groups = dict[str, list[Run]]


def without_seed(name: str) -> str:
    """`ppo_seed3`, `ppo/s3` and `ppo-3` are all `ppo`."""
    bare, found = _SEED.subn("", name)
    bare = bare if found else _LAST_NUMBER.sub("", name)
    return re.sub(r"([ _/=-])[ _/=-]+", r"\1", bare).strip(" _/=-") or "runs"


def group_by(runs: Sequence[Run], key: str, folders: Mapping[str, str]) -> Groups:
    """By a hyperparameter, or by `NAME` or `FOLDER`. `folders` gives each run's, by name."""
    label: Callable[[Run], str]
    if key == FOLDER:
        label = lambda run: folders[run.name]  # noqa: E731
    elif key == NAME:
        label = lambda run: without_seed(run.name)  # noqa: E731
    else:
        setting = _setting(runs, key)
        label = lambda run: run.config.get(setting, UNSET)  # noqa: E731
    groups: Groups = {}
    for run in runs:
        groups.setdefault(label(run), []).append(run)
    return groups


def group_by_patterns(runs: Sequence[Run], patterns: Sequence[tuple[str, str]]) -> Groups:
    """Each pattern is a glob on run names. Patterns with one name make one group."""
    groups: Groups = {}
    for name, pattern in patterns:
        matches = [run for run in runs if fnmatchcase(run.name, pattern) or run.name == pattern]
        if not matches:
            some = ", ".join(run.name for run in runs[:8])
            raise ComparisonError(f"No run's name matches {pattern!r}. The runs include {some}.")
        groups[name] = list(dict.fromkeys([*groups.get(name, ()), *matches]))
    return disjoint(groups)


def disjoint(groups: Groups) -> Groups:
    homes: dict[str, str] = {}
    for group, runs in groups.items():
        for run in runs:
            if homes.setdefault(run.name, group) != group:
                raise ComparisonError(f"{run.name} is in both {homes[run.name]} and {group}.")
    return groups


def differing(configs: Sequence[Mapping[str, str]]) -> list[str]:
    """The hyperparameters that are not the same in all the runs that have any."""
    known = [config for config in configs if config]
    keys = dict.fromkeys(key for config in known for key in config)
    spread = {key: len({config.get(key) for config in known}) for key in keys}
    values = {key: len({config[key] for config in known if key in config}) for key in keys}
    # One that is merely missing here and there says less than one that was set differently.
    return sorted((key for key in keys if spread[key] > 1), key=lambda key: values[key] == 1)


def _setting(runs: Sequence[Run], key: str) -> str:
    keys = {name for run in runs for name in run.config}
    ending = sorted(name for name in keys if name.endswith(f".{key}"))
    if key in keys or len(ending) == 1:
        return key if key in keys else ending[0]
    known = ", ".join(ending or differing([run.config for run in runs])[:20]) or "none"
    raise ComparisonError(
        f"No one hyperparameter is called {key!r}. Those to choose from: {known}."
    )
