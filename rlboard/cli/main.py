"""The `rlboard` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import inspect
import io
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from db.errors import StoreError
from rlboard import __version__
from rlboard.cli.addresses import naming_addresses
from rlboard.cli.flags import with_reading_flags
from rlboard.kinds import KINDS
from rlboard.render import terminal
from rlboard.render.terminal import warn

_OBJECTS_BETWEEN_COLLECTIONS = 250_000

app = typer.Typer(
    help="Learn whether a model or agent is really getting better. With no command, rlboard opens "
    "the dashboard on the files that you name. To try it on simulated data, run: rlboard "
    "--demo",
    epilog="The exit code is 0 on success, 1 when --fail-on finds what it was told to look for, "
    "and 2 when the input, a flag or the store (rlboard's own database) cannot be used.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(lambda: None)

# A command that has a parameter `conventions` gets the reading flags in its place.
for module in (*KINDS, "describe", "report", "serve", "store"):
    for command in import_module(f"{__package__}.{module}").COMMANDS:
        reads = "conventions" in inspect.signature(command).parameters
        name = command.__name__.rstrip("_")
        app.command(name)(with_reading_flags(command, name) if reads else command)


def _refuse_a_typo(arguments: list[str], commands: set[str | None]) -> None:
    """Exit if the first word is nearly a command.

    Any other word is a path, which may be followed before it exists.
    """
    word = arguments[0] if arguments else ""
    if word.isalpha() and not Path(word).exists():
        for meant in get_close_matches(word, [*filter(None, commands), "--demo"], 1, 0.75):
            warn(f"There is no command or path called {word}. Did you mean: rlboard {meant}")
            warn(f"To wait for a path of that name, run: rlboard serve {word}")
            sys.exit(2)


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outliving_its_reader(stream: Any) -> Any:
    """A stream that drops what nobody reads, so that `| head` cannot change the exit code."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    if stream is None or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


def main(arguments: list[str] | None = None) -> None:
    """Exits 0 on success, 1 when a gate trips, and 2 on unusable input."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"rlboard {__version__}")
        return
    known = {"-h", "--help", *(command.name for command in app.registered_commands)}
    if not arguments or arguments[0] not in known:
        _refuse_a_typo(arguments, known)
        arguments = ["serve", *arguments]
    terminal.typed[:] = arguments
    if sys.stdout is sys.__stdout__:
        sys.stdout = _outliving_its_reader(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _outliving_its_reader(sys.stderr)
    # Imports make many objects and no garbage. Python would search them often, and as it exits.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # OpenBLAS's idle threads would keep every other core busy for 0.1 s, after each use and import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    with naming_addresses(arguments):
        _run(arguments)


def _run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="rlboard")
    except MemoryError:
        warn("There is not enough memory for this input. Split it, or give fewer files.")
        sys.exit(2)
    except (ValueError, OSError, StoreError) as error:
        warn(error)
        sys.exit(2)
