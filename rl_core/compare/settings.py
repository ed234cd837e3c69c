"""How runs were set up: one setting's value, what differs between groups, and the task."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from rl_core.curves.run import Run
from rl_core.vocabulary import word_set, words
from rl_core.wording import listed

UNSET = "(not set)"
_LEARNING_RATE = ("learning", "rate")
_TASK = re.compile(
    r"(?:gym )?(?:env|environment|task|game|scenario|domain|dataset)(?: id| name)?|map name"
)
_CHOICES = word_set("optimizer optimiser scheduler activation algorithm algo architecture")
_GYM_ID = re.compile(r"[A-Z][A-Za-z\d]+-v\d+")
#: Where a run wrote, what it was called and where it ran, none of which changes its result.
_INCIDENTAL = re.compile(
    r".*\b(?:seed|dir|directory|folder|logdir|outdir|savedir|uuid|timestamp|host|hostname|pid"
    r"|port|tag|note|comment|description|verbose|date)|.*\b(?:wandb|mlflow|slurm|tensorboard)\b.*"
    r"|.*\b(?:run|exp|experiment|job|trial|group|project|hub model)(?: name| id| num)?"
    r"|.*\b(?:output|out|log|logging|save|result|checkpoint|ckpt) (?:path|file|name)"
    r"|.*\b(?:start|end) time|name|id|device|gpu|gpu id|local rank"
)


def canonical(value: str) -> str | float:
    """A value as a number, if it is one. `1e-3` and `0.001` are one value."""
    try:
        return float(value) if value.lower() != "nan" and "_" not in value else value
    except ValueError:
        return value


def matches(value: str, wanted: Iterable[str]) -> bool:
    return any(canonical(value) == canonical(one) or fnmatchcase(value, one) for one in wanted)


def _spelling(name: str) -> tuple[str, ...]:
    return _LEARNING_RATE if words(name) == ("lr",) else words(name)


def _leaf(name: str) -> str:
    return re.split(r"[./]", name)[-1]


def called(names: Iterable[str], key: str) -> list[str]:
    """The names that `key` may mean: itself, else those that end in it, else other spellings."""
    names = sorted(set(names))
    return (
        [name for name in names if name == key]
        or [name for name in names if name.endswith((f".{key}", f"/{key}"))]
        or [name for name in names if _spelling(key) in (_spelling(name), _spelling(_leaf(name)))]
    )


def stored_value(run: Run, key: str) -> str | None:
    found = called(run.config, key)
    if len({canonical(run.config[name]) for name in found}) > 1:
        raise ValueError(
            f"No single hyperparameter is called {key!r}. Choose from: {', '.join(found)}."
        )
    return run.config[found[0]] if found else None


def logged_value(run: Run, key: str) -> str | None:
    """A setting's value, from the metric of that name.

    A metric that never changes is a setting, and a learning rate's schedule peaks at its own.
    """
    found = called(run.metrics, key)
    if len(found) != 1:
        return None
    series = run.metrics[found[0]].finite
    if not len(series):
        return None
    if not series.varies:
        return f"{series.y[0]:.7g}"
    return f"{series.y.max():.2g}" if _spelling(_leaf(key)) == _LEARNING_RATE else None


def task_of(run: Run) -> str | None:
    """The environment or data set, if its settings or its name give one."""
    return task_in(run.config) or next(iter(_GYM_ID.findall(run.name)), None)


def task_in(config: Mapping[str, str]) -> str:
    named = (v for k, v in sorted(config.items()) if is_task(k) and v.lower() not in _NONE)
    return " ".join(dict.fromkeys(named))


_NONE = ("", "none", "null")


def is_task(key: str) -> bool:
    if not re.search("env|task|game|scenario|domain|dataset|map", key, re.I):
        return False
    return any(_TASK.fullmatch(" ".join(words(name))) for name in (key, _leaf(key)))


def task_warning(groups: Mapping[str, Sequence[Run]]) -> str | None:
    tasks = [set(filter(None, map(task_of, runs))) for runs in groups.values()]
    every = sorted(set().union(*tasks))
    if len(every) < 2:
        return None
    if all(found == {*every} for found in tasks if found):
        return f"Each group mixes tasks ({listed(every)}), whose results may not be on one scale."
    return f"The groups ran different tasks ({listed(every)}), so this may say little."


def differences(
    groups: Mapping[str, Sequence[Run]],
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """By setting that differs between the groups, each one's value; and those that vary in one."""
    configs = {name: [r.config for r in runs if r.config] for name, runs in groups.items()}
    known = {name: found for name, found in configs.items() if found}
    keys = dict.fromkeys(key for found in known.values() for config in found for key in config)
    between: dict[str, dict[str, str]] = {}
    within, seen = [], set()  # Tools may store a setting twice.
    for key in keys:
        values = {g: [c[key] for c in found if key in c] for g, found in known.items()}
        sets = [frozenset(map(canonical, found)) for found in values.values()]
        varies = any(len(found) > 1 for found in sets)
        if len(set(sets)) == 1 and not varies:
            continue
        each = [canonical(value) for found in values.values() for value in found]
        signature = (_spelling(_leaf(key)), *sets)
        if _is_incidental(key) or (varies and _are_names(each)) or signature in seen:
            continue
        seen.add(signature)
        if len(set(sets)) > 1:
            between[key] = {g: _shown(values[g]) if g in known else "(unknown)" for g in groups}
        if varies:
            within.append(key)
    # One that is merely missing from a group says less than one that was set differently.
    return dict(sorted(between.items(), key=lambda pair: UNSET in pair[1].values())), within


def _is_incidental(key: str) -> bool:
    return bool(_INCIDENTAL.fullmatch(" ".join(words(key))))


def _are_names(values: Sequence[str | float]) -> bool:
    """Whether values are names or paths. Text that is new in every run is a name or a path."""
    return len(set(values)) == len(values) and all(isinstance(value, str) for value in values)


def _shown(values: list[str]) -> str:
    return listed(list({canonical(v): v for v in values}.values())) if values else UNSET


def may_be_a_name(key: str, configs: Sequence[Mapping[str, str]]) -> bool:
    """Whether a key holds text that is new in every trial, and is not called like a choice."""
    values = [canonical(config[key]) for config in configs if key in config]
    return len(values) > 4 and _are_names(values) and _CHOICES.isdisjoint(words(key)[-1:])


def varying(configs: Sequence[Mapping[str, str]]) -> list[str]:
    """The settings that differ between trials, or that only some have. A seed is none."""
    found, seen = [], set()
    for key in dict.fromkeys(key for config in configs for key in config):
        values = tuple(canonical(config[key]) if key in config else None for config in configs)
        signature = (_spelling(_leaf(key)), values)
        if _is_incidental(key) or signature in seen:
            continue
        if len(set(values)) > 1:
            found.append(key)
            seen.add(signature)
    return found
