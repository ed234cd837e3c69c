"""Which chains of tools work, and which go round in circles?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from pages.agent_tabs.controls import MOMENT, View, pick_tool
from plots.agent_health import flow_chart
from rl_core.agent.flow import STEPS
from rlboard import shell
from rlboard.questions.agents import FindLoops, SuccessfulSequences

_REWARD = NumberColumn(format="%.1f")


def show(view: View) -> None:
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
