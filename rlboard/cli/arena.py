"""`rlboard rank` and `rlboard rebuild`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from db.remote.address import refuse_to_write
from rlboard.cli.flags import AuditFlag, RankingFlags, option, with_ranking_flags
from rlboard.render.terminal import (
    JsonFlag,
    print_section,
    progress,
    say,
    warn,
)


@with_ranking_flags
def rank(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Battle logs, folders of them, or a genarena tree."),
    ],
    ranking: RankingFlags,
    audit: AuditFlag = False,
    plan: Annotated[bool, typer.Option("--next", help="Say which battles to run next.")] = False,
    blind_sheet: Annotated[
        Path | None,
        option(
            "FILE.csv",
            "Write a sheet of battles, with the models' names hidden, for people to judge. "
            "PATH may also hold answers alone, or an eval's transcripts. Once the sheet is filled "
            "in, give it as a PATH. The file must not exist.",
        ),
    ] = None,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Rate and rank models from their battles, with intervals."""
    from rlboard.kinds.arena.ranking import rank_source
    from rlboard.kinds.arena.section import (
        audit_section,
        audit_warning,
        leaderboard_section,
        plan_section,
    )

    with progress("Ranking"):
        board = rank_source(paths, *ranking, audit, plan, blind_sheet, not as_json)
    audited, planned = getattr(board, "audit", None), getattr(board, "plan", None)
    parts = None
    if as_json:
        parts = {k: v for k, v in asdict(board).items() if v or k not in ("audit", "plan")}
    print_section(leaderboard_section(board, audited), parts)
    _, options = ranking
    if audited and not as_json and not (audit or options.people):
        if audit_warning(audited):
            warn("Add --audit to see what the audit found.")
    elif audited and not as_json:
        from rlboard.kinds.arena.people import validation_section

        for section in map(validation_section, audited.validation):
            say(f"\n{section.title}")
            print_section(section)
        if audit or not audited.validation:
            say("\nAudit")
            print_section(audit_section(audited, with_figures=True))
    if planned and not as_json:
        say("\nNext battles")
        print_section(plan_section(planned))
    rows = board.skipped_rows[:20]
    warn(*rows)
    if board.skipped > len(rows):
        warn(f"... and {board.skipped - len(rows):,} more skipped.")


def rebuild(
    path: Annotated[
        Path, typer.Argument(metavar="PK_LOGS_DIR", help="A pk_logs folder, or the one above it.")
    ],
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Rebuild a genarena leaderboard from its battle logs.

    It writes state.json, and each experiment's snapshot and README."""
    from db.genarena import logs_folder, read_state, write_state
    from db.genarena import rebuild as rebuild_tree
    from db.readers.battles.tables import no_battles
    from db.readers.files import absolute
    from rlboard.kinds.arena.section import leaderboard_section
    from rlboard.render.section import Text

    refuse_to_write(path)
    logs = logs_folder(absolute(path))
    if not logs.is_dir():
        raise InputError(f"{logs}: there is no such folder. Name a genarena pk_logs folder.")
    state_file = logs.parent / "arena" / "state.json"
    # A damaged state stops the command before anything is written.
    read_state(state_file)
    with progress("Rebuilding"):
        done = rebuild_tree(logs, conventions=conventions)
    warn(*done.notes)
    if done.unread:
        raise InputError(
            "\n".join([*done.unread, "Nothing was written. Mend or remove those logs."])
        )
    if done.board is None:
        raise no_battles(logs, done.skipped)
    write_state(done.state, state_file)
    written = [str(file) for file in (*done.written, state_file)]
    document = {**done.state.to_dict(), "skipped": len(done.skipped), "written": written}
    wrote = Text("\n".join(f"Wrote {file}" for file in written))
    print_section(leaderboard_section(done.board).followed_by(wrote), document if as_json else None)
    if done.skipped:
        warn(f"Lines skipped: {len(done.skipped):,}.")
        warn(*done.skipped)


COMMANDS = (rank, rebuild)
