"""`rlboard import`."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from rl_core.wording import formatted
from rlboard.cli.output import JsonFlag, print_json, print_table, progress, say, warn


def import_(
    paths: Annotated[list[str], typer.Argument(help="Files and folders to read.")],
    project: Annotated[str, typer.Option(help="The project to add them to.")] = "default",
    as_json: JsonFlag = False,
) -> None:
    """Copy logs into the store, where the dashboard shows them even once the files are gone."""
    from db.decoding.conventions import stated, stating
    from db.readers.files import absolute
    from db.store.engine import open_store
    from rlboard.questions.files import TakeInventory
    from rlboard.settings import load_settings
    from rlboard.workspace import Workspace

    roots = [absolute(path) for path in paths]
    if missing := [root for root in roots if not root.exists()]:
        raise FileNotFoundError(f"{missing[0]}: there is no such file or folder.")
    workspace = Workspace(
        open_store(load_settings().store), settle_seconds=0, report=lambda _: None
    )
    with progress("Importing"), stating(replace(stated(), within=tuple(roots))):
        opened = workspace.open_paths(roots, project)
        for _ in range(2):  # A damaged copy comes to light in the inventory, and is then mended.
            workspace.ingest(opened)
            inventory = workspace.snapshot(project).ask(TakeInventory()).below(roots)
            if not inventory.failures:
                break
    warn(*inventory.failures, *(remark for each in inventory.datasets for remark in each.remarks))
    if as_json:
        print_json(asdict(inventory))
    elif inventory.datasets:
        rows = (
            (d.name, d.area, d.format, formatted(d.records) or "in place", f"{d.skipped:,}")
            for d in inventory.datasets
        )
        print_table(["Name", "Page", "Format", "Records", "Skipped"], rows, text_columns=3)
        say(f"\nThey are in the project {project}.")
    if not inventory.datasets:
        raise typer.Exit(2)
