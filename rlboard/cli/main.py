"""The `rlboard` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import io
import sys

import typer

from db.errors import StoreError
from rlboard import __version__
from rlboard.cli.agent import agent
from rlboard.cli.compare import compare
from rlboard.cli.curve import curve
from rlboard.cli.importing import import_
from rlboard.cli.output import warn
from rlboard.cli.prune import prune
from rlboard.cli.rank import rank
from rlboard.cli.reading import with_reading_flags
from rlboard.cli.rebuild import rebuild
from rlboard.cli.report import report
from rlboard.cli.serve import serve

app = typer.Typer(
    help="Learn whether a model or agent is really getting better. With no command, it serves.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(lambda: None)

COMMANDS = (
    curve,
    compare,
    rank,
    report,
    rebuild,
    serve,
    agent,
    import_,
    prune,
)
for command in COMMANDS:
    flagged = with_reading_flags(command, settings=command in (serve, import_))
    app.command(command.__name__.rstrip("_"))(command if command is prune else flagged)


def main(arguments: list[str] | None = None) -> None:
    """Exits 0 on success, 1 when a gate trips, and 2 on unusable input."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"rlboard {__version__}")
        return
    known = {"-h", "--help", *(command.name for command in app.registered_commands)}
    if not arguments or arguments[0] not in known:
        arguments = ["serve", *arguments]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python would search every imported object for garbage as it exits, which takes a while.
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="rlboard")
    except MemoryError:
        warn("There is not enough memory for this input. Split it, or give fewer files.")
        sys.exit(2)
    except (ValueError, OSError, StoreError) as error:
        warn(error)
        sys.exit(2)
