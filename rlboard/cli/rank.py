"""`rlboard rank`: a leaderboard from battle logs."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlboard.cli.audit import print_audit, print_plan
from rlboard.cli.output import JsonFlag, print_json, print_table, progress, say, warn
from rlboard.cli.ranking_flags import AuditFlag, with_ranking_flags

if TYPE_CHECKING:
    from arena.ranking.leaderboard import Leaderboard, RankOptions
    from db.readers.battles.layout import Columns


@with_ranking_flags
def rank(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Battle logs, folders of them, or a genarena tree."),
    ],
    columns: "Columns",
    options: "RankOptions",
    audit: AuditFlag = False,
    plan: Annotated[bool, typer.Option("--next", help="Say which battles to run next.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Rate and rank models from their battles, with intervals."""
    from rlboard.ranking import rank_source

    with progress("Ranking"):
        board = rank_source(paths, columns, options, audit, plan)
    if as_json:
        print_json({key: part for key, part in asdict(board).items() if part is not None})
    else:
        print_board(board)
        _print_review(board)
    warn(*board.notes, most=len(board.notes))
    rows = board.skipped_rows[:20]
    warn(*rows)
    if board.skipped > len(rows):
        warn(f"... and {board.skipped - len(rows):,} more skipped.")


def print_board(board: "Leaderboard") -> None:
    from arena.ranking.wording import describe_control, describe_intervals
    from rlboard.exports import text_column_count, text_columns

    filled = text_columns(board)
    say(board.headline + "\n")
    print_table(
        list(filled),
        zip(*filled.values(), strict=True),
        text_columns=text_column_count(filled),
    )
    say("\n" + describe_intervals(board.ci))
    for control in board.controls:
        say(describe_control(control))


def _print_review(board: "Leaderboard") -> None:
    for name, show in (("audit", print_audit), ("plan", print_plan)):
        if part := getattr(board, name, None):
            say()
            show(part)
