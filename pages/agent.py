"""Is the agent learning, and which tool is failing?"""

from datetime import date, datetime

import streamlit as st

from pages.tabs.agent import (
    EXPLORATION,
    NONE_IN_RANGE,
    View,
    show_errors,
    show_learning,
    show_releases,
    show_tools,
)
from pages.tabs.episodes import show_outcomes, show_sequences, show_sessions
from pages.tabs.policy import Q_VALUE, Q_VALUES
from rl_core.agent.log import ALL_TIME, Period
from rl_core.agent.summary import AgentSummary
from rl_core.wording import formatted
from rlboard import shell
from rlboard.kinds.agent.questions import (
    AgentNames,
    LearningProgress,
    SummariseAgent,
    UnreachableAgents,
)
from rlboard.kinds.agent.section import usage_figures
from rlboard.kinds.project.inventory import HomeOf
from rlboard.shell import Figure
from rlboard.shell.reading_form import offer_form
from rlboard.shell.viewer import viewer

SEQUENCES = ("Sequences", "Successful sequences")
MOST_FINDINGS = 3
DAYS = "Choose days"
DATES = (date.min, date.max)
HOURS = {
    "All time": None,
    "Last hour": 1,
    "Last 24 hours": 24,
    "Last 7 days": 7 * 24,
    "Last 30 days": 30 * 24,
}
MOST_NOTES = 4
RECONNECT = (
    "**Try:** check the path, or `DATABASE_URL` in `.env`; that the database server is running and "
    "lets this user in; and that the agent has been started once, which creates its tables. "
    "rlboard keeps trying, but reads `.env` only when it starts."
)


def pick_period(whole: AgentSummary) -> Period:
    """The chosen time range. A log without times gets no control."""
    if whole.first_call is None or whole.last_call is None:
        return ALL_TIME
    first, last = datetime.fromisoformat(whole.first_call), datetime.fromisoformat(whole.last_call)
    hint = "Counted back from the agent's latest call. Times are UTC."
    chosen = shell.pick("Time range", [*HOURS, DAYS], "range", "All time", help=hint)
    if chosen == DAYS:
        return Period(
            first=pick_day("From", "from", first.date()), last=pick_day("To", "to", last.date())
        )
    return Period(HOURS[chosen])


def pick_day(label: str, key: str, default: date) -> str:
    day = st.date_input(
        label, "today", *DATES, **shell.in_url(key, default, within=DATES, write=True)
    )
    return day.isoformat()


def is_unreachable() -> bool:
    """Whether an agent's database cannot be read. If so, say what to try.

    The cause is already above, among the files that could not be read.
    """
    found = bool(shell.ask(UnreachableAgents()))
    if found:
        st.error(f"An agent's database cannot be read, for the reason above.  \n{RECONNECT}")
    return found


def summary_or_fix(agent: str) -> AgentSummary:
    try:
        return shell.ask(SummariseAgent(agent))
    except ValueError as error:
        if agent.endswith("(DATABASE_URL)"):
            st.error(f"The agent's database cannot be read. {shell.plain(error)}  \n{RECONNECT}")
        else:
            st.error(shell.plain(error))
            offer_form("calls", [shell.ask(HomeOf("agent", agent))], is_needed=True)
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
    """Show the notes and the skipped rows.

    Notes say what the figures cover, so they are not folded away.
    """
    for note in summary.notes[:MOST_NOTES]:
        shell.caption(note)
    shell.notes("More notes", summary.notes[MOST_NOTES:])
    shell.notes(f"Rows or cells that could not be used: {summary.skipped:,}", summary.problems)


def other_findings(summary: AgentSummary) -> None:
    """Of a finding that the title has told, only the advice is left to give."""
    told = [found for found in summary.findings if found.brief in shell.answered()]
    for advice in dict.fromkeys(found.advice for found in told if found.advice):
        st.markdown(f"**Try:** {shell.plain(advice)}")
    rest = [found for found in summary.findings if found not in told]
    shell.findings(rest[:MOST_FINDINGS])
    more = [found.message for found in rest[MOST_FINDINGS:]]
    shell.notes(f"{len(more):,} more findings", more)


