"""Say on the server's terminal what was skipped or assumed, as the Data page does."""

import threading
from collections.abc import Callable
from contextlib import suppress

from db.errors import StoreError
from rlboard.questions.files import TakeInventory
from rlboard.workspace import Workspace

_MOST_PER_DATASET = 20
_FIRST_SECONDS, _LATER_SECONDS = 1, 60


def keep_reporting(
    workspace: Workspace, project: str, report: Callable[[str], None], stop: threading.Event
) -> None:
    """Apart from the ingest loop, since a reader can take seconds that new rows must not wait."""
    said: dict[str, set[str]] = {}
    pause = _FIRST_SECONDS
    while not stop.wait(pause):
        if workspace.is_loading(project):
            continue
        pause = _LATER_SECONDS
        with suppress(ValueError, StoreError):  # The ingest loop reports those.
            for dataset in workspace.snapshot(project).ask(TakeInventory()).datasets:
                known = said.setdefault(dataset.home, set())
                new = [remark for remark in dataset.remarks if remark not in known]
                known.update(new)
                for remark in new[:_MOST_PER_DATASET]:
                    report(remark)
                if len(new) > _MOST_PER_DATASET:
                    report(f"{dataset.home}: the Data page lists more.")
