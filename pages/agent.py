"""Is the agent learning, and which tool is failing?"""

import streamlit as st

from pages.tabs import agent as parts
from pages.tabs.policy import Q_VALUE
from rl_core.wording import formatted
from rlboard import shell
from rlboard.kinds.agent.questions import AgentNames, LearningProgress, SummariseAgent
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
    shell.link("policy", "Policy explorer :material/arrow_forward:", **shell.selected("agent"))
summary = shell.ask(SummariseAgent(agent, period))
progress = shell.ask(LearningProgress(agent))

with top:
    shell.answer(summary.headline if summary.tools or not whole.tools else parts.NONE_IN_RANGE)
    parts.caveats(whole)
if not summary.tools:
    if not whole.tools:
        parts.no_calls()
    shell.end()

figures = (
    Figure("Tools", formatted(summary.total_tools)),
    Figure("Calls", formatted(summary.executions)),
    Figure("Success rate", formatted(summary.avg_success_rate, ".1%"), "The mean over tools."),
    Figure("User rating", formatted(summary.avg_user_rating, ".2f"), "1 to 5, over rated tools."),
    Figure("Episodes", formatted(summary.episodes or None), "Sessions that have ended."),
    Figure("Policies", formatted(summary.total_policies), "Tool and context pairs with a Q-value."),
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

# A view with nothing to show is left out. The whole log decides, so a range moves no tab.
offered = {
    "Tool performance": (parts.show_tools, True),
    "Errors": (parts.show_errors, whole.has_failures),
    "Learning": (parts.show_learning, progress.trends or not progress.derived),
    SEQUENCES[bool(whole.outcomes)]: (parts.show_sequences, whole.has_sessions),
    "Outcomes": (parts.show_outcomes, len(whole.outcomes) > 1 or whole.pass_k),
    "Sessions": (parts.show_sessions, whole.has_sessions),
}
tabs = {name: tab for name, (tab, wanted) in offered.items() if wanted}
chosen = tabs[
    shell.tabs(list(tabs), renamed=dict.fromkeys(SEQUENCES, SEQUENCES[bool(whole.outcomes)]))
]
chosen(parts.View(agent, period, summary))
if chosen is parts.show_tools and whole.total_policies is None:
    parts.no_learning()
