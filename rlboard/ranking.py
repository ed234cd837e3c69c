"""From battle logs to a leaderboard: the one path that the page, the command and Python share."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from arena.battles import concat
from arena.errors import RankingError
from arena.intervals import IntervalOptions, Method
from arena.leaderboard import Leaderboard, SkippedRow
from arena.milestones import rank_experiments
from arena.ranking import rank_battles
from arena.wording import counted, listed
from db.decoding.table import Problem, from_frame
from db.errors import InputError
from db.readers.battles.layout import Columns
from db.readers.battles.log import BattleLog
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.dataset import Dataset
from db.readers.files import read_paths, single

Location = str | PathLike[str]
Conditions = Sequence[tuple[str, str]]

LISTED_ROWS = 1000
LISTED_NOTES = 10


def rank(
    frame_or_path: pd.DataFrame | Location | Iterable[Location],
    *,
    a: str | None = None,
    b: str | None = None,
    winner: str | None = None,
    scores: tuple[str, str] | None = None,
    a_wins: object = None,
    b_wins: object = None,
    tie: object = None,
    cluster: str | None = None,
    ci: Method = "auto",
    rounds: int = 1000,
    seed: int = 0,
    where: Mapping[str, object] | None = None,
) -> Leaderboard:
    """Rate the models in a data frame, a file, a folder, or several files and folders.

    The options are those of `rlboard rank`. `where` maps a column to a value or a list of values.
    Unusable input raises `ValueError`.
    """
    values = (None if value is None else str(value) for value in (a_wins, b_wins, tie))
    logs, failures = _read(frame_or_path, Columns(a, b, winner, scores, *values))
    conditions = [
        (column, str(value))
        for column, wanted in (where or {}).items()
        for value in (wanted if isinstance(wanted, list | tuple | set) else [wanted])
    ]
    board = rank_logs(logs, IntervalOptions(ci, cluster, rounds, seed), conditions)
    return replace(board, notes=(*_capped([f"Not read: {f}" for f in failures]), *board.notes))


def rank_logs(
    logs: Mapping[str, BattleLog], options: IntervalOptions, where: Conditions = ()
) -> Leaderboard:
    """One leaderboard from the battles of all the logs, which are given by name."""
    names = sorted(logs)
    ordered = [logs[name] for name in names]
    try:
        board = _rank(ordered, options, where)
    except RankingError as error:
        raise InputError(f"{listed(names)}: {error}") from None
    skipped = [problem for log in ordered for problem in log.skipped]
    notes = [
        *_skipped_note(skipped),
        *([f"The battles of {listed(names)} are ranked together."] if len(names) > 1 else []),
        *_alike_names_note([model.name for model in board.models]),
        *board.notes,
        *_capped([note for log in ordered for note in log.notes]),
    ]
    rows = tuple(SkippedRow(row.file, row.line, row.reason) for row in skipped[:LISTED_ROWS])
    return replace(board, notes=tuple(notes), skipped=len(skipped), skipped_rows=rows)


def _rank(logs: list[BattleLog], options: IntervalOptions, where: Conditions) -> Leaderboard:
    battles = concat([log.battles for log in logs])
    if where:
        battles = battles.where(where)
    trees = [log.experiments for log in logs if log.experiments]
    if trees and len(logs) == 1 and not where:
        return rank_experiments(battles, trees[0], options)
    board = rank_battles(
        battles, options, centring="genarena" if len(trees) == len(logs) else "mean"
    )
    if any(experiment.is_milestone for tree in trees for experiment in tree):
        note = "A milestone fixes ratings only for its own whole tree, so all were fitted afresh."
        return replace(board, notes=(note, *board.notes))
    return board


def _read(
    source: pd.DataFrame | Location | Iterable[Location], chosen: Columns
) -> tuple[dict[str, BattleLog], list[str]]:
    """The logs that can be used, and why each of the others cannot."""
    datasets, failures = _datasets(source, chosen)
    logs = {}
    for dataset in datasets:
        try:
            logs[dataset.name] = dataset.read(chosen)
        except InputError as error:
            failures.append(str(error))
    if not logs:
        raise InputError("\n".join(_capped(failures)) or "Name a file or folder of battles.")
    return logs, failures


def _datasets(
    source: pd.DataFrame | Location | Iterable[Location], chosen: Columns
) -> tuple[Sequence[Dataset], list[str]]:
    if isinstance(source, pd.DataFrame):
        return [single(from_frame(source), "battles", BATTLE_TABLE)], []
    paths = [Path(path) for path in ([source] if isinstance(source, str | PathLike) else source)]
    # A file named outright goes to the reader even if it looks wrong: its errors name the flags.
    insist = chosen != Columns() or not any(path.is_dir() for path in paths)
    found = read_paths(paths, "battles", BATTLE_TABLE if insist else None)
    return found.datasets, list(found.failures)


def _skipped_note(skipped: Sequence[Problem]) -> list[str]:
    if not skipped:
        return []
    reasons = [reason for reason, _ in Counter(sorted(p.reason for p in skipped)).most_common()]
    shown = "; ".join(reasons[:4]) + ("; and more" if len(reasons) > 4 else "")
    return [f"Skipped {counted(len(skipped), 'row')}: {shown}."]


def _alike_names_note(names: Sequence[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for name in sorted(names):
        letters = unicodedata.normalize("NFKC", name).casefold()
        visible = "".join(c for c in letters if c.isprintable() and not c.isspace())
        spellings.setdefault(visible, []).append(name)
    alike = [" / ".join(group) for group in spellings.values() if len(group) > 1]
    note = "Names that differ only in case, spacing or encoding count as different models: {}."
    return [note.format(listed(alike))] if alike else []


def _capped(messages: list[str]) -> list[str]:
    extra = len(messages) - LISTED_NOTES
    return messages[:LISTED_NOTES] + ([f"And {extra:,} more like these."] if extra > 0 else [])
