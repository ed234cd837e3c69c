"""`rlboard report`: one HTML file that opens offline."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rl_core.reading import check_obeyed
from rlboard.cli.flags import AuditFlag, RankingFlags, option, with_ranking_flags
from rlboard.render.terminal import progress, say, warn

if TYPE_CHECKING:
    from arena.ranking.leaderboard import RankOptions
    from rlboard.engine.project import Project
    from rlboard.kinds.arena.questions import Selection


@with_ranking_flags
def report(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Files or folders of runs, evaluations, battles and agents."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")
    ],
    *,
    title: Annotated[str, option("TEXT", "The heading of the page.")] = "",
    together: Annotated[
        bool | None,
        typer.Option(
            "--together/--apart",
            help="One leaderboard from all battle logs, or one from each. "
            "By default together, unless there are also runs or agents.",
        ),
    ] = None,
    ranking: RankingFlags,
    audit: AuditFlag = False,
    completions: Annotated[
        bool,
        typer.Option(
            "--completions",
            help="Quote some prompts and completions. By default they are left out, since they "
            "may be private.",
        ),
    ] = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Write a report as one HTML file that opens offline.

    The file is replaced whole or not at all. Nothing is written if no data can be used, or if a
    flag cannot be honoured. If one of several files that you name cannot be read, the report is
    written and says why, and the exit code is 2. Flags that name columns apply to the files that
    have those columns. Beside runs or agents, arenas are always audited.
    """
    from db.genarena import write_bytes
    from db.readers.files import absolute
    from db.remote.address import refuse_to_write
    from db.remote.mirror import fetched
    from rlboard.kinds.project.report import BuildReport, now, opened
    from rlboard.render.html import report_html

    conventions, options = ranking
    refuse_to_write(output)
    roots, target = list(map(fetched, paths)), absolute(output)
    if missing := [root for root in roots if not root.exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    _check_target(target, roots)
    with progress("Making the report"), opened(roots, conventions.meant_for(roots)) as data:
        _check_corrections(data, conventions)
        _check_target(target, [Path(file.path) for file in data.files()])
        leaderboards = _leaderboards(data, options, together, audit)
        built = data.ask(
            BuildReport(title, now(), leaderboards, audit=audit, completions=completions)
        )
        write_bytes(target, report_html(built))
        unread = _unread(data, roots, {source.name for source in built.sources})
    warn(*built.left_out)
    if skipped := sum(source.skipped for source in built.sources):
        warn(f"Records skipped: {skipped:,}. The report says where and why.")
    for chapter in built.chapters:
        for line in chapter.summary:
            say(line)
    say(f"\nWrote {output}.")
    # A script must not publish a report that lacks a file it named.
    if unread:
        raise InputError(f"The report lacks {', '.join(unread)}, for the reason above.")


def _check_corrections(data: "Project", conventions: Conventions) -> None:
    """One that cannot be obeyed is an error, never a report that is read otherwise."""
    from db.readers.corrections_file import NAME
    from rlboard.kinds.project.inventory import TakeInventory

    for file in data.files():
        if file.error and Path(file.path).name == NAME:
            raise InputError(file.error)
    if conventions.corrections:
        read = data.ask(TakeInventory()).datasets
        if len(read) == 1 and read[0].is_refused:
            raise InputError(read[0].remarks[0])
        check_obeyed(conventions.corrections.columns, [d.reading for d in read if d.reading])


def _unread(data: "Project", roots: Sequence[Path], used: Set[str]) -> list[str]:
    from rlboard.kinds.project.inventory import TakeInventory

    failed = {each.home for each in data.ask(TakeInventory()).datasets if each.is_refused}
    failed |= {entry.home for entry in data.entries("battles") if entry.name not in used}
    failed |= {file.path for file in data.files() if file.error and not file.passed_over}
    return [root.name for root in roots if str(root) in failed]


def _check_target(target: Path, inputs: Sequence[Path]) -> None:
    if target.is_dir():
        raise InputError(f"{target}: it is a folder. Name a file, such as -o report.html.")
    if target.exists() and any(path.exists() and path.samefile(target) for path in inputs):
        raise InputError(f"{target}: it is one of the inputs. Give -o another name.")
    # This also spares the table of models, and whatever a link points to.
    if not {target.suffix.lower(), target.resolve().suffix.lower()} <= {".html", ".htm"}:
        raise InputError(f"{target}: a report is an HTML file. Give -o a name ending in .html.")


def _leaderboards(
    data: "Project", options: "RankOptions", together: bool | None, audit: bool
) -> tuple["Selection", ...]:
    """The leaderboards that the report holds.

    A flag that cannot be honoured is an error, never a report that lacks its leaderboard.
    """
    from arena.ranking.leaderboard import RankOptions
    from rlboard.kinds.arena.logs import battle_log
    from rlboard.kinds.arena.questions import ArenaLeaderboard, ArenaNames, Selection

    names = tuple(data.ask(ArenaNames()))
    is_asked_for = options != RankOptions() or audit
    if not names and is_asked_for:
        raise InputError(
            "The ranking flags need battles, and no file was recognised as holding any. "
            "Name their columns with --a, --b and --winner."
        )
    if together is None:
        together = not (data.entries("runs") or data.entries("agent"))
    groups: list[tuple[str, ...]] = [(name,) for name in names]
    if together:
        unreadable = []
        for name in names:
            try:
                battle_log(data, name)
            except InputError:  # On its own, it is reported as left out.
                unreadable.append(name)
        readable = tuple(name for name in names if name not in unreadable)
        groups = [(name,) for name in unreadable]
        if readable:
            groups.insert(0, readable)
    selections = tuple(Selection(group, options) for group in groups)
    if is_asked_for:
        for selection in selections:
            data.ask(ArenaLeaderboard(selection))
    return selections


COMMANDS = (report,)
