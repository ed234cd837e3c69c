"""Checkpoints for the command and Python, which are handed their battles and have no project."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from arena.ranking.leaderboard import RankOptions
from db.errors import InputError
from db.readers.dataset import Dataset, Kind
from rl_core.curves.checkpoints import parse_checkpoint
from rl_core.curves.run import Run
from rlboard.checkpoints import Arena, Given, Links, link
from rlboard.curves import CheckpointMap
from rlboard.inputs import Logs, datasets_in
from rlboard.ranking import fit_logs

_UNNAMED = "frame"


def link_files(
    runs: Sequence[tuple[Run, Path]], battles: Logs, mapping: "CheckpointMap | None"
) -> Links:
    """Raises `InputError` if no checkpoint is found, since then nothing was checked."""
    notes: list[str] = []
    arenas = [_arena(dataset, notes) for dataset in _read(battles, "battles", notes)]
    names = [run.name for run, _ in runs]
    given = dict(_of_unnamed_run(arenas) if names == [_UNNAMED] else {})
    if isinstance(mapping, Mapping):
        given |= {model: _place(model, place, names) for model, place in mapping.items()}
    elif mapping is not None:
        for table in (dataset.read() for dataset in _read(mapping, "checkpoints", notes)):
            given |= table.models
            notes += (*table.notes, *map(str, table.skipped))
    links = link(runs, arenas, given)
    if not links.rated:
        how = f"Name them like {names[0]}/step-400, or give a table of model, run and step."
        lines = [*notes, *links.notes, f"No model in the battles is a checkpoint of a run. {how}"]
        raise InputError("\n".join(lines))
    return replace(links, notes=(*notes, *links.notes))


def _read(source: Logs, kind: Kind, notes: list[str]) -> Sequence[Dataset]:
    datasets, failures = datasets_in(source, kind)
    if not datasets:
        raise InputError("\n".join(failures) or f"No {kind} were given.")
    notes += failures
    return datasets


def _arena(dataset: Dataset, notes: list[str]) -> Arena:
    log = dataset.read()
    notes += (*log.notes, *map(str, log.skipped))
    name = "the arena" if dataset.name == _UNNAMED else dataset.name
    fit = cache(partial(fit_logs, {name: log}, RankOptions()))
    return Arena(name, dataset.home, log.battles.models, fit)


def _of_unnamed_run(arenas: Sequence[Arena]) -> Given:
    """A data frame has no name to match, so it takes the checkpoints if all are of one run."""
    named = {m: saved for arena in arenas for m in arena.models if (saved := parse_checkpoint(m))}
    if len({saved.run for saved in named.values()}) > 1:
        return {}
    return {m: (_UNNAMED, saved.step) for m, saved in named.items() if not saved.in_epochs}


def _place(model: str, place: tuple[str, float] | float, runs: Sequence[str]) -> tuple[str, float]:
    if isinstance(place, tuple | list):
        return str(place[0]), float(place[1])
    if len(runs) > 1:
        raise InputError(f"There are several runs, so give {model} as (run, step).")
    return runs[0], float(place)
