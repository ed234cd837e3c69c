"""Look at every followed project, and record the alerts that open and close."""

import logging
import threading
import time
from collections.abc import Callable

from db.errors import NotFound, StoreError
from db.store.alerts import update_history
from db.store.projects import ProjectRecord
from rlboard.engine.settings import Settings
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.overview import Survey
from rlboard.kinds.project.tracking import Look, advance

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
        self._webhook = None
        if settings.webhook_url:
            from rlboard.server.webhook import Webhook  # Its HTTP client would slow every start.

            self._webhook = Webhook(settings.webhook_url, settings.public_url)
        self._looks: dict[int, Look] = {}
        #: Where nothing waits for the clock: the subjects, and until when they need no other look.
        self._settled: dict[int, tuple[object, float]] = {}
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

    def _look(self, project: ProjectRecord) -> None:
        store = self._workspace.store_of(project.name)
        # The time of the files' last reading, so that a follower that is held up stalls no run.
        now = self._workspace.polled_at(project.name)
        subjects = self._workspace.snapshot(project.name).ask(Survey())
        last = self._looks.get(project.id)
        look = last.followed_by(now) if last else Look(now, self._quiet_seconds)
        same, until = self._settled.pop(project.id, (None, 0.0))
        if same is subjects and now < until:
            self._settled[project.id], self._looks[project.id] = (same, until), look
            return
        history = update_history(store, project, lambda old: advance(old, subjects, look))
        self._looks[project.id] = look
        is_live = any(known.state == "live" for known in history.activity.values())
        unsaid = (o for o in history.openings if not (o.announced or o.key in history.muted))
        if not (is_live or (self._webhook and any(unsaid))):
            self._settled[project.id] = (subjects, now + _LONGEST_REST_SECONDS)
        if self._webhook and project.origin != "demo":
            label = self._workspace.labels().get(project.name, "")
            self._webhook.announce(store, project.name, history, label)
