"""What the Agent page's views share."""

from dataclasses import dataclass
from datetime import date, datetime

import streamlit as st
from streamlit.column_config import DatetimeColumn

from rl_core.agent.period import ALL_TIME, Period
from rl_core.agent.summary import AgentSummary
from rlboard import shell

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
