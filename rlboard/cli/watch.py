"""`--watch`: a command's answer again whenever its files change."""

import io
import json
import select
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import Conventions
from db.errors import Failure
from db.remote.address import with_addresses
from rlboard.render.terminal import warn

if TYPE_CHECKING:
    from rlboard.engine.project import Project
    from rlboard.engine.workspace import Workspace

WatchFlag = Annotated[
    bool,
    typer.Option(
        "--watch",
        help="Answer again whenever the files change, until Ctrl+C or until --fail-on trips. With "
        "--json, each answer is one line.",
    ),
]

_PROJECT = "watched"
_PAUSE_SECONDS = 0.5
_HOME, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"


@dataclass(frozen=True)
class _Frame:
    """What the command printed at one look, and how it would have exited."""

    out: str = ""
    err: str = ""
    code: int = 2


class _Captured(io.StringIO):
    def __init__(self, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal, self._encoding = is_terminal, sys.stdout.encoding

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._encoding

    def isatty(self) -> bool:
        return self._is_terminal


def keep_answering(
    paths: Sequence[Path],
    conventions: Conventions,
    answer: Callable[["Project"], None],
    is_gate: bool,
    as_json: bool,
) -> None:
    """Answer again at each change of the files.

    `answer` prints, and may raise `typer.Exit`. A gate exits as its last look would have.
    """
    redraws = sys.stdout.isatty() and not as_json
    frame, drawn = _Frame(), None
    with (
        suppress(KeyboardInterrupt),
        _exiting_on_signals(),
        _workspace(paths, conventions) as workspace,
    ):
        for new in _frames(workspace, answer, redraws):
            last, frame = frame, new
            if redraws:
                screen = _screen(frame, workspace.copies(_PROJECT).ages)
                if screen != drawn:
                    print(screen, end="", flush=True)
                drawn = screen
            else:
                _append(frame, last, as_json)
            if frame.code == 1 or (not is_gate and _has_no_reader()):
                break
    if redraws:  # Whole, since the screen may have held only its top.
        print(_HOME + _CLEAR_BELOW + frame.out + frame.err, end="")
    raise typer.Exit(frame.code if is_gate else 0)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Exit cleanly on SIGTERM and SIGHUP.

    So that the store is removed when ssh hangs up, or a scheduler ends the job.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _has_no_reader() -> bool:
    """As after `| head`. Writing does not say so, since `main` lets commands outlive readers."""
    with suppress(OSError, AttributeError):  # It is no file, or this is Windows.
        pipe = select.poll()
        pipe.register(sys.stdout, select.POLLERR)
        return bool(pipe.poll(0))
    return False


@contextmanager
def _workspace(paths: Sequence[Path], conventions: Conventions) -> Iterator["Workspace"]:
    """Its store is thrown away, so that watching leaves nothing in the user's own."""
    from db.store.engine import open_store
    from rlboard.engine.workspace import Workspace

    with tempfile.TemporaryDirectory(prefix="rlboard-watch-", ignore_cleanup_errors=True) as folder:
        store = open_store(str(Path(folder, "store.db")))
        try:
            workspace = Workspace(store, report=lambda _: None, conventions=conventions)
            workspace.open_paths(paths, _PROJECT)
            yield workspace
        finally:
            store.dispose()


def _frames(
    workspace: "Workspace", answer: Callable[["Project"], None], is_terminal: bool
) -> Iterator[_Frame]:
    """One for each look. It is worked out again only after a change."""
    frame, answered = _Frame(), None
    while True:
        began = time.monotonic()
        workspace.ingest(workspace.project(_PROJECT), thorough=False)
        data, troubles = workspace.snapshot(_PROJECT), workspace.copies(_PROJECT).troubles
        version = (workspace.version(_PROJECT), troubles)
        if version != answered:
            data.expect_more_of_recent_files()
            data.failures = [
                Failure.of(file.error, Path(file.path), is_wanted=not file.passed_over)
                for file in data.files()
                if file.error
            ]
            frame, answered = _answered(answer, data, is_terminal), version
            if troubles:  # A gate does not pass on a copy that is behind.
                said = "".join(f"{trouble}\n" for trouble in troubles)
                frame = replace(frame, err=said + frame.err, code=frame.code or 2)
        took = time.monotonic() - began
        yield frame
        time.sleep(max(_PAUSE_SECONDS, min(took, 5)))  # A login node is shared.


def _answered(answer: Callable[["Project"], None], data: "Project", is_terminal: bool) -> _Frame:
    out, err, code = _Captured(is_terminal), _Captured(False), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            answer(data)
        except typer.Exit as ending:
            code = ending.exit_code
        except ValueError as error:  # The files may yet come.
            warn(error)
            code = 2
    return _Frame(with_addresses(out.getvalue()), with_addresses(err.getvalue()), code)


def _append(frame: _Frame, last: _Frame, as_json: bool) -> None:
    """Print the answer and the messages, if they are new."""
    is_new = frame.out not in ("", last.out)
    if is_new and as_json:
        print(json.dumps(json.loads(frame.out)), flush=True)
    elif is_new:
        print(f"--- {time.strftime('%Y-%m-%d %H:%M:%S')}\n{frame.out}", flush=True)
    said = set(last.err.splitlines())
    for line in frame.err.splitlines():
        if line not in said:
            print(line, file=sys.stderr, flush=True)


def _screen(frame: _Frame, copies: Sequence[str]) -> str:
    """As much as fits, from the top, since the answer comes first."""
    from rich.console import Console
    from rich.text import Text

    width, height = get_terminal_size()
    console = Console(width=width)

    def wrapped(text: str) -> list[str]:
        return [line.plain for line in Text.from_ansi(text).wrap(console, width)]

    footer = wrapped("\n".join(["", *copies, "Watching. Press Ctrl+C to end."]))
    lines, room = wrapped((frame.out + frame.err).rstrip()), max(2, height - len(footer) - 1)
    if len(lines) > room:
        lines[room - 1 :] = [f"({len(lines) - room + 1:,} more lines)"]
    # A line that fills the width has nothing to clear, and would lose its last letter.
    return _HOME + "".join(f"{_CLEAR_LINE}{line}\n" for line in (*lines, *footer)) + _CLEAR_BELOW
