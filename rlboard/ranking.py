"""From battle logs to a leaderboard: the one path that the page, the command and Python share."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from arena.battles import Battles, concat
from arena.errors import RankingError
from arena.intervals import IntervalOptions, Method
from arena.leaderboard import Leaderboard, SkippedRow
from arena.milestones import CENTRING_NOTE, milestone_anchors
from arena.options import RankOptions
from arena.period import within
from arena.ranking import Ranking, fit_battles
from arena.wording import counted, listed
from db.decoding.table import Problem, from_frame
from db.errors import InputError
from db.readers.battles.layout import Columns
from db.readers.battles.log import BattleLog
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.dataset import Dataset
from db.readers.files import read_paths, single

Location = str | PathLike[str]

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
    board = rank_logs(
        logs, RankOptions(IntervalOptions(ci, cluster, rounds, seed), tuple(conditions))
    )
    return replace(board, notes=(*_capped([f"Not read: {f}" for f in failures]), *board.notes))


def chosen_battles(logs: Mapping[str, BattleLog], options: RankOptions) -> Battles:
    """The battles that count: those of all the logs, aliased and filtered."""
    try:
        battles = concat([logs[name].battles for name in sorted(logs)])
        battles = battles.where(options.where) if options.where else battles
        return within(battles, options.since, options.until)
    except RankingError as error:
        raise InputError(f"{listed(sorted(logs))}: {error}") from None


def rank_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Leaderboard:
    return fit_logs(logs, options).board


def fit_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Ranking:
    """One ranking from the battles of all the logs, which are given by name."""
    names = sorted(logs)
    ordered = [logs[name] for name in names]
    try:
        ranking = _rank(ordered, chosen_battles(logs, options), options)
    except RankingError as error:
        raise InputError(f"{listed(names)}: {error}") from None
    board = ranking.board
    skipped = [problem for log in ordered for problem in log.skipped]
    notes = [
        *_skipped_note(skipped),
        *([f"The battles of {listed(names)} are ranked together."] if len(names) > 1 else []),
        *_alike_names_note([model.name for model in board.models]),
        *board.notes,
        *_capped([note for log in ordered for note in log.notes]),
    ]
    rows = tuple(SkippedRow(row.file, row.line, row.reason) for row in skipped[:LISTED_ROWS])
    board = replace(board, notes=tuple(notes), skipped=len(skipped), skipped_rows=rows)
    return replace(ranking, board=board)


def _rank(logs: list[BattleLog], battles: Battles, options: RankOptions) -> Ranking:
    trees = [log.experiments for log in logs if log.experiments]
    anchors, notes = {}, []
    if trees and len(logs) == 1 and not options.where:
        anchors, notes = milestone_anchors(battles, trees[0], options.intervals)
        notes = notes or [CENTRING_NOTE]
    elif any(experiment.is_milestone for tree in trees for experiment in tree):
        notes = [
            "A milestone fixes ratings only for its own whole tree, so all were fitted afresh."
        ]
    ranking = fit_battles(
        battles,
        options.intervals,
        centring="genarena" if len(trees) == len(logs) else "mean",
        anchors=anchors,
    )
    return replace(ranking, board=replace(ranking.board, notes=(*notes, *ranking.board.notes)))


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
