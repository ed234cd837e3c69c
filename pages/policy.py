"""What would the agent do here, and why?"""

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn

from plots.agent import context_values, value_histogram
from rlboard import shell
from rlboard.figures import formatted
from rlboard.questions.agents import AgentNames, ExplorePolicy
from rlboard.shell import Figure

ALL_TOOLS = "All tools"
VALUE = NumberColumn(format="%.2f")

names = shell.ask(AgentNames()) or shell.empty("agent")
agent = shell.pick("Agent", names, "agent") if len(names) > 1 else names[0]
whole = shell.ask(ExplorePolicy(agent))
if whole is None:
    shell.answer("This agent has no Q-table (rl_policy), so there is no policy to show.")
    shell.link("agent", "See its tools", agent=agent)
    shell.end()

headline = st.container()
tool = shell.pick("Tool", [ALL_TOOLS, *whole.tools], "tool")
policy = whole if tool == ALL_TOOLS else shell.ask(ExplorePolicy(agent, tool)) or whole
with headline:
    shell.answer(policy.headline)
if not policy.top:
    shell.end()
shell.figures(
    Figure("Policies", formatted(policy.entries), "Tool and context pairs with a Q-value."),
    Figure("Contexts", formatted(policy.contexts), "A query, the previous tool and the position."),
    Figure(
        "Mean Q-value",
        formatted(policy.mean_value, ".2f"),
        "A Q-value is the reward expected from a call and the rest of its episode.",
    ),
)
shell.chart(value_histogram(policy), "values", f"{agent}/{tool}")

st.header("Top policies")
updated = DatetimeColumn(format="YYYY-MM-DD HH:mm")
shell.table(policy.to_frame(), "policies", {"Q-value": VALUE, "Updated (UTC)": updated}, rows=10)

st.header("By context")
choices = {choice.context: choice for choice in policy.choices}
context = shell.pick("Context", list(choices), "context")
shell.chart(context_values(choices[context]), "context", context)
shell.table(policy.choices_frame(), "contexts", {"Q-value": VALUE, "Lead": VALUE}, rows=10)
