"""`rlboard import` and `rlboard prune`: what goes into the store, and what leaves it."""

import re
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError, NotFound
from rl_core.reading import check_obeyed
from rl_core.wording import formatted
from rlboard.cli.flags import option
from rlboard.render.terminal import JsonFlag, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from db.ingest.prune import PrunePlan


def import_(
    paths: Annotated[list[str], typer.Argument(help="Files and folders to read.")],
    project: Annotated[str, typer.Option(help="The project to add them to.")] = "default",
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Copy logs into the store, which is rlboard's own database.

    The dashboard then shows them even once the files are gone.

    The exit code is 2 if a path is missing, or if nothing could be read.
    """
    from db.ingest.correcting import keep_flags
    from db.remote.mirror import fetched
    from db.store.engine import open_store
    from rlboard.engine.settings import load_settings
    from rlboard.engine.workspace import Workspace
    from rlboard.kinds.project.inventory import TakeInventory

    roots = [fetched(path) for path in paths]
    if missing := [root for root in roots if not root.exists()]:
        raise FileNotFoundError(f"{missing[0]}: there is no such file or folder.")
    settings = load_settings().overruled_by(conventions)
    conventions = replace(settings.conventions.meant_for(roots), within=tuple(roots))
    workspace = Workspace(open_store(settings.store), 0, lambda _: None, conventions=conventions)
    with progress("Importing"):
        opened = workspace.open_paths(roots, project)
        for _ in range(2):  # A damaged copy comes to light in the inventory, and is then mended.
            workspace.ingest(opened)
            inventory = workspace.snapshot(project).ask(TakeInventory(tuple(map(str, roots))))
            if not inventory.failures:
                break
        readings = [each.reading for each in inventory.datasets if each.reading]
        if conventions.corrections and readings:
            check_obeyed(conventions.corrections.columns, readings)
            keep_flags(workspace.store, opened)
    warn(*inventory.passed_over)
    warn(*inventory.failures, *(remark for each in inventory.datasets for remark in each.remarks))
    if as_json:
        document = asdict(inventory) | {"readings": list(map(asdict, readings))}
        del document["unused_files"]  # It is for the headline, and `passed_over` says it.
        print_json(document)
    elif inventory.datasets:
        rows = (
            (d.name, d.area, d.format, formatted(d.records) or "in place", f"{d.skipped:,}")
            for d in inventory.datasets
        )
        print_table(["Name", "Page", "Format", "Records", "Skipped"], rows, text_columns=3)
        say(f"\nThey are in the project {project}.")
    if not inventory.datasets:
        raise typer.Exit(2)


_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
_AGENT_STAYS = (
    "The agent's calls and Q-values in the store belong to no project, and are never pruned."
)


def prune(
    project: Annotated[
        list[str] | None,
        typer.Option(
            help="Remove this whole project. With --older-than or --superseded, remove only those "
            "parts of it."
        ),
    ] = None,
    older_than: Annotated[
        str | None,
        option("AGE", "Remove data that has not changed for this long, such as 12h, 90d or 8w."),
    ] = None,
    superseded: Annotated[
        bool,
        typer.Option(
            "--superseded", help="Remove the old contents of files that have since been rewritten."
        ),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Remove it without asking first.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove data from the store, after showing what will go. Your files are never touched.

    On a terminal it asks first. Elsewhere, or with --json, it needs --yes.
    """
    from db.ingest.prune import Rule, has_agent_tables, plan, remove
    from db.store.connect import shown
    from db.store.engine import open_store
    from db.store.projects import list_projects
    from rlboard.engine.settings import load_settings

    rule = Rule(None if older_than is None else time.time() - _seconds(older_than), superseded)
    if rule.takes_all and not project:
        raise InputError("Say what to remove: --project NAME, --older-than AGE or --superseded.")
    store = open_store(load_settings().store)
    known = {each.name: each for each in list_projects(store)}
    if unknown := [name for name in project or () if name not in known]:
        raise NotFound(
            f"{shown(store.url)}: there is no project called {unknown[0]!r}. "
            f"It has: {', '.join(known) or 'none'}."
        )
    plans = [plan(store, known[name], rule) for name in dict.fromkeys(project or known)]
    notes = [_AGENT_STAYS] if has_agent_tables(store) else []
    if not as_json:
        _show(shown(store.url), plans, notes)
    wanted = not dry_run and not all(each.is_empty for each in plans)
    agreed = wanted and (yes or (not as_json and _confirmed()))
    done = plans
    if agreed:
        done = [p if p.is_empty else remove(store, known[p.project], rule, p) for p in plans]
    if as_json:
        print_json({"removed": agreed, "projects": [*map(asdict, done)], "notes": notes})
    elif agreed:
        _show_outcome(plans, done)
    if wanted and not agreed:
        raise InputError("Nothing was removed. Add --yes to remove it without being asked.")


def _seconds(age: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([hdw])", age.strip().lower())
    if not found:
        raise InputError(f"--older-than {age}: give hours, days or weeks, as in 12h, 90d or 8w.")
    return float(found[1]) * _SECONDS[found[2]]


def _confirmed() -> bool:
    return sys.stdin.isatty() and typer.confirm("Remove this for good?", err=True)


def _show(store: str, plans: Sequence["PrunePlan"], notes: Sequence[str]) -> None:
    nothing = all(plan.is_empty for plan in plans)
    say(f"There is nothing to remove from {store}." if nothing else f"To remove from {store}:")
    for plan in plans:
        if not plan.is_empty or plan.still_followed:
            _show_project(plan)
    for note in notes:
        say(f"\n{note}")


def _show_project(plan: "PrunePlan") -> None:
    say(f"\n{'The whole project' if plan.whole_project else 'In the project'} {plan.project}")
    if plan.datasets:
        rows = (
            (d.name, d.files[0], _day(d.modified), f"{d.records:,}", _size(d.bytes))
            for d in plan.datasets
        )
        print_table(["Name", "From", "Last changed", "Records", "Size"], rows, text_columns=3)
    if plan.superseded_bytes:
        say(f"Superseded records: {plan.superseded_records:,} ({_size(plan.superseded_bytes)}).")
    if plan.idempotency_keys:
        say(
            f"Idempotency keys: {plan.idempotency_keys:,}. "
            "A batch that is sent again with one of them will be stored again."
        )
    for path in plan.paths:
        say(f"No longer followed: {path}")
    if plan.whole_project and any(each.on_disk for each in plan.datasets):
        say("Its files stay on disk, and a server that was started on them reads them again.")
    for each in plan.still_followed:
        say(f"Kept, since a file of it is on disk and would be read again: {each.name}")


def _show_outcome(plans: Sequence["PrunePlan"], done: Sequence["PrunePlan"]) -> None:
    for before, after in zip(plans, done, strict=True):
        changed = set() if after.whole_project else set(before.datasets) - set(after.datasets)
        for name in sorted(each.name for each in changed):
            say(f"Kept, since it changed in the meantime: {name}")
    records = sum(p.superseded_records + sum(d.records for d in p.datasets) for p in done)
    size = sum(p.superseded_bytes + sum(d.bytes for d in p.datasets) for p in done)
    say(f"\nDone. Records removed: {records:,} ({_size(size)}).")


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


COMMANDS = (import_, prune)
