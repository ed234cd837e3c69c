"""Can an arena's leaderboard be trusted, and which battles should come next?"""

from dataclasses import dataclass

from arena.audit.report import Audit
from arena.ranking.planning import Plan, plan
from rlboard.questions.arenas import AboutArena
from rlboard.questions.base import ProjectData
from rlboard.review import audit_listed


@dataclass(frozen=True)
class ArenaAudit(AboutArena[Audit]):
    def answer(self, data: ProjectData) -> Audit:
        return audit_listed(self.ranking(data))


@dataclass(frozen=True)
class ArenaPlan(AboutArena[Plan]):
    budget: int | None = None

    def answer(self, data: ProjectData) -> Plan:
        return plan(self.ranking(data), self.budget)
