"""Is A really better than B? The answer for files or a data frame, with no store or server."""

import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.table import from_frame
from db.errors import InputError
from db.readers.dataset import Dataset
from db.readers.files import absolute
from db.readers.registry import recognise
from db.readers.run_tables import ScoreTable
from plots.compare import group_curves, group_results, improvement_chances, pair_differences
from rl_core.compare.result import Comparison
from rl_core.compare.runs import (
    FOLDER,
    NAME,
    Groups,
    compare_runs,
    disjoint,
    group_by,
    group_by_patterns,
    without_seed,
)
from rl_core.compare.scores import compare_scores
from rl_core.curves.run import Run
from rlboard.engine.project import Location, open_data, paths_of
from rlboard.render.section import Block, Chart, Notes, Section, Table, Text


def compare(
    frame_or_path: pd.DataFrame | Location | Iterable[Location] = (),
    *,
    groups: Mapping[str, str | Sequence[str]] | None = None,
    by: str | None = None,
    metric: str | None = None,
    x: str | None = None,
    at: float | None = None,
    rounds: int = 5000,
    seed: int = 0,
) -> Comparison:
    """Compare groups of runs, or the algorithms in a table of scores.

    `groups` maps a name to globs of paths, or of run names if logs are given too. Otherwise runs
    are grouped `by` a hyperparameter or column, "folder", or "name" without its seed.
    """
    patterns = [
        (name, str(pattern))
        for name, given in (groups or {}).items()
        for pattern in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    logs = frame_or_path if isinstance(frame_or_path, pd.DataFrame) else paths_of(frame_or_path)
    return compare_logs(logs, patterns, by, metric, x, at, rounds, seed)


def compare_logs(
    logs: pd.DataFrame | list[Path],
    patterns: Sequence[tuple[str, str]],
    by: str | None,
    metric: str | None,
    x: str | None,
    at: float | None,
    rounds: int,
    seed: int,
    conventions: Conventions = UNSTATED,
) -> Comparison:
    if patterns and by:
        raise InputError("Give --group or --by, not both.")
    if not patterns and (tables := _score_tables(logs, conventions)):
        return compare_score_tables(tables, rounds, seed)
    matched = {} if len(logs) else _matches(patterns)
    source = logs if len(logs) else [path for paths in matched.values() for path in paths]
    project = open_data(source, "runs", metric, x, conventions=conventions)
    notes = project.failures
    read = _read(project.datasets("runs"), x, by, notes)
    runs = [run for found in read.values() for run in found]
    if matched:
        grouped = _by_paths(matched, read)
    elif patterns:
        grouped = group_by_patterns(runs, patterns)
    else:
        folders = {run.name: folder_of(d.home) for d, found in read.items() for run in found}
        grouped = group_by(runs, by or NAME, folders)
    result = compare_runs(grouped, metric, at)
    return replace(result, notes=(*result.notes, *notes))


def compare_score_tables(
    tables: Sequence[ScoreTable], rounds: int = 5000, seed: int = 0
) -> Comparison:
    result = compare_scores(pd.concat([table.frame for table in tables]), rounds, seed)
    said = [str(note) for table in tables for note in (*table.notes, *table.skipped)]
    return replace(result, notes=(*result.notes, *said))


def folder_of(home: Path) -> str:
    """The folder that holds a run, or that holds its folder if that is named for a seed."""
    folder = home.parent
    is_own = without_seed(folder.name) != folder.name and without_seed(home.stem) == home.stem
    return folder.parent.name if is_own and home.suffix else folder.name


def _score_tables(logs: pd.DataFrame | list[Path], conventions: Conventions) -> list[ScoreTable]:
    if isinstance(logs, pd.DataFrame):
        is_scores = recognise(from_frame(logs), "scores")
        return [open_data(logs, "scores").datasets("scores")[0].read()] if is_scores else []
    files = [path for path in logs if path.is_file()]
    found = open_data(files, "scores", conventions=conventions).datasets("scores")
    if found and len(found) < len(logs):
        raise InputError(f"{found[0].home} is a table of scores. Compare it apart from runs.")
    return [dataset.read() for dataset in found]


def _matches(patterns: Sequence[tuple[str, str]]) -> dict[str, list[Path]]:
    if not patterns:
        raise InputError("Name some logs, or give --group NAME=GLOB twice or more.")
    matched: dict[str, list[Path]] = {}
    for name, pattern in patterns:
        whole = str(absolute(pattern))
        paths = [whole] if Path(whole).exists() else sorted(glob.glob(whole, recursive=True))  # noqa: PTH207
        if not paths:
            raise InputError(f"No file or folder matches {pattern}, given for the group {name}.")
        matched.setdefault(name, []).extend(map(Path, paths))
    return matched


def _read(
    datasets: Sequence[Dataset], x: str | None, by: str | None, notes: list[str]
) -> dict[Dataset, tuple[Run, ...]]:
    read = {}
    for dataset in datasets:
        column = by not in (None, NAME, FOLDER) and dataset.tables[0].find(str(by))
        try:
            read[dataset] = dataset.read(x, column or None).runs
        except InputError as error:
            notes.append(str(error))
    if not read:
        raise InputError("\n".join(notes))
    return read


def _by_paths(matched: Mapping[str, list[Path]], read: Mapping[Dataset, tuple[Run, ...]]) -> Groups:
    groups: Groups = {name: [] for name in matched}
    for name, paths in matched.items():
        for dataset, runs in read.items():
            if any(table.path.is_relative_to(path) for table in dataset.tables for path in paths):
                groups[name] += runs
        if not groups[name]:
            raise InputError(f"The group {name} has no run: none was read from {paths[0]}.")
    return disjoint(groups)


def comparison_section(comparison: Comparison) -> Section:
    of_scores = comparison.x is None
    curves = "Performance profiles" if of_scores else "Mean curves across seeds"
    blocks: tuple[Block, ...] = (
        Chart.of("Each group", group_results, comparison, place="half"),
        Chart.of("Differences from the best", pair_differences, comparison, place="half"),
        Text(comparison.method, "caption"),
        *[Chart.of("Probability of improvement", improvement_chances, comparison)] * of_scores,
        Chart.of(curves, group_curves, comparison, caption=curves),
        Notes(comparison.notes),
        Table.of_frame(comparison.to_frame(), "groups"),
        Table.of_frame(comparison.pairs_frame(), "pairs", {"Chance A beats B": ".1%"}),
    )
    return Section("Comparison", comparison.headline, blocks)
