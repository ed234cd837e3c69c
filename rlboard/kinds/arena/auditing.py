"""Questions about an arena's judges: the audit, and their check against people."""

from contextlib import suppress
from dataclasses import dataclass, replace

from arena.audit.report import Audit
from arena.errors import RankingError
from arena.people.panel import judges_of
from arena.people.validation import difference
from arena.views.browser import PAGE, BattlePage, page_of
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Project
from rlboard.kinds.arena.people import Sheet
from rlboard.kinds.arena.questions import AboutArena, is_current
from rlboard.kinds.arena.review import audit_listed, listed_matchups, sheet_for

PEOPLE_CHOSE = "People chose"


@dataclass(frozen=True)
class ArenaAudit(AboutArena[Audit]):
    """The checks of the judges, and of how firm the order is."""

    def answer(self, data: Project) -> Audit:
        def audited() -> Audit:
            with self.with_rows(data) as ranking:
                return audit_listed(ranking, self.options(data))

        return self.stored(data, audited)


@dataclass(frozen=True)
class DifferingBattles(AboutArena[BattlePage]):
    """One `page` of the battles on which a model `judge` and the people differ, widest gaps first.

    Each is the judge's own row, with what the people chose first among its details.
    """

    judge: str = ""
    page: int = 1

    def answer(self, data: Project) -> BattlePage:
        with self.with_rows(data) as ranking:
            if self.judge not in judges_of(ranking.battles):
                return BattlePage(0, 1, ())
            found = listed_matchups(ranking, self.options(data))
            differing = found.differing(self.judge)
            page = page_of(found.battles, found.first_rows(differing, self.judge), self.page)
            votes = found.votes(found.by_judge(self.judge)), found.votes(found.by_people)
            said = [
                difference(found, m, *votes) for m in differing[(page.page - 1) * PAGE :][:PAGE]
            ]
        battles = tuple(
            replace(battle, details={PEOPLE_CHOSE: each.people, **battle.details})
            for battle, each in zip(page.battles, said, strict=True)
        )
        return self.publishable(data, replace(page, battles=battles), found.models)


@dataclass(frozen=True)
class BlindSheet(AboutArena[Sheet]):
    """Battles of the top pair for people to judge, among those that the model `judge` has judged.

    With no judge named, it is the busiest. If there are no such battles, the notes say why.
    """

    judge: str | None = None

    def answer(self, data: Project) -> Sheet:
        with self.with_rows(data) as ranking:
            try:
                return sheet_for(ranking, self.options(data), self.judge)
            except RankingError as error:
                return Sheet((), (), (f"There is no sheet: {error}",))


@dataclass(frozen=True)
class EarlierAudit(AboutArena[Audit | None]):
    """A large arena's audit from before its latest battles, while the new one is being made."""

    waits = False

    def answer(self, data: Project) -> Audit | None:
        if self.is_heavy(data) and not is_current(data, ArenaAudit(self.selection)):
            with suppress(NotReady, ValueError):
                return data.ask(ArenaAudit(self.selection))
        return None


@dataclass(frozen=True)
class AuditSoFar(AboutArena[Audit | None]):
    """The last audit that was made, or None before the first. A newer one follows unasked."""

    waits = False

    def answer(self, data: Project) -> Audit | None:
        with suppress(NotReady):
            return data.ask(ArenaAudit(self.selection))
        return None
