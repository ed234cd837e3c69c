"""`rlboard agent`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from rlboard.cli.output import JsonFlag, print_json, print_table, progress, say, warn
from rlboard.figures import formatted

if TYPE_CHECKING:
    from rl_core.agent.log import AgentLog
    from rl_core.agent.summary import AgentSummary


def agent(
    database: Annotated[
        str, typer.Argument(help="A SQLite file, a database URL or a table of tool calls.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Show how an agent's tools and policy are doing. Its database is only read."""
    from rl_core.agent.summary import summarise

    with progress("Reading the agent's calls"):
        summary = summarise(_read(database))
    warn(*summary.notes)
    if as_json:
        print_json(asdict(summary))
    else:
        _print(summary)


def _read(source: str) -> "AgentLog":
    if "://" in source:
        from db.agent.frames import read_agent

        return read_agent(source)
    from db.decoding.decode import read_table
    from db.readers.files import absolute, single

    log: AgentLog = single(read_table(absolute(source)), "agent").read()
    return log


def _print(summary: "AgentSummary") -> None:
    say(summary.headline)
    say()
    rows = [
        (
            tool.tool_name,
            f"{tool.total_calls:,}",
            f"{tool.success_rate:.1%}",
            formatted(tool.avg_execution_time_ms, ",.0f") or "-",
            formatted(tool.avg_user_rating, ".2f") or "-",
        )
        for tool in summary.tools
    ]
    print_table(["Tool", "Calls", "Success", "Mean ms", "Rating"], rows)
    say()
    totals = {
        "Calls": formatted(summary.executions),
        "Mean success rate over tools": formatted(summary.avg_success_rate, ".1%"),
        "Mean rating over rated tools": formatted(summary.avg_user_rating, ".2f"),
        "Policies": formatted(summary.total_policies),
        "Mean Q-value": formatted(summary.avg_action_value, ".2f"),
    }
    for name, value in totals.items():
        if value is not None:
            say(f"{name}: {value}")
