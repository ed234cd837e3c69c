"""Why the Agent page lacks something, and what to do about it."""

import streamlit as st

from rl_core.agent.summary import AgentSummary
from rlboard import shell
from rlboard.questions.agents import SummariseAgent, UnreachableAgents

NONE_IN_RANGE = "The agent called no tool in this time range. Choose a wider one."
_MOST_NOTES = 4
_RECONNECT = (
    "**Try:** check the path, or `DATABASE_URL` in `.env`; that the database server is running and "
    "lets this user in; and that the agent has been started once, which creates its tables. "
    "rlboard keeps trying, but reads `.env` only when it starts."
)


def unreachable() -> bool:
    """The cause is already above, among the files that could not be read."""
    found = bool(shell.ask(UnreachableAgents()))
    if found:
        st.error(f"An agent's database cannot be read, for the reason above.  \n{_RECONNECT}")
    return found


def summary_or_fix(agent: str) -> AgentSummary:
    try:
        return shell.ask(SummariseAgent(agent))
    except ValueError as error:
        if not agent.endswith("(DATABASE_URL)"):
            raise
        st.error(f"The agent's database cannot be read. {shell.plain(error)}  \n{_RECONNECT}")
        shell.end()


def no_calls() -> None:
    st.info(
        "The source can be read, but no tool call has been logged in it.  \n"
        "**Try:** let the agent call a tool; it appears here within seconds. If it already has, "
        "check that it calls `log_execution` on its feedback service, and that it writes to this "
        "database: compare its `DATABASE_URL` with rlboard's."
    )


def no_learning() -> None:
    st.caption(
        "This agent keeps no Q-values (it has no `rl_policy` table), so the Policy page learns "
        "them from its calls. For the agent itself to learn, set `RL_ENABLED=true` and "
        "`DATABASE_URL` in its `.env`, and have it call `init_rl_service` when it starts."
    )


def caveats(summary: AgentSummary) -> None:
    """Notes say what the figures cover, so they are not folded away."""
    if summary.notes:
        st.info("  \n".join(map(shell.plain, summary.notes[:_MOST_NOTES])))
    shell.notes("More notes", summary.notes[_MOST_NOTES:])
    shell.notes(f"Rows or cells that could not be used: {summary.skipped:,}", summary.problems)
