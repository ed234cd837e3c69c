"""Which tool fails or is slow, and since when?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from pages.agent_tabs.controls import View
from plots.agent import MOST_TOOLS, execution_times, success_rates
from plots.agent_health import success_over_time, time_over_time
from rlboard import shell
from rlboard.questions.agents import ToolOverTime

MOST_FINDINGS = 3
_TIMES = ("Median (ms)", "95th percentile (ms)", "Mean time (ms)")


def show(view: View) -> None:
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
