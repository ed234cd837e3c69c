"""Questions about a tool-using agent."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from db.agent.mirror import Mirror, Reconciler
from db.readers.agent_database import AGENT_DATABASE, address_of
from db.readers.dataset import Kind
from rl_core.agent.episodes import Sequences, successful_sequences
from rl_core.agent.health.changes import ToolHistory, tool_changes, tool_history
from rl_core.agent.health.failures import Errors, Loops, find_loops, group_errors
from rl_core.agent.log import ALL_TIME, AgentLog, Period, numbered, within
from rl_core.agent.policy import Learning, learning
from rl_core.agent.summary import AgentSummary, summarise
from rl_core.agent.transcript import Matches, Transcript, find_sessions, transcript
from rl_core.finding import AgentFinding
from rlboard.questions.base import Entry, ProjectData, Question
from rlboard.sources.corrections import outdate

R = TypeVar("R")


@dataclass(frozen=True)
class AgentNames(Question[tuple[str, ...]]):
    kind: ClassVar[Kind] = "agent"

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("agent"))


@dataclass(frozen=True)
class AboutAgent(Question[R]):
    kind: ClassVar[Kind] = "agent"
    agent: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("agent", self.agent)

    def log(self, data: ProjectData) -> AgentLog:
        """As `agent_log`, less what only a policy needs, which is slow to read."""
        mirrored = _mirror(data, data.entry("agent", self.agent))
        return mirrored.log if mirrored else agent_log(data, self.agent)


def agent_log(data: ProjectData, name: str) -> AgentLog:
    entry = data.entry("agent", name)

    def read() -> AgentLog:
        mirrored = _mirror(data, entry)
        return mirrored.whole_log() if mirrored else data.dataset(entry).read()

    return data.remember("log", [entry], read)


def _mirror(data: ProjectData, entry: Entry) -> Mirror | None:
    if entry.format != AGENT_DATABASE.name:
        return None

    def step(last: tuple[Mirror, Reconciler] | None) -> tuple[Mirror, Reconciler]:
        previous, reconciler = last or (None, Reconciler())
        address = address_of(data.dataset(entry))
        return reconciler.refresh(address, previous, lambda: outdate(entry)), reconciler

    return data.carry("mirror", entry, step)[0]


@dataclass(frozen=True)
class UnreachableAgents(Question[tuple[str, ...]]):
    """Why each agent's database that cannot be read now cannot."""

    def reads(self, entry: Entry) -> bool:
        return False

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(
            file.error
            for file in data.files()
            if file.error
            and not file.passed_over
            and (
                file.format == AGENT_DATABASE.name
                or file.path.endswith((".sqlite", ".sqlite3", ".db"))
            )
        )


@dataclass(frozen=True)
class ToolChanges(AboutAgent[tuple[AgentFinding, ...]]):
    def answer(self, data: ProjectData) -> tuple[AgentFinding, ...]:
        return tool_changes(self.log(data).calls)


@dataclass(frozen=True)
class SummariseAgent(AboutAgent[AgentSummary]):
    period: Period = ALL_TIME

    def answer(self, data: ProjectData) -> AgentSummary:
        return summarise(self.log(data), self.period, data.ask(ToolChanges(self.agent)))


@dataclass(frozen=True)
class ToolOverTime(AboutAgent[ToolHistory]):
    tool: str
    period: Period = ALL_TIME

    def answer(self, data: ProjectData) -> ToolHistory:
        log = self.log(data)
        calls = within(replace(log, calls=numbered(log.calls), episodes=None), self.period).calls
        return tool_history(calls, self.tool, data.ask(ToolChanges(self.agent)))


@dataclass(frozen=True)
class GroupErrors(AboutAgent[Errors]):
    tool: str | None = None
    period: Period = ALL_TIME

    def answer(self, data: ProjectData) -> Errors:
        return group_errors(within(self.log(data), self.period).calls, self.tool)


@dataclass(frozen=True)
class FindLoops(AboutAgent[Loops]):
    period: Period = ALL_TIME

    def answer(self, data: ProjectData) -> Loops:
        return find_loops(within(self.log(data), self.period))


@dataclass(frozen=True)
class FindSessions(AboutAgent[Matches]):
    text: str = ""
    failing: bool = False

    def answer(self, data: ProjectData) -> Matches:
        return find_sessions(self.log(data), self.text, self.failing)


@dataclass(frozen=True)
class ShowSession(AboutAgent[Transcript]):
    session_id: str

    def answer(self, data: ProjectData) -> Transcript:
        return transcript(self.log(data), self.session_id)


@dataclass(frozen=True)
class LearningProgress(AboutAgent[Learning]):
    def answer(self, data: ProjectData) -> Learning:
        return learning(self.log(data))


@dataclass(frozen=True)
class SuccessfulSequences(AboutAgent[Sequences]):
    tool: str | None = None
    limit: int = 20
    period: Period = ALL_TIME

    def answer(self, data: ProjectData) -> Sequences:
        return successful_sequences(within(self.log(data), self.period), self.tool, self.limit)
