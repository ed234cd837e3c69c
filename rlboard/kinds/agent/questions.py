"""Questions about a tool-using agent and its policy."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import TypeVar

import pandas as pd

from db.agent.mirror import Mirror, Reconciler
from db.errors import InputError
from db.ingest.posted import POSTED
from db.readers.agents import AGENT_DATABASE, TRAJECTORY_FILES, address_of
from db.readers.call_rows import read_spans
from db.readers.samples.harbor import HARBOR
from db.readers.span_sessions import handed_over, span_frame
from db.readers.trajectory_sessions import turns_at
from rl_core.agent.changes import ToolHistory, changes_in, tool_history
from rl_core.agent.cohorts import whole_agent
from rl_core.agent.comparison import Compared, side_by_side
from rl_core.agent.coverage import unchecked_rows
from rl_core.agent.endings import SILENCE
from rl_core.agent.episodes import Sequences, successful_sequences
from rl_core.agent.failures import Errors, Loops, errors_of, find_loops
from rl_core.agent.log import ALL_TIME, AgentLog, Period, numbered, within
from rl_core.agent.offline import (
    NO_CONTEXTS,
    Recipe,
    ReplayLog,
    WhatIf,
    logged_steps,
    replay,
    what_if,
    with_learned_policy,
)
from rl_core.agent.policy import Learning, Policy, explore_policy, learning
from rl_core.agent.qlearning import QLearning, RewardWeights
from rl_core.agent.recommend import Recommendation, recommend_from_log
from rl_core.agent.releases import compare_releases
from rl_core.agent.sessions import Matches, Session, find_sessions, session_of
from rl_core.agent.summary import AgentSummary, summarise
from rl_core.finding import AgentFinding
from rl_core.transcripts.transcript import Turn
from rlboard.engine.project import Entry, Project, Question, outdate

R = TypeVar("R")

#: By an agent's home, when it will next be read again because a session has been silent too long.
_wakings: dict[str, float] = {}
#: Sessions that fall silent within so many seconds share one reading.
_SHORTEST_WAIT = 5.0
_LONGEST_WAIT = SILENCE.total_seconds()


@dataclass(frozen=True)
class AgentNames(Question[tuple[str, ...]]):
    """The names of the project's agents."""

    kind = "agent"

    def answer(self, data: Project) -> tuple[str, ...]:
        """Services that only serve other agents' tools come last."""
        names, idle = [entry.name for entry in data.entries("agent")], set()
        if len(_traced(data)) > 1:
            with suppress(ValueError):  # Each agent's own page says what is wrong with it.
                spans = _spans_by_service(data).items()
                idle = {n for n, own in spans if own["otel_role"].isin(("root", "other")).all()}
        return tuple(sorted(names, key=idle.__contains__))


@dataclass(frozen=True)
class AboutAgent(Question[R]):
    kind = "agent"
    agent: str

    def reads(self, entry: Entry) -> bool:
        """Whether the answer depends on a dataset.

        A call can have spans in several services, and Harbor keeps outcomes apart.
        """
        is_own = entry.kind == "agent" and (entry.name == self.agent or is_traced(entry))
        return is_own or entry.format == HARBOR.name

    def log(self, data: Project) -> AgentLog:
        """As `agent_log`, less what only a policy needs, which is slow to read."""
        mirrored = _mirror(data, data.entry("agent", self.agent))
        return mirrored.log if mirrored else agent_log(data, self.agent)


def agent_log(data: Project, name: str) -> AgentLog:
    entry, sources = data.entry("agent", name), _sources(data, name)

    def read() -> AgentLog:
        if entry.format == TRAJECTORY_FILES.name:
            tables = tuple(table for source in sources for table in data.dataset(source).tables)
            log: AgentLog = replace(data.dataset(entry), tables=tables).read()
            return log
        if len(sources) > 1:
            spans = _spans_by_service(data)
            callers = [n for n, own in spans.items() if n != name and name in own["service"].array]
            log, dataset = read_spans(spans[name]), data.dataset(entry)
            notes = (*dataset.notes, *log.notes)
            return replace(log, callers=tuple(callers), notes=notes, skipped=dataset.skipped)
        mirrored = _mirror(data, entry)
        return mirrored.whole_log() if mirrored else data.dataset(entry).read()

    return data.remember("log", sources, lambda: _until_deadline(entry, read()))


def _until_deadline(entry: Entry, log: AgentLog) -> AgentLog:
    """Have the log read again at its deadline, and return it.

    Silence changes what a log says, although no new data comes to outdate it.
    """

    def wake() -> None:
        _wakings.pop(entry.home, None)
        outdate(entry)

    if log.deadline is not None:
        now = time.time()
        due = min(max(log.deadline.timestamp(), now + _SHORTEST_WAIT), now + _LONGEST_WAIT)
        if due < _wakings.get(entry.home, inf):
            _wakings[entry.home] = due
            timer = threading.Timer(due - now, wake)
            timer.daemon = True
            timer.start()
    return log


def is_traced(entry: Entry) -> bool:
    return entry.home.startswith(POSTED)


def _traced(data: Project) -> list[Entry]:
    return list(filter(is_traced, data.entries("agent")))


def _sources(data: Project, name: str) -> list[Entry]:
    """The agent's dataset, and then any others that its log depends on."""
    entry = data.entry("agent", name)
    if entry.format == TRAJECTORY_FILES.name:
        jobs = (job for job in data.entries("samples") if job.format == HARBOR.name)
        return [entry, *(job for job in jobs if job.home == entry.home)]
    return [entry, *(other for other in _traced(data) if is_traced(entry) and other != entry)]


