"""Questions about a tool-using agent and its policy."""

from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from db.agent.mirror import Mirror, Reconciler
from db.readers.agents import AGENT_DATABASE, address_of
from db.readers.dataset import Kind
from rl_core.agent.changes import ToolHistory, tool_changes, tool_history
from rl_core.agent.episodes import (
    Matches,
    Sequences,
    Transcript,
    find_sessions,
    successful_sequences,
    transcript,
)
from rl_core.agent.failures import Errors, Loops, find_loops, group_errors
from rl_core.agent.log import ALL_TIME, AgentLog, Period, numbered, within
from rl_core.agent.offline import (
    NO_CONTEXTS,
    Recipe,
    Steps,
    WhatIf,
    logged_steps,
    replay,
    what_if,
    with_learned_policy,
)
from rl_core.agent.policy import Learning, Policy, explore_policy, learning
from rl_core.agent.qlearning import QLearning
from rl_core.agent.recommend import Recommendation, recommend_from_log
from rl_core.agent.summary import AgentSummary, summarise
from rl_core.finding import AgentFinding
from rlboard.engine.project import Entry, Project, Question, outdate

R = TypeVar("R")


@dataclass(frozen=True)
class AgentNames(Question[tuple[str, ...]]):
    """The names of the project's agents."""

    kind: ClassVar[Kind] = "agent"

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("agent"))


@dataclass(frozen=True)
class AboutAgent(Question[R]):
    kind: ClassVar[Kind] = "agent"
    agent: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("agent", self.agent)

    def log(self, data: Project) -> AgentLog:
        """As `agent_log`, less what only a policy needs, which is slow to read."""
        mirrored = _mirror(data, data.entry("agent", self.agent))
        return mirrored.log if mirrored else agent_log(data, self.agent)


def agent_log(data: Project, name: str) -> AgentLog:
    entry = data.entry("agent", name)

    def read() -> AgentLog:
        mirrored = _mirror(data, entry)
        return mirrored.whole_log() if mirrored else data.dataset(entry).read()

    return data.remember("log", [entry], read)


def _mirror(data: Project, entry: Entry) -> Mirror | None:
    if entry.format != AGENT_DATABASE.name:
        return None

    def step(last: tuple[Mirror, Reconciler] | None) -> tuple[Mirror, Reconciler]:
        previous, reconciler = last or (None, Reconciler())
        address = address_of(data.dataset(entry))
        return reconciler.refresh(address, previous, lambda: outdate(entry)), reconciler

    return data.carry("mirror", entry, step)[0]


@dataclass(frozen=True)
class UnreachableAgents(Question[tuple[str, ...]]):
    """The reason for each agent's database that cannot be read now."""

    def reads(self, entry: Entry) -> bool:
        return False

    def answer(self, data: Project) -> tuple[str, ...]:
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
    """When each tool's success rate or time changed."""

    def answer(self, data: Project) -> tuple[AgentFinding, ...]:
        return tool_changes(self.log(data).calls)


@dataclass(frozen=True)
class SummariseAgent(AboutAgent[AgentSummary]):
    """What `rlboard agent` gives. A `period` has `hours` up to the latest call, or two days."""

    period: Period = ALL_TIME

    def answer(self, data: Project) -> AgentSummary:
        return summarise(self.log(data), self.period, data.ask(ToolChanges(self.agent)))


@dataclass(frozen=True)
class ToolOverTime(AboutAgent[ToolHistory]):
    """One tool's success rate and time, as they developed."""

    tool: str
    period: Period = ALL_TIME

    def answer(self, data: Project) -> ToolHistory:
        log = self.log(data)
        calls = within(replace(log, calls=numbered(log.calls), episodes=None), self.period).calls
        return tool_history(calls, self.tool, data.ask(ToolChanges(self.agent)))


