"""`rlboard rebuild`: a genarena tree's state, snapshots and READMEs from its battle logs."""

from pathlib import Path
from typing import Annotated

import typer

from db.errors import InputError
from rlboard.cli.output import JsonFlag, print_json, progress, say, warn
from rlboard.cli.rank import print_board


def rebuild(
    path: Annotated[
        Path, typer.Argument(metavar="PK_LOGS_DIR", help="A pk_logs folder, or the one above it.")
    ],
    as_json: JsonFlag = False,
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
        done = rebuild_tree(logs)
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