def _spans_by_service(data: Project) -> dict[str, pd.DataFrame]:
    def own(entry: Entry) -> pd.DataFrame:
        return data.remember("spans", [entry], lambda: span_frame(data.dataset(entry).tables[0]))

    traced = _traced(data)
    return data.remember("services", traced, lambda: handed_over({e.name: own(e) for e in traced}))


def _mirror(data: Project, entry: Entry) -> Mirror | None:
    if entry.format != AGENT_DATABASE.name:
        return None

    def step(last: tuple[Mirror, Reconciler] | None) -> tuple[Mirror, Reconciler]:
        previous, reconciler = last or (None, Reconciler())
        address = address_of(data.dataset(entry))
        fresh = reconciler.refresh(address, previous, lambda: outdate(entry))
        _until_deadline(entry, fresh.log)
        return fresh, reconciler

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
class UnreadFiles(Question[tuple[str, ...]]):
    """The reason for each of an agent's files that cannot be read now. Its last copy counts."""

    agent: str

    def answer(self, data: Project) -> tuple[str, ...]:
        home = data.entry("agent", self.agent).home
        files = (file for file in data.files() if file.home == home and not file.gone)
        return tuple(file.error for file in files if file.error)


@dataclass(frozen=True)
class ToolChanges(AboutAgent[tuple[AgentFinding, ...]]):
    """When each tool's success rate or time changed."""

    def answer(self, data: Project) -> tuple[AgentFinding, ...]:
        return changes_in(self.log(data))


@dataclass(frozen=True)
class SummariseAgent(AboutAgent[AgentSummary]):
    """What `rlboard agent` gives.

    A `period` is the `hours` up to the latest call, or the days from `first` to `last`.
    """

    period: Period = ALL_TIME

    def answer(self, data: Project) -> AgentSummary:
        return summarise(self.log(data), self.period, data.ask(ToolChanges(self.agent)))


@dataclass(frozen=True)
class CompareReleases(AboutAgent[Compared]):
    """Compare the release `new` with `old`. By default, the newest with the one it replaced."""

    old: str | None = None
    new: str | None = None
    period: Period = ALL_TIME

    def answer(self, data: Project) -> Compared:
        return compare_releases(self.log(data), self.old, self.new, self.period)


@dataclass(frozen=True)
class CompareAgents(AboutAgent[Compared]):
    """Compare all of the agent's episodes with those of another agent, the `baseline`."""

    baseline: str

    def reads(self, entry: Entry) -> bool:
        return super().reads(entry) or (entry.kind, entry.name) == ("agent", self.baseline)

    def answer(self, data: Project) -> Compared:
        before = replace(self, agent=self.baseline).log(data)
        old, new = whole_agent(self.baseline, before), whole_agent(self.agent, self.log(data))
        compared = side_by_side(old, new)
        lost = unchecked_rows(before, ["release_regression"], self.baseline)
        unchecked = (*compared.comparison.unchecked, *lost)
        return replace(compared, comparison=replace(compared.comparison, unchecked=unchecked))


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
        return errors_of(within(self.log(data), self.period), self.tool)


@dataclass(frozen=True)
class FindLoops(AboutAgent[Loops]):
    """The tools that an agent calls over and over within a session."""

    period: Period = ALL_TIME

    def answer(self, data: Project) -> Loops:
        return find_loops(within(self.log(data), self.period))


@dataclass(frozen=True)
class FindSessions(AboutAgent[Matches]):
    """The sessions that match some filters, as `find_sessions` has them."""

    text: str = ""
    failing: bool = False
    tool: str | None = None
    release: str | None = None
    error: str | None = None
    keep: str | None = None

    def answer(self, data: Project) -> Matches:
        return find_sessions(
            self.log(data), self.text, self.failing, self.tool, self.release, self.error, self.keep
        )


@dataclass(frozen=True)
class ShowSession(AboutAgent[Session]):
    """One session's transcript, and its calls step by step."""

    session_id: str

    def answer(self, data: Project) -> Session:
        log = self.log(data)
        said = None
        if log.origin == "trajectories":
            said = session_turns(data, self.agent, self.session_id)
        return session_of(log, self.session_id, said)


def session_turns(data: Project, agent: str, session_id: str) -> tuple[Turn, ...]:
    """The messages of one trajectory. Only the rows that hold them are fetched."""
    episodes = agent_log(data, agent).episodes
    assert episodes is not None
    places = episodes["places"][episodes["session_id"] == session_id]
    return turns_at(data.cells(data.entry("agent", agent)), next(iter(places), ()))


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
    """The agent's own reward and learning rule where it stores them, else the defaults."""

    def answer(self, data: Project) -> Recipe:
        log = agent_log(data, self.agent)
        rule = QLearning(**{k: log.counters[k] for k in vars(QLearning()) if k in log.counters})
        return Recipe(log.reward or RewardWeights(), rule)


@dataclass(frozen=True)
class ReplayWith(AboutAgent[WhatIf]):
    """The policy that the logged calls would give under other reward weights or another rule."""

    recipe: Recipe = Recipe()  # noqa: RUF009

    def answer(self, data: Project) -> WhatIf:
        steps, now = _steps(data, self.agent), data.ask(CurrentRecipe(self.agent))
        entries = _sources(data, self.agent)
        return what_if(
            steps, data.remember("replay", entries, lambda: replay(steps, now)), self.recipe
        )


def _with_policy(data: Project, agent: str) -> AgentLog:
    log = agent_log(data, agent)
    if not log.has_verdicts:
        raise InputError(f"{agent} has no policy, as nothing in it shows whether a call failed.")
    return data.remember("policy", _sources(data, agent), lambda: with_learned_policy(log))


def _steps(data: Project, agent: str) -> ReplayLog:
    log = agent_log(data, agent)
    return data.remember("steps", _sources(data, agent), lambda: logged_steps(log))
