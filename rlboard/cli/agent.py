"""`rlboard agent`."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rlboard.render.terminal import (
    JsonFlag,
    print_section,
    progress,
    warn,
)

if TYPE_CHECKING:
    from rl_core.agent.log import AgentLog
    from rl_core.agent.summary import AgentSummary

_MOST_PROBLEMS = 10


def agent(
    database: Annotated[
        str,
        typer.Argument(help="A SQLite file, a database URL, a table of tool calls or a server."),
    ],
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Show how an agent's tools and policy are doing. Its database is only read."""
    from rl_core.agent.summary import summarise
    from rlboard.kinds.agent.section import agent_section, policy_figures

    with progress("Reading the agent's calls"):
        if database.lower().startswith(("http://", "https://")):
            summary = _ask(database)
        else:
            summary = summarise(_with_policy(_read(database, conventions)))
    section = agent_section(database, summary).followed_by(policy_figures(summary))
    print_section(section, asdict(summary) if as_json else None)
    warn(*summary.problems[:_MOST_PROBLEMS])
    if summary.skipped > _MOST_PROBLEMS:
        warn(f"In all, {summary.skipped:,} rows or cells could not be used.")


def _ask(url: str) -> "AgentSummary":
    from rlboard.engine.settings import load_settings
    from rlboard.kinds.agent.questions import AgentNames, SummariseAgent
    from rlboard.server.remote import server_at

    server = server_at(url, load_settings())
    for project in server.projects():
        if names := server.source(project).ask(AgentNames()):
            if len(names) > 1:
                warn(f"The project {project} has several agents. This is {names[0]}.")
            return server.source(project).ask(SummariseAgent(names[0]))
    raise ValueError(f"{server.remote.url} has no agent in any project.")


def _read(source: str, conventions: Conventions) -> "AgentLog":
    from rlboard.engine.project import open_data

    project = open_data(source, "agent", conventions=conventions)
    if not (agents := project.datasets("agent")):
        raise InputError("\n".join(project.failures))
    if len(agents) > 1:
        warn(f"{source} holds several agents. This is {agents[0].name}.")
    log: AgentLog = agents[0].read()
    return log


def _with_policy(log: "AgentLog") -> "AgentLog":
    from rl_core.agent.offline import with_learned_policy

    if log.policy is not None or log.calls.empty:
        return log
    note = "The log holds no Q-values, so the policy's figures were learned from its calls."
    return replace(with_learned_policy(log), notes=(*log.notes, note))


COMMANDS = (agent,)
