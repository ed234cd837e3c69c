"""Is the agent learning, and which tool is failing?"""

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn

from plots.agent import MOST_TOOLS, execution_times, metric_trend, success_rates
from rl_core.agent.learning import WINDOW
from rlboard import shell
from rlboard.figures import formatted
from rlboard.questions.agents import (
    AgentNames,
    LearningProgress,
    SuccessfulSequences,
    SummariseAgent,
)
from rlboard.shell import Figure

ALL_TOOLS = "All tools"

names = shell.ask(AgentNames()) or shell.empty("agent")
agent = shell.pick("Agent", names, "agent") if len(names) > 1 else names[0]
summary = shell.ask(SummariseAgent(agent))
learning = shell.ask(LearningProgress(agent))

shell.answer(summary.headline)
shell.figures(
    Figure("Tools", formatted(summary.total_tools)),
    Figure("Calls", formatted(summary.executions)),
    Figure("Success rate", formatted(summary.avg_success_rate, ".1%"), "The mean over tools."),
    Figure("User rating", formatted(summary.avg_user_rating, ".2f"), "1 to 5, over rated tools."),
    Figure("Policies", formatted(summary.total_policies), "Tool and context pairs with a Q-value."),
    Figure(
        "Exploration",
        formatted(learning.current_exploration_rate, ".1%"),
        "The share of choices that are now made at random.",
    ),
)
shell.notes("Rows that could not be used", summary.notes)
if not summary.tools:
    shell.end()

st.header("Tool performance")
left, right = st.columns(2)
with left:
    shell.chart(success_rates(summary.tools), "success", agent)
with right:
    shell.chart(execution_times(summary.tools), "time", agent)
if summary.total_tools > MOST_TOOLS:
    shell.caption(f"Each chart shows the top {MOST_TOOLS} tools. The table has them all.")
shell.table(
    summary.to_frame(),
    download="tools",
    shares=["Success rate"],
    columns={
        "Mean time (ms)": NumberColumn(format="%,.0f"),
        "Mean rating": NumberColumn(format="%.2f"),
    },
)

if learning.trends:
    st.header("Learning")
    shell.figures(
        Figure("Exploration now", formatted(learning.current_exploration_rate, ".1%")),
        Figure("Exploration at first", formatted(learning.initial_exploration_rate, ".1%")),
        Figure("Tool selections", formatted(learning.total_selections)),
        Figure("Q-learning updates", formatted(learning.update_count)),
        Figure(
            "Replay buffer", formatted(learning.replay_buffer_size), "Steps kept to learn from."
        ),
    )
    if learning.derived:
        shell.caption(
            "This agent keeps its counters in memory. The rates and updates come from its recorded "
            "metrics; selections and the replay buffer are unknown."
        )
    for index, (trend, column) in enumerate(shell.in_rows(learning.trends, 2)):
        with column:
            shell.chart(metric_trend(trend), f"trend-{index}", agent)
    shell.caption(
        "Lines are means, and bands span the extremes. TD error is how far a Q-value was from its "
        f"target; it shrinks as learning settles. The table covers the last {WINDOW} values."
    )
    figures = dict.fromkeys(
        ["Mean", "Std dev", "Min", "Max", "Latest"], NumberColumn(format="%.3f")
    )
    shell.table(learning.to_frame(), download="learning", columns=figures)

if summary.episodes:
    st.header("Successful sequences")
    tool = shell.pick("That use", [ALL_TOOLS, *(t.tool_name for t in summary.tools)], "tool")
    sequences = shell.ask(SuccessfulSequences(agent, None if tool == ALL_TOOLS else tool))
    if not sequences.best:
        shell.caption("No such episode has succeeded.")
        shell.end()
    reward = NumberColumn(format="%.1f")
    st.subheader("Chains that succeed most often")
    shell.table(sequences.chains_frame(), "chains", {"Mean reward": reward}, 10, ["Success rate"])
    st.subheader("Episodes with the highest reward")
    columns = {"Reward": reward, "Ended (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm")}
    shell.table(sequences.best_frame(), download="episodes", columns=columns, rows=10)
