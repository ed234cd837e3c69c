"""The Agent page's tabs on what happened in episodes: outcomes, sessions and sequences."""

from dataclasses import replace

import streamlit as st
from streamlit.column_config import DatetimeColumn, MultiselectColumn, NumberColumn, TextColumn

from pages.tabs.agent import MOMENT, View, pick_tool
from plots.agent import flow_chart
from rl_core.agent.episodes import STEPS
from rl_core.agent.failures import outcomes_frame
from rl_core.agent.log import NO_MESSAGE
from rl_core.agent.qlearning import RewardWeights
from rl_core.agent.sessions import Session
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.agent.questions import (
    FindLoops,
    FindSessions,
    GroupErrors,
    ShowSession,
    SuccessfulSequences,
)
from rlboard.kinds.agent.section import pass_figures
from rlboard.render.transcript import failing_blocks
from rlboard.shell import Figure


def show_outcomes(view: View) -> None:
    summary = view.summary
    if not summary.outcomes:
        shell.answer("No episode ended in this time range.")
        return
    shell.answer(summary.endings)
    figures = dict.fromkeys(["Mean reward", "Mean calls"], NumberColumn(format="%.1f"))
    shell.table(outcomes_frame(summary.outcomes), "outcomes", figures)
    has_rewards = any(group.mean_reward is not None for group in summary.outcomes)
    if has_rewards:
        paid = RewardWeights()
        shell.caption(
            "Successful episodes should earn more than failed ones, or the agent learns to fail. "
            f"In a log of calls with no rewards, rlboard gives {paid.success:+g} for each call "
            f"that works and {paid.failure:+g} for each that fails, adjusted for time and rating."
        )
    if summary.unjudged_episodes:
        shell.caption(
            f"Not in this table: {counted(summary.unjudged_episodes, 'episode')} that ended "
            "without an error, but whose log does not say whether the task was solved."
        )
    shell.show_blocks(failing_blocks(summary.failing_actions))
    if summary.pass_rates:
        shell.subheading("Reliability on repeated tasks")
        shell.caption(
            "pass^k is the chance that k tries at the same task all succeed. It is the mean over "
            f"{counted(summary.pass_rates[0].tasks, 'task')}, up to the fewest tries that one has."
        )
        shell.figures(*(Figure(*figure) for figure in pass_figures(summary).items()))


_COLUMNS = {
    "Step": NumberColumn(width=50),
    "Error": TextColumn(width="medium"),
    **dict.fromkeys(["Time (ms)", "Tokens in", "Tokens out"], NumberColumn(format="%,.0f")),
    "Cost": NumberColumn(format="%.4g", width=90),
    "At (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm:ss"),
}


_ENDINGS = {
    "Solved": "green",
    "Partly solved": "orange",
    "Ended": "gray",
    **dict.fromkeys(("Failed", "Crashed", "Never ended"), "red"),
}
_LIST = {
    "Ended": MultiselectColumn(options=list(_ENDINGS), color=list(_ENDINGS.values()), width=95),
    "First error": TextColumn(width=150),
    "Seconds": NumberColumn(format="%.1f"),
}


def show_sessions(view: View) -> None:
    with shell.sidebar():
        text = st.text_input(
            "Find a session",
            placeholder="An id, a question or an error",
            **shell.in_url("find", ""),
        )
        failing = st.toggle("Only with a failure", **shell.in_url("failing", False))
        filters = _filters(view)
    asked = FindSessions(view.agent, text.strip(), failing, *filters)
    matches = shell.ask(asked)
    if shell.chosen("session") not in (None, *matches.ids):
        matches = shell.ask(replace(asked, keep=shell.chosen("session")))
    if not matches.rows:
        shell.answer("No session matches.")
        return
    listing, reading = st.columns([1, 2] if shell.chosen("pair") else [1, 1])
    with listing:
        frame = matches.to_frame()
        if "Ended" in frame:
            frame["Ended"] = [[row.ended] if row.ended else [] for row in matches.rows]
        first = ["Session", "Ended", "First error"]
        frame = frame[sorted(frame.columns, key=lambda name: name not in first)]
        chosen = shell.pick_row(frame, matches.ids, "session", _LIST, rows=17)
        listed = f"{counted(matches.total, 'session')} match, whatever the time range."
        if matches.total > len(matches.rows):
            listed += f" These are the newest {len(matches.rows):,}. Search for any other."
        shell.caption(listed)
    session = shell.ask(ShowSession(view.agent, chosen))
    shell.answer(_headline(session))
    with reading, st.container(border=True):
        other = _beside(view, session)
        for (side, each), column in shell.in_rows(
            list(enumerate([session, *other])), 1 + len(other)
        ):
            with column:
                if other:
                    st.markdown(shell.plain(_headline(each) if side else each.session_id))
                _show_session(each, "beside" if side else "session")


