"""The controls and tabs of the Agent page."""

from dataclasses import dataclass, replace
from datetime import date, datetime

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn, TextColumn

from plots.agent import (
    MOST_STEPS,
    MOST_TOOLS,
    execution_times,
    flow_chart,
    metric_trend,
    session_timeline,
    success_over_time,
    success_rates,
    time_over_time,
)
from rl_core.agent.episodes import STEPS, Transcript
from rl_core.agent.failures import ErrorGroup, outcomes_frame
from rl_core.agent.log import ALL_TIME, NO_MESSAGE, Period
from rl_core.agent.policy import WINDOW
from rl_core.agent.qlearning import RewardWeights
from rl_core.agent.summary import AgentSummary
from rl_core.samples.transcript import Turn
from rl_core.wording import counted, formatted
from rlboard import shell
from rlboard.kinds.agent.questions import (
    AgentNames,
    CompareAgents,
    CompareReleases,
    FindLoops,
    FindSessions,
    GroupErrors,
    LearningProgress,
    ShowSession,
    SuccessfulSequences,
    SummariseAgent,
    ToolOverTime,
    UnreachableAgents,
)
from rlboard.kinds.agent.section import TREND_CAPTION, comparison_blocks, release_blocks
from rlboard.shell import Figure

MOMENT = DatetimeColumn(format="YYYY-MM-DD HH:mm")
_ALL_TOOLS, _DAYS = "All tools", "Choose days"
_DATES = (date.min, date.max)
_HOURS = {
    "All time": None,
    "Last hour": 1,
    "Last 24 hours": 24,
    "Last 7 days": 7 * 24,
    "Last 30 days": 30 * 24,
}


@dataclass(frozen=True)
class View:
    agent: str
    period: Period
    summary: AgentSummary
    #: Whatever the time range.
    whole: AgentSummary

    @property
    def key(self) -> str:
        """A chart keeps its zoom until this changes."""
        return f"{self.agent}:{self.period}"


def pick_period(whole: AgentSummary) -> Period:
    """A log without times gets no control."""
    if whole.first_call is None or whole.last_call is None:
        return ALL_TIME
    first, last = datetime.fromisoformat(whole.first_call), datetime.fromisoformat(whole.last_call)
    hint = "Counted back from the agent's latest call. Times are UTC."
    chosen = shell.pick("Time range", [*_HOURS, _DAYS], "range", "All time", width=200, help=hint)
    if chosen == _DAYS:
        return Period(first=_day("From", "from", first.date()), last=_day("To", "to", last.date()))
    return Period(_HOURS[chosen])


def _day(label: str, key: str, default: date) -> str:
    day = st.date_input(
        label, "today", *_DATES, width=150, **shell.in_url(key, default, within=_DATES, write=True)
    )
    return day.isoformat()


def pick_tool(view: View, label: str, key: str) -> str | None:
    names = [tool.tool_name for tool in view.summary.tools]
    chosen = shell.pick(label, [_ALL_TOOLS, *names], key, _ALL_TOOLS, width=320)
    return None if chosen == _ALL_TOOLS else chosen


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


# Which tool fails or is slow, and since when?

MOST_FINDINGS = 3
_TIMES = ("Median (ms)", "95th percentile (ms)", "Mean time (ms)")


def show_tools(view: View) -> None:
    if not view.summary.tools:
        shell.caption(NONE_IN_RANGE)
        return
    # The chart that bears a finding out comes first.
    changed = any(finding.tool for finding in view.summary.findings)
    for section in (_one_tool, _all_tools) if changed else (_all_tools, _one_tool):
        section(view)


def _one_tool(view: View) -> None:
    st.subheader("One tool over time", anchor=False)
    tool = shell.pick("Tool", view.summary.by_concern, "tool", width=320)
    history = shell.ask(ToolOverTime(view.agent, tool, view.period))
    columns = st.columns(2 if history.is_timed else 1)
    with columns[0]:
        shell.chart("tool-success", success_over_time, history, view=f"{view.key}:{tool}")
    if history.is_timed:
        with columns[1]:
            shell.chart("tool-time", time_over_time, history, view=f"{view.key}:{tool}")


