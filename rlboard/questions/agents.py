"""Questions about a tool-using agent."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

from db.readers.dataset import Kind
from rl_core.agent.episodes import Sequences, successful_sequences
from rl_core.agent.learning import Learning, learning
from rl_core.agent.log import AgentLog
from rl_core.agent.policy import Policy, explore_policy
from rl_core.agent.summary import AgentSummary, summarise
from rlboard.questions.base import Entry, ProjectData, Question

R = TypeVar("R")


@dataclass(frozen=True)
class AgentNames(Question[tuple[str, ...]]):
    kind: ClassVar[Kind] = "agent"

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("agent"))


@dataclass(frozen=True)
class _AboutAgent(Question[R]):
    kind: ClassVar[Kind] = "agent"
    agent: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("agent", self.agent)

    def log(self, data: ProjectData) -> AgentLog:
        entry = data.entry("agent", self.agent)
        log: AgentLog = data.remember("log", [entry], lambda: data.dataset(entry).read())
        return log


@dataclass(frozen=True)
class SummariseAgent(_AboutAgent[AgentSummary]):
    def answer(self, data: ProjectData) -> AgentSummary:
        return summarise(self.log(data))


@dataclass(frozen=True)
class LearningProgress(_AboutAgent[Learning]):
    def answer(self, data: ProjectData) -> Learning:
        return learning(self.log(data))


@dataclass(frozen=True)
class SuccessfulSequences(_AboutAgent[Sequences]):
    tool: str | None = None
    limit: int = 20

    def answer(self, data: ProjectData) -> Sequences:
        return successful_sequences(self.log(data), self.tool, self.limit)


@dataclass(frozen=True)
class ExplorePolicy(_AboutAgent[Policy | None]):
    tool: str | None = None
    limit: int = 50

    def answer(self, data: ProjectData) -> Policy | None:
        return explore_policy(self.log(data), self.tool, self.limit)
