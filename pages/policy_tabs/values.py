"""What the agent has learned, and how much stands behind it."""

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn

from plots.policy import context_values, value_histogram
from rl_core.wording import formatted
from rlboard import shell
from rlboard.questions.policies import ExplorePolicy
from rlboard.shell import Figure

ALL_TOOLS = "All tools"
Q_VALUE = "A Q-value is the reward expected from a call and the rest of its episode."
VALUE = NumberColumn(format="%.2f", help=Q_VALUE)
LEAD = NumberColumn(format="%.2f", help="How far its Q-value is above the next tool's.")


def show(agent: str) -> None:
    whole = shell.ask(ExplorePolicy(agent))
    opening = st.container()
    tool = shell.pick("Tool", [ALL_TOOLS, *whole.tools], "tool", ALL_TOOLS, width=300)
    policy = whole if tool == ALL_TOOLS else shell.ask(ExplorePolicy(agent, tool))
    with opening:
        shell.answer(policy.headline)
        shell.caption(" ".join(policy.notes))
    if not policy.top:
        return
    shell.figures(
        Figure("Policies", formatted(policy.entries), "Tool and context pairs with a Q-value."),
        Figure(
            "Contexts", formatted(policy.contexts), "A query, the previous tool and a position."
        ),
        Figure("Mean Q-value", formatted(policy.mean_value, ".2f"), Q_VALUE),
        Figure(
            "Resting on one visit",
            formatted(policy.seen_once / policy.entries, ".0%"),
            "The share of Q-values that come from a single call, and so are mostly luck.",
        ),
    )
    shell.chart("values", value_histogram, policy, view=f"{agent}/{tool}")

    st.header("Top policies")
    columns = {"Q-value": VALUE, "Updated (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm")}
    shell.table(policy.to_frame(), "policies", columns, rows=10)

    st.header("By context")
    choices = {choice.context: choice for choice in policy.choices}
    context = shell.pick("Context", list(choices), "context")
    shell.chart("context", context_values, choices[context], view=context)
    shell.table(policy.choices_frame(), "contexts", {"Q-value": VALUE, "Lead": LEAD}, rows=10)
