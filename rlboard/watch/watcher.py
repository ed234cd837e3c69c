"""The loop that looks at every followed project."""

import logging
import threading
import time
from collections.abc import Callable

from db.errors import NotFound, StoreError
from db.store.alerts import update_history
from db.store.projects import Project
from rlboard.questions.survey import Survey
from rlboard.settings import Settings
from rlboard.watch.tracking import Look, advance
from rlboard.watch.webhook import Webhook
from rlboard.workspace import Workspace

log = logging.getLogger("rlboard")

#: After a look it rests this many times as long, so that it takes a twentieth of a core.
_REST = 19
_SHORTEST_REST_SECONDS, _LONGEST_REST_SECONDS = 2.0, 60.0


class Watcher:
    def __init__(
        self, workspace: Workspace, settings: Settings, report: Callable[[str], None]
    ) -> None:
        self._workspace, self._report = workspace, report
        self._quiet_seconds = 60 * settings.quiet_minutes
        url = settings.webhook_url
        self._webhook = Webhook(url, settings.public_url) if url else None
        self._looks: dict[int, Look] = {}
        self._failure: str | None = None

    @property
    def trouble(self) -> str | None:
        """Why findings are not being recorded or announced, while that is so."""
        return self._failure or (self._webhook.trouble if self._webhook else None)

    def keep_watching(self, stop: threading.Event) -> None:
        rest, last_cost = 0.0, 0.0
        while not stop.wait(min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)):
            start = time.thread_time()
            self.watch_once()
            cost = time.thread_time() - start
            # One slow look, such as the first, says little of the next.
            rest, last_cost = _REST * min(cost, last_cost), cost

    def watch_once(self) -> None:
        # While nothing can be stored every run looks stalled, and the page already says why.
        if self._workspace.trouble:
            self._looks.clear()
            return
        before, failure = self.trouble, None
        for project in self._workspace.followed:
            try:
                self._look(project)
            except NotFound:  # It was pruned.
                continue
            except Exception as error:  # One project's trouble must not silence the others.
                failure = f"Findings are not being recorded, and will be tried again. {error}"
                if failure != self._failure and not isinstance(error, StoreError):
                    log.exception("Watching %s failed.", project.name)
        self._failure = failure
        if self.trouble and self.trouble != before:
            self._report(self.trouble)

    def _look(self, project: Project) -> None:
        store = self._workspace.store_of(project.name)
        # The time of the files' last reading, so that a follower that is held up stalls no run.
        now = self._workspace.polled_at(project.name)
        subjects = self._workspace.snapshot(project.name).ask(Survey())
        last = self._looks.get(project.id)
        look = last.followed_by(now) if last else Look(now, self._quiet_seconds)
        ledger = update_history(store, project, lambda old: advance(old, subjects, look))
        self._looks[project.id] = look
        if self._webhook and project.origin != "demo":
            self._webhook.announce(store, project.name, ledger)
