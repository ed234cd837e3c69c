"""`rlboard agent`."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rl_core.wording import formatted
from rlboard.kinds.agent.table import tool_columns
from rlboard.render.terminal import JsonFlag, print_json, print_table, progress, say, warn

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

    with progress("Reading the agent's calls"):
        if database.lower().startswith(("http://", "https://")):
            summary = _ask(database)
        else:
            summary = summarise(_with_policy(_read(database, conventions)))
    warn(*summary.notes, *summary.problems[:_MOST_PROBLEMS])
    if summary.skipped > _MOST_PROBLEMS:
        warn(f"In all, {summary.skipped:,} rows or cells could not be used.")
    if as_json:
        print_json(asdict(summary))
    else:
        _print(summary)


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


def _print(summary: "AgentSummary") -> None:
    say(summary.headline)
    for finding in summary.findings:
        say(f"\n{finding.kind}: {finding.message}")
        if finding.advice:
            say(f"  Try: {finding.advice}")
    if summary.tools:
        say()
        _print_tools(summary)
    say()
    _print_totals(summary)


def _print_tools(summary: "AgentSummary") -> None:
    known = tool_columns(summary.tools, "-")
    print_table(list(known), zip(*known.values(), strict=True))


def _print_totals(summary: "AgentSummary") -> None:
    totals = {
        "Calls": formatted(summary.executions),
        "Mean success rate over tools": formatted(summary.avg_success_rate, ".1%"),
        "Mean rating over rated tools": formatted(summary.avg_user_rating, ".2f"),
        "Policies": formatted(summary.total_policies),
        "Mean Q-value": formatted(summary.avg_action_value, ".2f"),
        **{f"pass^{passed.k}": f"{passed.rate:.1%}" for passed in summary.pass_rates},
    }
    for name, value in totals.items():
        if value is not None:
            say(f"{name}: {value}")


COMMANDS = (agent,)