def _filters(view: View) -> tuple[str | None, str | None, str | None]:
    """The tool, the release and the error. A choice of one or none gets no control."""

    def pick(label: str, every: str, names: list[str], key: str) -> str | None:
        hidden = not names or (len(names) < 2 and not shell.chosen(key) and key != "error")
        return shell.pick_or(every, label, dict.fromkeys(names), key, hidden=hidden)

    tool = pick("With the tool", "Any tool", [t.tool_name for t in view.whole.tools], "calls")
    release = pick("Release", "Any release", [r.name for r in view.whole.releases], "release")
    errors = shell.ask(GroupErrors(view.agent, tool))
    messages = [group.message or NO_MESSAGE for group in (*errors.crashes, *errors.groups)]
    return tool, release, pick("With the error", "Any error, or none", messages, "error")


def _headline(session: Session) -> str:
    score = session.transcript.score
    return session.headline if score is None else f"{session.headline} Its score is {score:.4g}."


def _beside(view: View, session: Session) -> list[Session]:
    """Another try at the same task. The first on offer is one that ended otherwise."""
    labels = {f"{id} ({outcome or 'no outcome'})": id for id, outcome in session.others}
    if not labels or not st.toggle("Beside another try at its task", **shell.in_url("pair", False)):
        return []
    picked = shell.pick("Other try", list(labels), "beside", next(iter(labels)), width=420)
    return [shell.ask(ShowSession(view.agent, labels[picked]))]


def _show_session(session: Session, name: str) -> None:
    shell.transcript(session.transcript)
    if session.timeline:
        with st.expander("Its calls as a table"):
            first = ["Step", "Tool", "Model", "Result", "Error"]
            shell.table(session.to_frame(), name, _COLUMNS, rows=25, first=first)
    if session.calls > len(session.steps):
        shell.caption(f"These are its last {len(session.steps):,} calls.")


_REWARD = NumberColumn(format="%.1f")


def show_sequences(view: View) -> None:
    tool = pick_tool(view, "Episodes that use", "uses")
    found = shell.ask(SuccessfulSequences(view.agent, tool, period=view.period))
    shell.answer(found.headline)
    if found.flow.links:
        shell.chart("flow", flow_chart, found.flow, view=f"{view.key}:{tool}")
        shell.caption(
            f"Each episode's first {STEPS} calls, left to right, then its end. "
            "A band is as wide as the number of episodes that took it."
        )
    if found.chains:
        title = "Chains that succeed most often" if found.judged else "The commonest chains"
        shell.subheading(title)
        columns, first = {"Mean reward": _REWARD}, ["Episodes", "Success rate"]
        shell.table(found.chains_frame(), "chains", columns, 10, ["Success rate"], first)
    if any(episode.episode_reward is not None for episode in found.best):
        shell.subheading("Successful episodes with the highest reward")
        shell.table(
            found.best_frame(),
            "episodes",
            {"Reward": _REWARD, "Ended (UTC)": MOMENT},
            10,
            first=["Reward"],
        )
    _loops(view)


def _loops(view: View) -> None:
    loops = shell.ask(FindLoops(view.agent, view.period))
    if loops.loops:
        shell.subheading("Loops")
        shell.caption(
            f"{loops.headline} If a loop's calls fail, the agent is stuck. "
            "If they succeed, it may be working through a list."
        )
        shell.table(loops.to_frame(), "loops", rows=10, shares=["Calls that failed"])