with st.container():
    unreachable = is_unreachable()
names = shell.ask(AgentNames())
if not names:
    offer_form("calls", is_needed=not unreachable)
    if unreachable:
        shell.end()
    shell.empty("agent")
with shell.sidebar():
    agent = shell.pick("Agent", names, "agent", kind="agent", hidden=len(names) < 2)
whole = summary_or_fix(agent)
with shell.sidebar():
    period = pick_period(whole)
viewer().conditions = f"The agent {agent}, {period.in_words}."
summary = shell.ask(SummariseAgent(agent, period))
progress = shell.ask(LearningProgress(agent))

shell.state_readings(whole.readings)
is_empty, was_empty = (not (each.tools or each.episodes) for each in (summary, whole))
nothing = period.mistake or NONE_IN_RANGE
shell.answer(nothing if is_empty and not was_empty else summary.headline)
if is_empty:
    caveats(whole)
    if was_empty and not whole.callers:
        no_calls()
    shell.end()

figures = (
    Figure("Tools", formatted(summary.total_tools)),
    Figure("Calls", formatted(summary.executions)),
    Figure(
        "Call success",
        formatted(summary.success_rate, ".1%"),
        "The share of all tool calls that succeeded.",
    ),
    Figure(
        "Mean over tools",
        formatted(summary.avg_success_rate, ".1%"),
        "The mean of the tools' success rates, in which a rare tool counts as much as a busy one.",
    ),
    Figure(
        "User rating",
        formatted(summary.avg_user_rating, ".2f"),
        "Users' ratings from 1 to 5, averaged over the tools that have any.",
    ),
    Figure(
        "Episodes",
        formatted(summary.episodes or None),
        "An episode is one attempt at one request, whether or not it calls a tool.",
    ),
    *(Figure(*usage) for usage in usage_figures(summary).items()),
    Figure("Q-values", formatted(summary.total_policies), Q_VALUES),
    Figure("Mean Q-value", formatted(summary.avg_action_value, ".2f"), Q_VALUE),
    Figure("Exploration", formatted(progress.current_exploration_rate, ".1%"), EXPLORATION),
)
is_judged = bool(whole.outcomes) and whole.successful_episodes is not None
# A view with nothing to show is left out. The whole log decides, so a range moves no tab.
offered = {
    "Tool performance": (show_tools, whole.tools),
    "Errors": (show_errors, whole.has_failures or whole.crashed_episodes),
    "Releases": (show_releases, len(whole.releases) > 1 or (names[1:] and whole.episodes)),
    "Learning": (show_learning, progress.trends or not progress.derived or whole.progress),
    SEQUENCES[is_judged]: (show_sequences, whole.has_sessions),
    "Outcomes": (show_outcomes, len(whole.outcomes) > 1 or whole.pass_k),
    "Sessions": (show_sessions, whole.has_sessions),
}
tabs = {name: tab for name, (tab, wanted) in offered.items() if wanted}
# It opens on the view that proves the headline. A link to a tool names no view.
is_of_releases = whole.leads_with_releases and not shell.chosen("tool")
opening = "Releases" if is_of_releases else next(iter(tabs))
if whole.course and not (whole.troubled or shell.chosen("tool")):
    opening = "Learning"
renamed = dict.fromkeys(SEQUENCES, SEQUENCES[is_judged])
chosen = tabs[shell.tabs(list(tabs), renamed=renamed, opening=opening)]
with st.container():
    chosen(View(agent, period, summary, whole))
if chosen in (show_tools, show_releases, tabs[opening]):
    other_findings(summary)
    shell.figures(*figures)
caveats(whole)
could_learn = whole.success_rate is not None and whole.crashed_episodes is None
if chosen is show_tools and whole.total_policies is None and could_learn:
    no_learning()
offer_form("calls", [shell.ask(HomeOf("agent", agent))])
