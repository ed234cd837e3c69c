"""Which agent a request means."""

from dataclasses import dataclass
from typing import Annotated

import pandas as pd
from fastapi import Depends

from db.errors import Conflict
from db.ingest.posted import POSTED
from rl_core.agent.log import COLUMNS, AgentLog
from rlboard.api.shapes import CurrentRuntime, Name, ProjectName
from rlboard.questions.agents import agent_log
from rlboard.runtime import OWN_AGENT, Runtime
from rlboard.service.rl import RLService
from rlboard.workspace import DEFAULT_PROJECT


@dataclass(frozen=True)
class Agent:
    runtime: Runtime
    project: str
    name: str

    @property
    def is_own(self) -> bool:
        return (self.project, self.name) == (DEFAULT_PROJECT, OWN_AGENT)

    def log(self) -> AgentLog:
        """As of now, so that a client reads what it has just written."""
        workspace = self.runtime.workspace
        workspace.look_at_databases(self.project, now=True)
        data = workspace.snapshot(self.project)
        if self.is_own and OWN_AGENT not in [entry.name for entry in data.entries("agent")]:
            return AgentLog(pd.DataFrame(columns=COLUMNS["calls"]))
        return agent_log(data, self.name)

    def service(self) -> RLService:
        if not self.is_own:
            raise Conflict(f"The agent {self.name} is open read-only, so it takes no writes.")
        return self.runtime.service()


def _choose(runtime: CurrentRuntime, project: ProjectName, agent: Name | None = None) -> Agent:
    """The one named; else DATABASE_URL's, one in a followed file, or the one in the store."""
    entries = runtime.workspace.snapshot(project).entries("agent")
    followed = [e.name for e in entries if e.name != OWN_AGENT and not e.home.startswith(POSTED)]
    given = runtime.given_agent if project == runtime.launch_project else None
    name = agent or given or next(iter(followed), OWN_AGENT)
    return Agent(runtime, DEFAULT_PROJECT if name == OWN_AGENT else project, name)


ChosenAgent = Annotated[Agent, Depends(_choose)]
