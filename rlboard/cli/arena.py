"""`rlboard rank` and `rlboard rebuild`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rlboard.cli.flags import AuditFlag, RankingFlags, with_ranking_flags
from rlboard.render.terminal import JsonFlag, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from arena.audit.check import Check
    from arena.audit.report import Audit
    from arena.ranking.leaderboard import Leaderboard
    from arena.ranking.planning import Plan

MOST_ROWS = 10
MOST_NEIGHBOURS = 30


def print_audit(audit: "Audit") -> None:
    """Every verdict, and the figures behind each concern."""
    from arena.audit.check import STATUS_WORDS

    say(f"Audit: {audit.headline}")
    for check in audit.checks:
        say(f"\n[{STATUS_WORDS[check.status]}] {check.title}\n{check.sentence}")
        if check.figures and (check.status == "concern" or check.key == "position"):
            _print_figures(check)
    say("\n" + " ".join(audit.notes))


def _print_figures(check: "Check") -> None:
    from arena.audit.check import figures_frame, measured_columns, value_text

    frame, measured = figures_frame(check), measured_columns(check)
    columns = []
    for heading in frame.columns:
        unit = check.legend.unit if heading in measured else "whole"
        cells = frame[heading].head(MOST_ROWS)
        columns.append([c if isinstance(c, str) else value_text(c, unit) for c in cells])
    say()
    print_table(list(frame.columns), zip(*columns, strict=True))
    _say_rest(len(frame) - MOST_ROWS)


def print_plan(plan: "Plan") -> None:
    from arena.ranking.planning import OUTLOOKS
    from rl_core.wording import count_text

    say(plan.headline)
    if plan.pairs:
        say(f"\nThe best use of the next {plan.budget:,} battles:\n")
        print_table(
            ["Model", "Against", "Battles to run", "Met so far"],
            [(pair.a, pair.b, f"{pair.battles:,}", count_text(pair.met)) for pair in plan.pairs],
            text_columns=2,
        )
        say("\nTo separate neighbours:\n")
        rows = [
            (n.upper, n.lower, OUTLOOKS[n.outlook], f"{n.gap:.0f}", _count(n.battles))
            for n in plan.neighbours[:MOST_NEIGHBOURS]
        ]
        print_table(["Model", "Next below", "Outlook", "Gap", "More battles"], rows, text_columns=3)
        _say_rest(len(plan.neighbours) - MOST_NEIGHBOURS)
    say("\n" + " ".join(plan.notes))


def _count(battles: int | None) -> str:
    return f"{battles:,}" if battles else ""


def _say_rest(count: int) -> None:
    if count > 0:
        say(f"... and {count:,} more, which --json lists.")


@with_ranking_flags
def rank(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Battle logs, folders of them, or a genarena tree."),
    ],
    ranking: RankingFlags,
    audit: AuditFlag = False,
    plan: Annotated[bool, typer.Option("--next", help="Say which battles to run next.")] = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Rate and rank models from their battles, with intervals."""
    from rlboard.kinds.arena.ranking import rank_source

    with progress("Ranking"):
        board = rank_source(paths, *ranking, audit, plan, conventions)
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
    from rlboard.kinds.arena.exports import text_column_count, text_columns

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


def rebuild(
    path: Annotated[
        Path, typer.Argument(metavar="PK_LOGS_DIR", help="A pk_logs folder, or the one above it.")
    ],
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Write genarena's state.json, and each experiment's snapshot and README."""
    from db.genarena.files import read_state, write_state
    from db.genarena.rebuild import logs_folder
    from db.genarena.rebuild import rebuild as rebuild_tree
    from db.readers.battles.tables import no_battles
    from db.readers.files import absolute

    logs = logs_folder(absolute(path))
    if not logs.is_dir():
        raise InputError(f"{logs}: there is no such folder. Name a genarena pk_logs folder.")
    state_file = logs.parent / "arena" / "state.json"
    # A damaged state stops the command before anything is written.
    read_state(state_file)
    with progress("Rebuilding"):
        done = rebuild_tree(logs, conventions=conventions)
    warn(*done.notes)
    if done.board is None:
        raise no_battles(logs, done.skipped)
    write_state(done.state, state_file)
    written = [str(file) for file in (*done.written, state_file)]
    if as_json:
        print_json({**done.state.to_dict(), "skipped": len(done.skipped), "written": written})
    else:
        print_board(done.board)
        say("\n" + "\n".join(f"Wrote {file}" for file in written))
    warn(*done.board.notes)
    if done.skipped:
        warn(f"Lines skipped: {len(done.skipped):,}.")
        warn(*done.skipped)


COMMANDS = (rank, rebuild)
