"""Is the agent learning, and which tool is failing?"""

import streamlit as st

from pages.tabs import agent as parts
from pages.tabs.policy import POLICIES, Q_VALUE
from rl_core.wording import formatted
from rlboard import shell
from rlboard.kinds.agent.questions import AgentNames, LearningProgress, SummariseAgent
from rlboard.kinds.agent.section import usage_figures
from rlboard.shell import Figure

SEQUENCES = ("Sequences", "Successful sequences")

with st.container():
    unreachable = parts.unreachable()
names = shell.ask(AgentNames()) or (shell.end() if unreachable else shell.empty("agent"))
top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    agent = shell.pick("Agent", names, "agent", kind="agent", hidden=len(names) < 2, width=280)
    whole = parts.summary_or_fix(agent)
    period = parts.pick_period(whole)
    shell.link("policy", "See its policy :material/arrow_forward:", **shell.selected("agent"))
summary = shell.ask(SummariseAgent(agent, period))
progress = shell.ask(LearningProgress(agent))

is_empty, was_empty = (not (each.tools or each.episodes) for each in (summary, whole))
with top:
    nothing = period.mistake or parts.NONE_IN_RANGE
    shell.answer(nothing if is_empty and not was_empty else summary.headline)
    parts.caveats(whole)
if is_empty:
    if was_empty and not whole.callers:
        parts.no_calls()
    shell.end()

figures = (
    Figure("Tools", formatted(summary.total_tools)),
    Figure("Calls", formatted(summary.executions)),
    Figure(
        "Tool success"
        if summary.crashed_episodes is not None or summary.releases
        else "Success rate",
        formatted(summary.avg_success_rate, ".1%"),
        "Each tool's share of calls that succeeded, averaged over the tools.",
    ),
    Figure(
        "User rating",
        formatted(summary.avg_user_rating, ".2f"),
        "Users' ratings from 1 to 5, averaged over the tools that have any.",
    ),
    Figure(
        "Episodes",
        formatted(summary.episodes or None),
        "An episode is one attempt at one request, whether or not it calls a tool.",
    ),
    *(Figure(*usage) for usage in usage_figures(summary).items()),
    Figure("Policies", formatted(summary.total_policies), POLICIES),
    Figure("Mean Q-value", formatted(summary.avg_action_value, ".2f"), Q_VALUE),
    Figure(
        "Exploration",
        formatted(progress.current_exploration_rate, ".1%"),
        "The share of choices that are now made at random.",
    ),
)
shell.figures(*(figure for figure in figures if figure.value is not None))
with st.container():
    shell.findings(summary.findings[: parts.MOST_FINDINGS])
    rest = [finding.message for finding in summary.findings[parts.MOST_FINDINGS :]]
    shell.notes(f"{len(rest):,} more findings", rest)

is_judged = bool(whole.outcomes) and whole.successful_episodes is not None
# A view with nothing to show is left out. The whole log decides, so a range moves no tab.
offered = {
    "Tool performance": (parts.show_tools, whole.tools),
    "Errors": (parts.show_errors, whole.has_failures or whole.crashed_episodes),
    "Releases": (parts.show_releases, len(whole.releases) > 1 or (names[1:] and whole.episodes)),
    "Learning": (parts.show_learning, progress.trends or not progress.derived),
    SEQUENCES[is_judged]: (parts.show_sequences, whole.has_sessions),
    "Outcomes": (parts.show_outcomes, len(whole.outcomes) > 1 or whole.pass_k),
    "Sessions": (parts.show_sessions, whole.has_sessions),
}
tabs = {name: tab for name, (tab, wanted) in offered.items() if wanted}
chosen = tabs[shell.tabs(list(tabs), renamed=dict.fromkeys(SEQUENCES, SEQUENCES[is_judged]))]
chosen(parts.View(agent, period, summary, whole))
if chosen is parts.show_tools and whole.total_policies is None and whole.crashed_episodes is None:
    parts.no_learning()
