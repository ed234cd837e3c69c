"""Everything about a project, or about some of its arenas, as one document."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from rl_core.wording import listed
from rlboard.questions.arenas import Selection
from rlboard.questions.base import ProjectData, Question
from rlboard.report.assembly import assemble
from rlboard.report.document import Report


@dataclass(frozen=True)
class BuildReport(Question[Report]):
    """What the HTML report says. Without `leaderboards`, each arena is ranked on its own."""

    kept = False

    title: str = ""
    #: The time to print on it.
    made: datetime | None = None
    leaderboards: tuple[Selection, ...] | None = None
    arenas_only: bool = False
    audit: bool = False

    def answer(self, data: ProjectData) -> Report:
        report = assemble(data, self.leaderboards, self.arenas_only, self.audit)
        areas = [chapter.title for chapter in report.chapters]
        usual = "Leaderboard" if areas == ["Arena"] else f"{listed(areas).capitalize()} report"
        return replace(report, title=self.title.strip() or usual, made=self.made)


def now() -> datetime:
    return datetime.now(UTC)