@dataclass(frozen=True)
class GroupErrors(AboutAgent[Errors]):
    """An agent's failed calls, grouped by tool and message."""

    tool: str | None = None
    period: Period = ALL_TIME

    def answer(self, data: Project) -> Errors:
        return group_errors(within(self.log(data), self.period).calls, self.tool)


@dataclass(frozen=True)
class FindLoops(AboutAgent[Loops]):
    """The tools that an agent calls over and over within a session."""

    period: Period = ALL_TIME

    def answer(self, data: Project) -> Loops:
        return find_loops(within(self.log(data), self.period))


@dataclass(frozen=True)
class FindSessions(AboutAgent[Matches]):
    """The sessions whose id holds `text`, or only those with a failed call."""

    text: str = ""
    failing: bool = False

    def answer(self, data: Project) -> Matches:
        return find_sessions(self.log(data), self.text, self.failing)


@dataclass(frozen=True)
class ShowSession(AboutAgent[Transcript]):
    """One session's calls, step by step."""

    session_id: str

    def answer(self, data: Project) -> Transcript:
        return transcript(self.log(data), self.session_id)


@dataclass(frozen=True)
class LearningProgress(AboutAgent[Learning]):
    """An agent's exploration, reward and TD error over time."""

    def answer(self, data: Project) -> Learning:
        return learning(self.log(data))


@dataclass(frozen=True)
class SuccessfulSequences(AboutAgent[Sequences]):
    """An agent's best chains of tools, and its best episodes."""

    tool: str | None = None
    limit: int = 20
    period: Period = ALL_TIME

    def answer(self, data: Project) -> Sequences:
        return successful_sequences(within(self.log(data), self.period), self.tool, self.limit)


# Questions about an agent's policy. An agent that has none gets one learned from its calls.


@dataclass(frozen=True)
class ExplorePolicy(AboutAgent[Policy]):
    """An agent's Q-values, for every tool or for one."""

    tool: str | None = None
    limit: int = 50

    def answer(self, data: Project) -> Policy:
        own = self.log(data)
        policy = explore_policy(_with_policy(data, self.agent), self.tool, self.limit)
        if own.policy is not None:
            return policy
        learned = "This agent has no Q-table, so this policy was learned from its logged calls."
        lacking = () if _steps(data, self.agent).knows_queries else (NO_CONTEXTS,)
        return replace(policy, notes=(learned, *lacking))


@dataclass(frozen=True)
class Recommend(AboutAgent[tuple[Recommendation, ...]]):
    """What the agent would call for a query, with its reasons."""

    query: str = ""
    previous_tool: str | None = None
    session_length: int = 0

    def answer(self, data: Project) -> tuple[Recommendation, ...]:
        log = _with_policy(data, self.agent)
        return recommend_from_log(log, self.query, self.previous_tool, self.session_length)


@dataclass(frozen=True)
class CurrentRecipe(AboutAgent[Recipe]):
    """The agent's own learning rate and discount where it stores them, else the defaults."""

    def answer(self, data: Project) -> Recipe:
        stored = self.log(data).counters
        return Recipe(rule=QLearning(**{k: stored[k] for k in vars(QLearning()) if k in stored}))


@dataclass(frozen=True)
class ReplayWith(AboutAgent[WhatIf]):
    """The policy that the logged calls would give under other reward weights or another rule."""

    recipe: Recipe = Recipe()  # noqa: RUF009

    def answer(self, data: Project) -> WhatIf:
        steps, now = _steps(data, self.agent), data.ask(CurrentRecipe(self.agent))
        entries = [data.entry("agent", self.agent)]
        return what_if(
            steps, data.remember("replay", entries, lambda: replay(steps, now)), self.recipe
        )


def _with_policy(data: Project, agent: str) -> AgentLog:
    log = agent_log(data, agent)
    return data.remember("policy", [data.entry("agent", agent)], lambda: with_learned_policy(log))


def _steps(data: Project, agent: str) -> Steps:
    log = agent_log(data, agent)
    return data.remember("steps", [data.entry("agent", agent)], lambda: logged_steps(log))
