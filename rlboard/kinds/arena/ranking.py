"""From battle logs to a leaderboard: the one path that the page, the command and Python share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from arena.errors import RankingError
from arena.fitting.intervals import IntervalOptions, Method
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, ModelInfo, RankOptions
from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from db.readers.battles.layout import Columns
from db.readers.battles.models import model_infos
from db.readers.battles.tables import BATTLE_TABLE, BattleLog
from db.readers.dataset import Format
from rl_core.finding import SkippedRow
from rl_core.spelling import alike_names_note
from rl_core.wording import capped, counted, listed
from rlboard.engine.cache import give_back
from rlboard.engine.project import Location, Logs, open_data, open_table, paths_of
from rlboard.kinds.arena.section import ShownLeaderboard
from rlboard.kinds.arena.selection import fit_selection, narrowed, select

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
    control: tuple[str, str] | Sequence[tuple[str, str]] = (),
    anchor: Mapping[str, float] | None = None,
    min_battles: int = 0,
    since: str | date | None = None,
    until: str | date | None = None,
    models: pd.DataFrame | Location | None = None,
    audit: bool = False,
    plan: bool = False,
) -> ShownLeaderboard:
    """Rate the models in a data frame, a file, a folder, or several files and folders.

    The options are those of `rlboard rank`. `where` maps a column to a value or a list of values.
    `control` is a pair of columns or a list of pairs. `audit` and `plan` (which is `--next`)
    give the result attributes of those names. Unusable input raises `ValueError`.
    """
    options = RankOptions(
        IntervalOptions(ci, cluster, rounds, seed),
        where=_conditions(where or {}),
        controls=_controls(control),
        anchors=tuple((name, float(rating)) for name, rating in (anchor or {}).items()),
        min_battles=min_battles,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
        models=read_models(models),
    )
    values = (None if value is None else str(value) for value in (a_wins, b_wins, tie))
    return rank_source(frame_or_path, Columns(a, b, winner, scores, *values), options, audit, plan)


def rank_source(
    source: Logs,
    columns: Columns,
    options: RankOptions,
    audit: bool = False,
    plan: bool = False,
    conventions: Conventions = UNSTATED,
) -> ShownLeaderboard:
    logs, failures = _read(source, columns, conventions)
    if not (audit or plan):
        logs = narrowed(logs, [options])
    give_back()
    ranking = fit_logs(logs, options)
    board = ShownLeaderboard(**vars(ranking.board))
    if audit or plan:
        from rlboard.kinds.arena.review import review

        with _naming(logs):
            board = review(ranking, audit, plan)
    return replace(
        board, notes=(*capped([f"Not read: {f}" for f in failures], LISTED_NOTES), *board.notes)
    )


def rank_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Leaderboard:
    return fit_logs(logs, options).board


def fit_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Ranking:
    """One ranking from the battles of all the logs, which are given by name."""
    names = sorted(logs)
    ordered = [logs[name] for name in names]
    with _naming(logs):
        ranking = fit_selection(ordered, select(ordered, options), options)
    board, skipped = ranking.board, [problem for log in ordered for problem in log.skipped]
    notes = [
        *_skipped_note(skipped),
        *([f"The battles of {listed(names)} are ranked together."] if len(names) > 1 else []),
        *alike_names_note([model.name for model in board.models]),
        *board.notes,
        *capped([note for log in ordered for note in log.notes], LISTED_NOTES),
    ]
    rows = tuple(skipped[:LISTED_ROWS])
    board = replace(board, notes=tuple(notes), skipped=len(skipped), skipped_rows=rows)
    return replace(ranking, board=board)


@contextmanager
def _naming(logs: Mapping[str, BattleLog]) -> Iterator[None]:
    try:
        yield
    except RankingError as error:
        raise InputError(f"{listed(sorted(logs))}: {error}") from None


def _conditions(where: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    return tuple(
        (column, str(value))
        for column, wanted in where.items()
        for value in (wanted if isinstance(wanted, list | tuple | set) else [wanted])
    )


def _controls(control: Sequence[Any]) -> tuple[tuple[str, str], ...]:
    """Takes `"a:b"` too, as the command does."""
    one = isinstance(control, str) or (
        len(control) == 2 and all(isinstance(name, str) and ":" not in name for name in control)
    )
    pairs = [p.split(":", 1) if isinstance(p, str) else p for p in ([control] if one else control)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"A control is two columns, such as length_a:length_b, not {control!r}.")
    return tuple((a, b) for a, b in pairs)


def read_models(
    source: pd.DataFrame | Location | None, conventions: Conventions = UNSTATED
) -> tuple[ModelInfo, ...]:
    return () if source is None else model_infos(open_table(source, "models", conventions))


def _read(
    source: Logs, chosen: Columns, conventions: Conventions
) -> tuple[dict[str, BattleLog], list[str]]:
    """The logs that can be used, and why each of the others cannot."""
    # A file named outright goes to the reader even if it looks wrong: its errors name the flags.
    force: Format | None = BATTLE_TABLE
    if not isinstance(source, pd.DataFrame):
        source = paths_of(source)
        force = None if chosen == Columns() and any(map(Path.is_dir, source)) else force
    project = open_data(source, "battles", force=force, conventions=conventions)
    datasets, failures = project.datasets("battles"), project.failures
    logs = {}
    for dataset in datasets:
        try:
            logs[dataset.name] = dataset.read(chosen)
        except InputError as error:
            failures.append(str(error))
    if not logs:
        raise InputError(
            "\n".join(capped(failures, LISTED_NOTES)) or "Name a file or folder of battles."
        )
    return logs, failures


def _skipped_note(skipped: Sequence[SkippedRow]) -> list[str]:
    if not skipped:
        return []
    reasons = [reason for reason, _ in Counter(sorted(p.reason for p in skipped)).most_common()]
    shown = "; ".join(reasons[:4]) + ("; and more" if len(reasons) > 4 else "")
    return [f"Skipped {counted(len(skipped), 'row')}: {shown}."]
