"""What would the agent do here, and why?"""

import streamlit as st

from pages.policy_tabs import recommendations, values, what_if
from rlboard import shell
from rlboard.questions.agents import AgentNames

TABS = {"Q-values": values, "Recommendations": recommendations, "What if": what_if}

names = shell.ask(AgentNames()) or shell.empty("agent")
with st.container(horizontal=True, vertical_alignment="bottom"):
    tab = TABS[shell.tabs(list(TABS))]
    agent = shell.pick("Agent", names, "agent", kind="agent", hidden=len(names) < 2, width=300)
tab.show(agent)
