"""How is this agent doing? The answer for files or a data frame, with no store or server."""

from dataclasses import dataclass, replace
from typing import Unpack

from db.decoding.conventions import Conventions, HowToRead, conventions_of
from db.errors import Failure, InputError, all_failed
from db.readers.agents import CALL_TABLE
from db.readers.dataset import Dataset
from plots.agent import success_rates
from plots.theme import PlotlyFigure
from rl_core.agent.log import AgentLog
from rl_core.agent.offline import with_learned_policy
from rl_core.agent.summary import AgentSummary, summarise
from rl_core.wording import listed
from rlboard.engine.project import Logs, open_data
from rlboard.kinds.agent.section import agent_section, policy_figures
from rlboard.render.section import Section
from rlboard.render.shown import Shown


@dataclass(frozen=True, eq=False, repr=False)
class ShownAgent(Shown, AgentSummary):
    """What `rlboard.agent` returns."""

    def section(self) -> Section:
        return agent_section("Agent", self).followed_by(policy_figures(self))

    def plot(self) -> PlotlyFigure:
        """Each tool's success rate, with its interval."""
        if self.success_rate is None:
            raise ValueError("The log does not say whether its calls succeeded.")
        return success_rates([tool for tool in self.tools if tool.success_rate is not None])

    def __repr__(self) -> str:
        return f"<Agent: {self.headline}>"


def agent(frame_or_path: Logs, name: str | None = None, **how: Unpack[HowToRead]) -> ShownAgent:
    """Say how an agent's tools, releases and policy are doing, from its calls or its database.

    The result has a `headline`, `to_frame()` for the tools, `plot()`, `to_markdown()` and
    `to_latex()`. `name` picks an agent where the source has several. The other keywords say how the
    files are read, as in `columns={"tool": "fn"}`. Raises `ValueError` if no agent can be read.
    """
    failures: list[str] = []
    agents = agents_in(frame_or_path, conventions_of("calls", how), failures)
    if name not in agents and (name is not None or len(agents) > 1):
        raise InputError(f"Give one of these agents as the name: {listed(list(agents), 20)}.")
    summary = summarise(with_policy(agents[name or next(iter(agents))].read()))
    return ShownAgent.showing(replace(summary, notes=(*summary.notes, *failures)))


def agents_in(source: Logs, conventions: Conventions, failures: list[str]) -> dict[str, Dataset]:
    """The agents in a source, by name.

    `failures` gains the logs in a folder that could not be read.
    """
    project = open_data(source, "agent", force=CALL_TABLE, conventions=conventions)
    agents = project.datasets("agent")
    if not agents:
        raise all_failed(project.failures, "No file was given.")
    failures += (f for f in project.failures if isinstance(f, Failure) and f.is_wanted)
    return {dataset.name: dataset for dataset in agents}


def with_policy(log: AgentLog) -> AgentLog:
    # Each trajectory has a task of its own, so values learned for its contexts would say nothing.
    is_learnable = log.has_verdicts and log.origin != "trajectories"
    if log.policy is not None or log.calls.empty or not is_learnable:
        return log
    note = "The log holds no Q-values, so the policy's figures were learned from its calls."
    return replace(with_learned_policy(log), notes=(*log.notes, note))
