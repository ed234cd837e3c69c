"""Questions about an agent's policy. An agent that has none gets one learned from its calls."""

from dataclasses import dataclass, replace

from rl_core.agent.log import AgentLog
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
from rl_core.agent.policy import Policy, explore_policy
from rl_core.agent.qlearning import QLearning
from rl_core.agent.recommend import Recommendation, recommend_from_log
from rlboard.questions.agents import AboutAgent, agent_log
from rlboard.questions.base import ProjectData


@dataclass(frozen=True)
class ExplorePolicy(AboutAgent[Policy]):
    tool: str | None = None
    limit: int = 50

    def answer(self, data: ProjectData) -> Policy:
        own = self.log(data)
        policy = explore_policy(_with_policy(data, self.agent), self.tool, self.limit)
        if own.policy is not None:
            return policy
        learned = "This agent has no Q-table, so this policy was learned from its logged calls."
        lacking = () if _steps(data, self.agent).knows_queries else (NO_CONTEXTS,)
        return replace(policy, notes=(learned, *lacking))


@dataclass(frozen=True)
class Recommend(AboutAgent[tuple[Recommendation, ...]]):
    query: str = ""
    previous_tool: str | None = None
    session_length: int = 0

    def answer(self, data: ProjectData) -> tuple[Recommendation, ...]:
        log = _with_policy(data, self.agent)
        return recommend_from_log(log, self.query, self.previous_tool, self.session_length)


@dataclass(frozen=True)
class CurrentRecipe(AboutAgent[Recipe]):
    """The agent's own learning rate and discount where it stores them, else the defaults."""

    def answer(self, data: ProjectData) -> Recipe:
        stored = self.log(data).counters
        return Recipe(rule=QLearning(**{k: stored[k] for k in vars(QLearning()) if k in stored}))


@dataclass(frozen=True)
class ReplayWith(AboutAgent[WhatIf]):
    recipe: Recipe = Recipe()  # noqa: RUF009

    def answer(self, data: ProjectData) -> WhatIf:
        steps, now = _steps(data, self.agent), data.ask(CurrentRecipe(self.agent))
        entries = [data.entry("agent", self.agent)]
        return what_if(
            steps, data.remember("replay", entries, lambda: replay(steps, now)), self.recipe
        )


def _with_policy(data: ProjectData, agent: str) -> AgentLog:
    log = agent_log(data, agent)
    return data.remember("policy", [data.entry("agent", agent)], lambda: with_learned_policy(log))


def _steps(data: ProjectData, agent: str) -> Steps:
    log = agent_log(data, agent)
    return data.remember("steps", [data.entry("agent", agent)], lambda: logged_steps(log))