def _all_tools(view: View) -> None:
    summary = view.summary
    st.subheader("All tools", anchor=False)
    timed = any(tool.avg_execution_time_ms is not None for tool in summary.tools)
    columns = st.columns(2 if timed else 1)
    with columns[0]:
        shell.chart("success", success_rates, summary.tools, view=view.key)
    if timed:
        with columns[1]:
            shell.chart("time", execution_times, summary.tools, view=view.key)
    if summary.total_tools > MOST_TOOLS:
        shell.caption(f"The charts show the worst {MOST_TOOLS} tools. The table has them all.")
    shell.table(
        summary.to_frame(),
        download="tools",
        shares=["Success rate", "At least", "At most"],
        columns={
            **dict.fromkeys(_TIMES, NumberColumn(format="%,.0f")),
            **dict.fromkeys(
                ["At least", "At most"],
                NumberColumn(format="%.1f%%", help="The 95% interval of the success rate."),
            ),
            "Mean rating": NumberColumn(format="%.2f"),
        },
    )


def show_errors(view: View) -> None:
    errors = shell.ask(GroupErrors(view.agent, pick_tool(view, "Tool", "errors_of"), view.period))
    times = dict.fromkeys(["First seen (UTC)", "Last seen (UTC)"], MOMENT)
    if errors.crashes:
        st.subheader("Errors that ended a session", anchor=False)
        shell.table(errors.crashes_frame(), "crashes", times)
        _error_links(errors.crashes)
        st.subheader("Failed tool calls", anchor=False)
    if not errors.failures:
        shell.caption("No such call has failed.")
        return
    failed = f"Failed calls: {errors.failures:,}."
    if errors.has_messages:
        shell.caption(
            f"{failed} Kinds of error: {errors.kinds:,}, the commonest first. "
            "Each # stands for a number or an id."
        )
    else:
        shell.caption(f"{failed} This source gives no error messages, so they are only counted.")
    shell.table(errors.to_frame(), "errors", times)
    if view.whole.has_sessions:
        _error_links(errors.groups)


_MOST_LINKS = 8


def _error_links(groups: tuple[ErrorGroup, ...]) -> None:
    for group in groups[:_MOST_LINKS]:
        _sessions_link(group.tool_name, group.message or NO_MESSAGE)
    if len(groups) > _MOST_LINKS:
        shell.caption("For any other error, choose it under Sessions.")


def _sessions_link(tool: str | None, error: str, release: str = "") -> None:
    label = f"Sessions in which {f'{tool} failed' if tool else 'the agent raised'}: {error[:80]}"
    view = {"tab": "Sessions", "calls": tool or "", "error": error, "release": release}
    shell.link("agent", shell.plain(label), **shell.selected("agent"), **view)


def show_releases(view: View) -> None:
    """One release against another, or the whole agent against another agent."""
    names = [release.name for release in view.summary.releases]
    agents = {f"Agent {name}": name for name in shell.ask(AgentNames()) if name != view.agent}
    with st.container(horizontal=True):
        new = shell.pick("Release", names[::-1], "new", width=240) if names[1:] else None
        place = names.index(new) if new else 0
        others = [*names[:place][::-1], *names[place + 1 :]] if new else []
        if not (others or agents):
            shell.caption("This time range holds fewer than two releases. Choose a wider one.")
            return
        old = shell.pick("Against", [*others, *agents], "old", width=280)
    if old in others:
        compared = shell.ask(CompareReleases(view.agent, old, new, view.period))
        blocks = release_blocks(view.summary.releases)
    else:
        compared = shell.ask(CompareAgents(view.agent, agents[old]))
        blocks = release_blocks(compared.sides, "Agent")
        shell.caption("Two agents are compared on all their episodes, of every release and time.")
    found = compared.comparison
    if found.headline not in view.summary.headline:
        shell.answer(found.headline)
    shell.show_blocks([*blocks, *comparison_blocks(found)], view.key)
    for cause in found.causes:
        if cause.error and cause.after > cause.before:
            _sessions_link(cause.tool, cause.error, found.new if old in others else "")


