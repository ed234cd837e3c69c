"""Which tool would the agent pick for a query, and why?"""

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from plots.policy import recommendation_bars
from rlboard import shell
from rlboard.questions.policies import ExplorePolicy, Recommend

NO_TOOL = "None"
TITLES = {
    "tool_name": "Tool",
    "confidence": "Confidence",
    "value": "Value",
    "success_rate": "Success rate",
    "total_calls": "Calls",
    "reason": "Why",
}
COLUMNS = {"Value": NumberColumn(format="%.2f"), "Why": TextColumn(width="large")}


def show(agent: str) -> None:
    policy = shell.ask(ExplorePolicy(agent))
    with st.container(horizontal=True):
        query = st.text_input(
            "Query", placeholder="What the user asks", **shell.in_url("query", "")
        )
        previous = shell.pick(
            "Previous tool", [NO_TOOL, *policy.tools], "after", NO_TOOL, width=240
        )
        after = None if previous == NO_TOOL else previous
        least = int(after is not None)
        kept = shell.in_url("calls", least, within=(least, 10**9))
        calls = st.number_input("Calls so far", least, width=150, **kept)
    found = shell.ask(Recommend(agent, query, after, int(calls)))
    if not found:
        shell.answer("The agent has not called a tool yet, so there is nothing to recommend.")
        return
    shell.answer(f"It would call {found[0].tool_name}. {found[0].reason}.")
    shell.chart("recommendations", recommendation_bars, found, view=agent)
    frame = pd.DataFrame(map(vars, found))[list(TITLES)].rename(columns=TITLES)
    shell.table(frame, "recommendations", COLUMNS, shares=["Confidence", "Success rate"])
    shell.caption(" ".join(policy.notes))
