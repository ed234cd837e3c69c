"""Do episodes end well, every time, and does the reward know?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from pages.agent_tabs.controls import View
from rl_core.agent.health.outcomes import outcomes_frame
from rl_core.agent.rewards import RewardWeights
from rlboard import shell
from rlboard.shell import Figure


def show(view: View) -> None:
    summary = view.summary
    if not summary.outcomes:
        shell.caption("No episode ended in this time range.")
        return
    st.subheader("Reward by outcome", anchor=False)
    paid = RewardWeights()
    shell.caption(
        "A reward that is fit to learn from pays more for success than for failure. For a table of "
        f"calls it is the default one: {paid.success:+g} for each call that works and "
        f"{paid.failure:+g} for each that fails, adjusted for time and rating."
    )
    figures = dict.fromkeys(["Mean reward", "Mean calls"], NumberColumn(format="%.1f"))
    shell.table(outcomes_frame(summary.outcomes), "outcomes", figures)
    if summary.pass_rates:
        st.subheader("Reliability on repeated tasks", anchor=False)
        shell.caption("pass^k is the chance that k tries at the same task all succeed.")
        shell.figures(
            *(
                Figure(f"pass^{passed.k}", f"{passed.rate:.1%}", f"Over {passed.tasks:,} tasks.")
                for passed in summary.pass_rates
            )
        )
