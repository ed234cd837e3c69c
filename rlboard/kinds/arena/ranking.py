"""From battle logs to a leaderboard: the one path that the page, the command and Python share."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from arena.errors import RankingError
from arena.fitting.intervals import IntervalMethod, IntervalOptions, Method
from arena.people.panel import disagreement, judges_of, unmatched
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import RankOptions
from arena.ranking.selection import describe_conditions
from db.decoding.conventions import Conventions, HowToRead, conventions_of, filters
from db.errors import InputError, all_failed
from db.readers.battles.tables import BATTLE_TABLE, BattleLog
from db.readers.registry import claim
from rl_core.finding import SkippedRow
from rl_core.spelling import alike_names_note
from rl_core.wording import capped, counted, listed
from rlboard.engine.cache import give_back
from rlboard.engine.project import Location, Logs, open_data, paths_of
from rlboard.kinds.arena.options import battle_columns, control_pairs, read_models
from rlboard.kinds.arena.section import ShownLeaderboard
from rlboard.kinds.arena.selection import counted_once, fit_selection, narrowed, select
from rlboard.render.redaction import without_hidden, without_upload_keys
from rlboard.render.text import inert_csv

if TYPE_CHECKING:
    from rlboard.kinds.arena.people import Sheet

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
    pair: str | None = None,
    swapped: str | None = None,
    weight: str | None = None,
    people: str | Sequence[str] = (),
    blind_sheet: Location | None = None,
    **how: Unpack[HowToRead],
) -> ShownLeaderboard:
    """Rate the models in a data frame, a file, a folder, or several files and folders.

    The result has a `headline`, `models`, `to_frame()` and `plot()`. With `audit=True` it also has
    an `audit` of the judges, and with `plan=True` (the command's `--next`) a `plan` of the battles
    to run next. Unusable input raises `ValueError`, as does any named path that gives no battles.

    The options are described by `rlboard rank --help`. `where` maps a column to a value or a list
    of values. `control` is a pair of columns, such as ("length_a", "length_b"), or a list of pairs.

    `pair` is a column that names both sides, as "x vs y" or "x_y". `swapped` is a column that is
    true where the sides were shown the other way round, and `weight` is one that says how many
    battles a row stands for; "none" stops either from being found automatically. `tie` may be a
    list of verdicts. `people` names the judges who are people, with * for any text. It implies
    `audit`, whose `validation` compares each model judge with them. `blind_sheet` is a new
    CSV file in which to write battles for people to judge. It can also be drawn from answers alone
    or from an evaluation's transcripts, and the result then has no models.

    `columns`, `means`, `records`, `better`, `encoding`, `decimal`, `sheet` and `day_first` say how
    the files are read, as the command's flags do.
    """
    conventions = conventions_of("battles", how)
    stated = battle_columns(a, b, winner, scores, a_wins, b_wins, tie, pair, swapped, weight)
    options = RankOptions(
        IntervalOptions(ci, cluster, rounds, seed),
        where=filters(where or {}),
        controls=control_pairs(control),
        anchors=tuple((name, float(rating)) for name, rating in (anchor or {}).items()),
        min_battles=min_battles,
        since=None if since is None else str(since),
        until=None if until is None else str(until),
        models=read_models(models, conventions),
        people=(people,) if isinstance(people, str) else tuple(people),
    )
    conventions = conventions.stating(conventions.corrections.over(stated))
    return rank_source(frame_or_path, conventions, options, audit, plan, blind_sheet)


def rank_source(
    source: Logs,
    conventions: Conventions,
    options: RankOptions,
    audit: bool = False,
    plan: bool = False,
    sheet: Location | None = None,
    audit_if_quick: bool = False,
) -> ShownLeaderboard:
    try:
        logs, failures = _read(source, conventions)
    except InputError as error:
        if sheet is not None:
            return _before_any_vote(source, conventions, options, sheet, error)
        if isinstance(source, pd.DataFrame) or not _holds_answers(source, conventions):
            raise
        raise InputError(
            f"{error}\nIt holds answers that nobody has judged. Open it in the dashboard to vote, "
            "or write a sheet for raters with --blind-sheet."
        ) from None
    _check_people(logs, options)
    audit = audit or bool(options.people)
    rows = sum(len(log.battles) for log in logs.values())
    models = {model for log in logs.values() for model in log.battles.models}
    is_tried = audit_if_quick and not audit and is_quick_to_audit(rows, len(models))
    if not (audit or plan or sheet or is_tried):
        logs = narrowed(logs, [options])
        if not (options.since or options.until):
            logs = {name: replace(log, battles=log.battles.undated()) for name, log in logs.items()}
    give_back()
    ranking = fit_logs(logs, options)
    board = ShownLeaderboard(**vars(ranking.board))
    if audit or plan or is_tried:
        from rlboard.kinds.arena.review import audit_listed, review

        with _naming(logs):
            board = review(ranking, options, audit, plan)
        if is_tried:
            with suppress(RankingError):  # As when no two listed models have met.
                board = replace(board, audit=audit_listed(ranking, options))
    if sheet is not None:
        from rlboard.kinds.arena.review import sheet_for

        with _naming(logs):
            drawn = sheet_for(ranking, options)
        _write_sheet(drawn, sheet)
        wrote = f"Wrote {sheet}. Once it is filled in, rank it together with this log."
        board = replace(board, notes=(*board.notes, wrote, *drawn.notes))
    unread = capped([f"Not read: {failure}" for failure in failures], LISTED_NOTES)
    return replace(board, notes=(*unread, *board.notes))


def is_quick_to_audit(battles: float, models: int) -> bool:
    """Whether a leaderboard can wait for an audit that nobody asked for."""
    return battles < 100_000 and models <= 300


def _holds_answers(source: Logs, conventions: Conventions) -> bool:
    with suppress(InputError):
        found = open_data(source, "answers", conventions=conventions).datasets("answers")
        return any(claim(dataset.tables[0]) is dataset.format for dataset in found)
    return False


def _before_any_vote(
    source: Logs, conventions: Conventions, options: RankOptions, target: Location, why: InputError
) -> ShownLeaderboard:
    """Write a sheet of answers alone. If there are none, raise `why` there are no battles."""
    from rlboard.kinds.arena.review import sheet_of_answers

    drawn = sheet_of_answers(source, conventions, options.intervals.seed)
    if drawn is None:
        raise why
    _write_sheet(drawn, target)
    headline = f"There are no votes yet. Wrote {target}. Once it is filled in, rank that file."
    return ShownLeaderboard(headline, 0, IntervalMethod("none"), drawn.notes, ())


def _check_people(logs: Mapping[str, BattleLog], options: RankOptions) -> None:
    """Refuse a pattern for people that fits no judge.

    A misspelt name would have a person checked as a model judge.
    """
    if options.people:
        judges = sorted({judge for log in logs.values() for judge in judges_of(log.battles)})
        if missing := unmatched(judges, options.people):
            found = (
                f"The judges are {listed(judges, 10)}." if judges else "No column names a judge."
            )
            raise InputError(
                f"{listed(sorted(logs))}: --people {missing[0]} fits no judge. {found}"
            )


def _write_sheet(sheet: "Sheet", target: Location) -> None:
    try:
        with Path(target).expanduser().open("xb") as file:  # Never over one that holds votes.
            file.write(inert_csv(sheet.to_frame()))
    except OSError as error:
        raise InputError(f"{target}: the sheet cannot be written ({error.strerror}).") from None


def rank_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Ranking:
    """For one group or date. It keeps no rows, and does not look at judges or overlaps."""
    ordered = [logs[name] for name in sorted(logs)]
    with _naming(logs):
        ranking = fit_selection(ordered, select(ordered, options), options)
    return replace(ranking, battles=ranking.battles.counted())


def fit_logs(logs: Mapping[str, BattleLog], options: RankOptions) -> Ranking:
    """One ranking from the battles of all the logs, which are given by name."""
    names = sorted(logs)
    ordered = [logs[name] for name in names]
    with _naming(logs):
        ranking = fit_selection(ordered, select(ordered, options), options)
    board, skipped = ranking.board, [problem for log in ordered for problem in log.skipped]
    shown = [model.name for model in board.models]
    twice = dict.fromkeys(note for log in ordered for note in log.overlaps)
    notes = [*twice, *skipped_note(skipped)]
    if len(names) > 1:
        notes.append(f"The battles of {listed(names)} are ranked together.")
    notes += [*alike_names_note(shown), *board.notes]
    notes += capped([_by_name(n, len(logs)) for log in ordered for n in log.notes], LISTED_NOTES)
    rated = [model.name for model in board.models if model.status == "ok"]
    split = disagreement(ranking.battles, rated, options.people)
    # These quote the log, which knows nothing of what may be shown.
    conditions = (*describe_conditions(options), *twice)
    quoting = (tuple(notes), conditions, tuple(skipped[:LISTED_ROWS]), split)
    said, conditions, rows, split = without_hidden(
        without_upload_keys(quoting), options.models, shown
    )
    readings = tuple(log.reading for log in ordered if log.reading)
    pooled = board.headline.replace("Leaving aside", "leaving aside", 1)
    board = replace(
        board,
        headline=f"{split} With all votes pooled, {pooled}" if split else board.headline,
        notes=said,
        skipped=len(skipped),
        skipped_rows=rows,
        conditions=conditions,
        disagreement=split,
        readings=without_hidden(readings, options.models, shown),
    )
    return replace(ranking, board=board)


def _by_name(note: str, logs: int) -> str:
    """A note, with the file's name in place of its path.

    A leaderboard is passed on, so a note on its only file does not give that file's folder.
    """
    place, gap, rest = note.partition(": ")
    return Path(place).name + gap + rest if logs == 1 and Path(place).is_absolute() else note


@contextmanager
def _naming(logs: Mapping[str, BattleLog]) -> Iterator[None]:
    try:
        yield
    except RankingError as error:
        raise InputError(f"{listed(sorted(logs))}: {error}") from None


def _read(source: Logs, conventions: Conventions) -> tuple[dict[str, BattleLog], list[str]]:
    """The logs, and why each other file in a folder is none. A named path must give battles."""
    named: list[Path] = []
    if not isinstance(source, pd.DataFrame):
        source = named = paths_of(source)
    project = open_data(source, "battles", force=BATTLE_TABLE, conventions=conventions)
    datasets, failures = project.datasets("battles"), project.failures
    logs = {}
    for dataset in datasets:
        try:
            logs[dataset.name] = dataset.read()
        except InputError as error:
            failures.append(dataset.failure(error))
    if not logs:
        raise all_failed(failures, "Name a file or folder of battles.")
    read = [table.path for each in datasets if each.name in logs for table in each.tables]
    if unread := _without_files(named, [*read, *project.ignored]):
        refusal = f"Nothing was ranked, as no battles could be read from {listed(unread)}."
        raise all_failed(failures, "", refusal)
    return counted_once(logs), failures


def _without_files(named: Sequence[Path], read: Sequence[Path]) -> list[str]:
    """The named paths that are not among those read, and hold none of them."""
    files = {*read, *(path.resolve() for path in read)}
    reached = files.union(*(file.parents for file in files))
    return [str(p) for p in named if reached.isdisjoint((p, Path(os.path.realpath(p))))]


def skipped_note(skipped: Sequence[SkippedRow]) -> list[str]:
    if not skipped:
        return []
    reasons = [reason for reason, _ in Counter(sorted(p.reason for p in skipped)).most_common()]
    shown = "; ".join(reasons[:4]) + ("; and more" if len(reasons) > 4 else "")
    return [f"Skipped {counted(len(skipped), 'row')}: {shown}."]
