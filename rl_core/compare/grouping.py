"""Which runs belong together, by their names, folders or settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from rl_core.compare.naming import names_a_seed, without_seed, without_stamps
from rl_core.compare.result import ComparisonError
from rl_core.compare.settings import (
    UNSET,
    called,
    canonical,
    logged_value,
    matches,
    stored_value,
)
from rl_core.curves.run import Run
from rl_core.wording import counted, listed

NAME, FOLDER = "name", "folder"

Groups = dict[str, list[Run]]
#: Keys and values. A run must have one of the values of each key.
Where = Sequence[tuple[str, str]]


def group_by(runs: Sequence[Run], key: str, folders: Mapping[str, str]) -> Groups:
    """By a hyperparameter, or by `NAME` or `FOLDER`. `folders` gives each run's, by name."""
    labels = _by_name(runs, folders) if key == NAME else _values(runs, key, folders)
    groups: Groups = {}
    for run, label in zip(runs, labels, strict=True):
        groups.setdefault(label, []).append(run)
    return groups


def _by_name(runs: Sequence[Run], folders: Mapping[str, str]) -> list[str]:
    names = [run.name for run in runs]
    stems = without_stamps(names)
    uses = Counter(stems)
    # Where only a stamp tells runs apart, the 32 of batch_32 is no seed.
    repeated = {without_seed(s) for s in stems if uses[s] > 1 and not names_a_seed(s)}
    labels = [stem if without_seed(stem) in repeated else without_seed(stem) for stem in stems]
    # A stamp makes a name unique, so that it lacks the folder that it would otherwise have.
    places = [folders[name] for name in names]
    above = [s if not names_a_seed(s) else without_seed(s) for s in without_stamps(places)]
    homes = Counter(label for label, _ in set(zip(labels, above, strict=True)))
    for i, label in enumerate(labels):
        if not label:
            labels[i] = above[i] or places[i] or "runs"
        elif stems[i] != names[i] and homes[label] > 1 and above[i] not in label:
            labels[i] = f"{above[i]}/{label}"
    if len(set(labels)) == 1 and stems != names:  # The stamps may be what is to be compared.
        stamped = [without_seed(name) or labels[0] for name in names]
        if len(set(stamped)) < len(names) or not any(map(names_a_seed, stems)):
            return stamped
    return labels


def _values(runs: Sequence[Run], key: str, folders: Mapping[str, str]) -> list[str]:
    if key in (NAME, FOLDER):
        return [run.name if key == NAME else folders[run.name] for run in runs]
    stored = [stored_value(run, key) for run in runs]
    values = [logged_value(r, key) if v is None else v for r, v in zip(runs, stored, strict=True)]
    if all(value is None for value in values):
        known = ", ".join(differing([run.config for run in runs])[:20]) or "none"
        is_logged = any(called(run.metrics, key) for run in runs)
        why = f"No single hyperparameter is called {key!r}. Choose from: {known}."
        if is_logged:
            why = f"{key} changes during a run, so it is not a setting. {why}"
        raise ComparisonError(why)
    spellings: dict[str | float, str] = {}
    return [UNSET if v is None else spellings.setdefault(canonical(v), v) for v in values]


def schedule_notes(runs: Sequence[Run], keys: Sequence[str]) -> list[str]:
    """A sentence for each key whose value had to be taken from a logged schedule."""
    return [
        f"{counted(len(found), 'run')} stored no setting called {key}, so the highest value of "
        "its logged schedule is used instead, rounded to two digits."
        for key in dict.fromkeys(keys)
        if key not in (NAME, FOLDER) and (found := [r for r in runs if _has_only_schedule(r, key)])
    ]


def _has_only_schedule(run: Run, key: str) -> bool:
    is_logged = stored_value(run, key) is None and logged_value(run, key) is not None
    return is_logged and run.metrics[called(run.metrics, key)[0]].varies


def where_text(where: Where) -> str:
    return " and ".join(
        f"{key} is {' or '.join(value for k, value in where if k == key)}" for key in dict(where)
    )


def matching(runs: Sequence[Run], where: Where, folders: Mapping[str, str]) -> list[Run]:
    kept = list(runs)
    for key in dict(where):
        values, wanted = _values(kept, key, folders), [v for k, v in where if k == key]
        kept = [run for run, value in zip(kept, values, strict=True) if matches(value, wanted)]
        if not kept:
            raise ComparisonError(
                f"There is no run where {where_text(where)}. "
                f"The values of {key} are {listed(sorted(set(values)), 12)}."
            )
    return kept


def group_by_patterns(runs: Sequence[Run], patterns: Sequence[tuple[str, str]]) -> Groups:
    """Group runs by named patterns.

    Each pattern is a glob on run names. Patterns with one name make one group.
    """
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
