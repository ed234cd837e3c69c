"""The FCCS agent's routes in its shapes, and the routes that write to an agent."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Depends

from db.errors import Conflict
from db.ingest.posted import POSTED
from rl_core.agent.episodes import iso_time, successful_sequences
from rl_core.agent.log import COLUMNS, AgentLog, tool_metrics
from rl_core.agent.policy import learning
from rl_core.agent.recommend import recommend_from_log
from rl_core.agent.summary import summarise
from rlboard.engine.workspace import DEFAULT_PROJECT
from rlboard.kinds.agent.questions import agent_log
from rlboard.kinds.base import Name
from rlboard.sdk.service.rl import RLService, as_guide_shows
from rlboard.server.agent_shapes import (
    Episodes,
    Executions,
    Feedback,
    NewExecution,
    Recommendations,
    RlMetrics,
    Situation,
    ToolPolicy,
    Tools,
)
from rlboard.server.posts import IdempotencyKey
from rlboard.server.reads import CurrentRuntime, Limit, Offset, ProjectName
from rlboard.server.runtime import OWN_AGENT, Runtime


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


router = APIRouter()


@router.get("/rl/metrics", response_model=RlMetrics)
def rl_metrics(agent: ChosenAgent) -> Any:
    """The agent's headline figures, and its tuning."""
    log = agent.log()
    summary = vars(summarise(log, changes=()))
    config = {
        name: log.counters.get(name) for name in ("learning_rate", "discount_factor", "min_samples")
    }
    return {
        "rl_enabled": agent.runtime.settings.rl_enabled,
        "tool_metrics": summary,
        "policy_metrics": summary | {"total_policies": summary["total_policies"] or 0},
        "config": config | {"exploration_rate": learning(log).initial_exploration_rate},
    }


@router.get("/rl/policy/{tool_name:path}", response_model=ToolPolicy)
def policy(agent: ChosenAgent, tool_name: str, limit: Limit = 100_000, offset: Offset = 0) -> Any:
    """One tool's Q-value in each context, highest first."""
    table = agent.log().policy
    if table is None:
        return {"tool_name": tool_name, "policies": [], "total_contexts": 0}
    own = table[table["tool_name"] == tool_name].sort_values("action_value", ascending=False)
    rows = _rows(own.iloc[offset : offset + limit])
    return {"tool_name": tool_name, "policies": rows, "total_contexts": len(own)}


@router.post("/rl/recommendations", response_model=Recommendations)
def recommendations(agent: ChosenAgent, asked: Situation) -> Any:
    """The tools to call next, most confident first. `session_id` is ignored."""
    situation = (asked.query, asked.previous_tool, asked.session_length, asked.available_tools)
    if agent.is_own:
        found = agent.service().get_tool_recommendations(*situation)
    else:
        found = list(map(as_guide_shows, recommend_from_log(agent.log(), *situation)))
    return {"query": asked.query, "recommendations": found}


@router.get("/rl/episodes", response_model=Episodes)
def episodes(
    agent: ChosenAgent, tool_name: str | None = None, limit: Limit = 20, offset: Offset = 0
) -> Any:
    """The successful episodes, highest reward first."""
    best = successful_sequences(agent.log(), tool_name or None, offset + limit).best
    return {"episodes": [vars(episode) for episode in best[offset:]]}


@router.get("/metrics", response_model=Tools)
def metrics(agent: ChosenAgent, tool_name: str | None = None) -> Any:
    """Each tool's calls, success rate, time and rating."""
    return {"metrics": [vars(tool) for tool in tool_metrics(_calls(agent.log().calls, tool_name))]}


@router.get("/executions", response_model=Executions)
def executions(
    agent: ChosenAgent, tool_name: str | None = None, limit: Limit = 50, offset: Offset = 0
) -> Any:
    """The agent's calls, newest first."""
    newest = _calls(agent.log().calls, tool_name).iloc[::-1]
    return {"executions": _rows(newest.iloc[offset : offset + limit])}


@router.post("/executions")
def log_execution(
    agent: ChosenAgent, call: NewExecution, idempotency_key: IdempotencyKey = None
) -> dict[str, int]:
    """Log a call, and learn from it."""
    return {"id": agent.service().record_call(**dict(call), idempotency_key=idempotency_key)}


@router.post("/feedback")
def feedback(
    agent: ChosenAgent, sent: Feedback, idempotency_key: IdempotencyKey = None
) -> dict[str, str]:
    """Rate a call from 1 to 5."""
    agent.service().feedback_service.add_user_feedback(
        sent.execution_id, sent.rating, sent.feedback, idempotency_key=idempotency_key
    )
    return {"status": "success"}


@router.post("/sessions/{session_id:path}/finalize")
def finalize(
    agent: ChosenAgent,
    session_id: str,
    outcome: Literal["success", "partial", "failure"] = "success",
    idempotency_key: IdempotencyKey = None,
) -> dict[str, Any]:
    """Close an episode with the sum of its calls' rewards."""
    episode = agent.service().finalize_session(session_id, outcome, idempotency_key=idempotency_key)
    return {"status": "success"} | episode


def _calls(calls: pd.DataFrame, tool: str | None) -> pd.DataFrame:
    return calls[calls["tool_name"] == tool] if tool else calls


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): _cell(v) for name, v in row.items()} for row in frame.to_dict("records")]


def _cell(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return iso_time(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if pd.isna(value) else value