def show_outcomes(view: View) -> None:
    summary = view.summary
    if not summary.outcomes:
        shell.caption("No episode ended in this time range.")
        return
    st.subheader("Reward by outcome", anchor=False)
    paid = RewardWeights()
    shell.caption(
        "A reward that is fit to learn from pays more for success than for failure. For a table of "
        f"calls it is the default one: {paid.success:+g} for each call that works and "
        f"{paid.failure:+g} for each that fails, adjusted for time and rating."
    )
    if summary.unjudged_episodes:
        shell.caption(
            f"Not in this table: {counted(summary.unjudged_episodes, 'episode')} that ended "
            "without an error, and of which nothing says whether the task was solved."
        )
    figures = dict.fromkeys(["Mean reward", "Mean calls"], NumberColumn(format="%.1f"))
    shell.table(outcomes_frame(summary.outcomes), "outcomes", figures)
    if summary.pass_rates:
        st.subheader("Reliability on repeated tasks", anchor=False)
        shell.caption("pass^k is the chance that k tries at the same task all succeed.")
        shell.figures(
            *(
                Figure(
                    f"pass^{passed.k}",
                    f"{passed.rate:.1%}",
                    f"This is the mean over {passed.tasks:,} tasks.",
                )
                for passed in summary.pass_rates
            )
        )


_COLUMNS = {
    "Step": NumberColumn(width=50),
    "Error": TextColumn(width="large"),
    **dict.fromkeys(["Time (ms)", "Tokens in", "Tokens out"], NumberColumn(format="%,.0f")),
    "Cost": NumberColumn(format="%.4g", width=90),
    "At (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm:ss"),
}


