"""The `rlboard` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import inspect
import io
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from db.decoding.conventions import Conventions, Decimal, stating
from db.errors import StoreError
from rlboard import __version__
from rlboard.cli.agent import agent
from rlboard.cli.arena import rank, rebuild
from rlboard.cli.compare import compare
from rlboard.cli.report import report
from rlboard.cli.serve import serve
from rlboard.cli.store import import_, prune
from rlboard.cli.training import curve
from rlboard.render.terminal import warn

_FLAGS = {
    "decimal": Annotated[
        Decimal | None, typer.Option(help="The decimal mark, where 1,234 could be either.")
    ],
    "day_first": Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024."),
    ],
    "encoding": Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of text that is not Unicode.")
    ],
    "sheet": Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet to read in a workbook.")
    ],
}


def with_reading_flags(command: Callable[..., None], settings: bool = False) -> Callable[..., None]:
    """With `settings`, a flag that is left out is taken from them."""

    @wraps(command)
    def run(**options: Any) -> None:
        given = {name: value for name in _FLAGS if (value := options.pop(name)) is not None}
        if settings:
            from rlboard.engine.settings import load_settings

            given = vars(load_settings().conventions) | given
        with stating(Conventions(**given)):
            command(**options)

    own = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _FLAGS.items()
    ]
    vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
    run.__annotations__ = command.__annotations__ | _FLAGS
    return run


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