def show_sessions(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(
            "Find a session", placeholder="Its id, or a part", **shell.in_url("find", "")
        )
        place = st.container()
        failing = st.toggle("Only with a failure", **shell.in_url("failing", False))
    asked = FindSessions(view.agent, text.strip(), failing, *_filters(view))
    matches = shell.ask(asked)
    if not matches.ids:
        shell.caption("No session matches.")
        return
    with place:
        chosen = shell.pick("Session", _with_chosen(asked, matches.ids), "session")
    session = shell.ask(ShowSession(view.agent, chosen))
    st.markdown(shell.plain(session.headline))
    _show_session(session)
    if session.calls > len(session.steps):
        shell.caption(f"These are its last {len(session.steps):,} calls.")
    if matches.total > len(matches.ids):
        shell.caption(
            f"The list has the newest {len(matches.ids)} of {matches.total:,} sessions, "
            "whatever the time range. Search for any other."
        )


def _filters(view: View) -> tuple[str | None, str | None, str | None]:
    """The tool, the release and the error. A choice of one or none gets no control."""

    def pick(label: str, every: str, names: list[str], key: str, width: int) -> str | None:
        hidden = not names or (len(names) < 2 and not shell.chosen(key) and key != "error")
        options = [every, *dict.fromkeys(names)]
        chosen = shell.pick(label, options, key, every, hidden=hidden, width=width)
        return None if chosen == every else chosen

    with st.container(horizontal=True):
        tool = pick(
            "With the tool", "Any tool", [t.tool_name for t in view.whole.tools], "calls", 240
        )
        release = pick(
            "Release", "Any release", [r.name for r in view.whole.releases], "release", 200
        )
        errors = shell.ask(GroupErrors(view.agent, tool))
        messages = [group.message or NO_MESSAGE for group in (*errors.crashes, *errors.groups)]
        return tool, release, pick("With the error", "Any, or none", messages, "error", 420)


def _show_session(session: Transcript) -> None:
    said = (("user", session.query), ("error", session.error))
    if turns := [Turn(role, text) for role, text in said if text]:
        shell.transcript(turns)
    steps = session.timeline
    drawn = steps[-MOST_STEPS:]
    if any(step.time_ms for step in drawn) and all(step.created_at for step in drawn):
        shell.chart("timeline", session_timeline, drawn, view=session.session_id)
        shell.caption(f"The chart has the last {MOST_STEPS} calls." * (len(steps) > MOST_STEPS))
    if steps:
        shell.table(session.to_frame(), "session", _COLUMNS, rows=25)


def _with_chosen(asked: FindSessions, ids: tuple[str, ...]) -> tuple[str, ...]:
    """The session in the URL stays on offer, however many newer ones arrive."""
    wanted = shell.chosen("session")
    if not wanted or wanted in ids or asked.text.lower() not in wanted.lower():
        return ids
    exists = wanted in shell.ask(replace(asked, text=wanted)).ids
    return (*ids, wanted) if exists else ids


_REWARD = NumberColumn(format="%.1f")


def show_sequences(view: View) -> None:
    tool = pick_tool(view, "Episodes that use", "uses")
    found = shell.ask(SuccessfulSequences(view.agent, tool, period=view.period))
    if found.flow.links:
        shell.chart("flow", flow_chart, found.flow, view=f"{view.key}:{tool}")
        shell.caption(
            f"Each episode's first {STEPS} calls, left to right, then its end. "
            "A band is as wide as the number of episodes that took it."
        )
    if found.chains:
        title = "Chains that succeed most often" if found.judged else "The commonest chains"
        st.subheader(title, anchor=False)
        shell.table(found.chains_frame(), "chains", {"Mean reward": _REWARD}, 10, ["Success rate"])
    else:
        shell.caption(f"No such episode {'has succeeded' if found.judged else 'is on record'}.")
    if found.best:
        st.subheader("Successful episodes with the highest reward", anchor=False)
        shell.table(found.best_frame(), "episodes", {"Reward": _REWARD, "Ended (UTC)": MOMENT}, 10)
    _loops(view)


def _loops(view: View) -> None:
    loops = shell.ask(FindLoops(view.agent, view.period))
    if loops.loops:
        st.subheader("Loops", anchor=False)
        shell.caption(
            f"{loops.headline} One whose calls fail is an agent that is stuck; "
            "one whose calls succeed may be working through a list."
        )
        shell.table(loops.to_frame(), "loops", rows=10, shares=["Calls that failed"])


def show_learning(view: View) -> None:
    learning = shell.ask(LearningProgress(view.agent))
    if view.period != ALL_TIME:
        shell.caption("The time range does not apply here, as these metrics have no exact times.")
    figures = (
        Figure("Exploration now", formatted(learning.current_exploration_rate, ".1%")),
        Figure("Exploration at first", formatted(learning.initial_exploration_rate, ".1%")),
        Figure("Tool selections", formatted(learning.total_selections)),
        Figure("Q-learning updates", formatted(learning.update_count)),
        Figure(
            "Replay buffer",
            formatted(learning.replay_buffer_size),
            "How many past steps the agent keeps to learn from again.",
        ),
    )
    shell.figures(*(figure for figure in figures if figure.value is not None))
    if learning.derived:
        shell.caption(
            "This agent keeps its counters in memory. The rates and updates come from its recorded "
            "metrics; its tool selections and replay buffer size are unknown."
        )
    if not learning.trends:
        shell.caption("This source holds no learning metrics yet, so there are no curves.")
        return
    for index, (trend, column) in enumerate(shell.in_rows(learning.trends, 2)):
        with column:
            shell.chart(f"trend-{index}", metric_trend, trend, view=view.agent)
    shell.caption(f"{TREND_CAPTION} The table covers the last {WINDOW} values.")
    columns = dict.fromkeys(
        ["Mean", "Std dev", "Min", "Max", "Latest"], NumberColumn(format="%.3f")
    )
    shell.table(learning.to_frame(), download="learning", columns=columns)
