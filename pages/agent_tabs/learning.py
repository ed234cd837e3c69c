"""Is the agent learning?"""

from streamlit.column_config import NumberColumn

from pages.agent_tabs.controls import View
from plots.agent import metric_trend
from rl_core.agent.learning import WINDOW
from rl_core.agent.period import ALL_TIME
from rl_core.wording import formatted
from rlboard import shell
from rlboard.questions.agents import LearningProgress
from rlboard.shell import Figure


def show(view: View) -> None:
    learning = shell.ask(LearningProgress(view.agent))
    if view.period != ALL_TIME:
        shell.caption("Learning is shown for all time, since metrics are stamped in batches.")
    figures = (
        Figure("Exploration now", formatted(learning.current_exploration_rate, ".1%")),
        Figure("Exploration at first", formatted(learning.initial_exploration_rate, ".1%")),
        Figure("Tool selections", formatted(learning.total_selections)),
        Figure("Q-learning updates", formatted(learning.update_count)),
        Figure(
            "Replay buffer", formatted(learning.replay_buffer_size), "Steps kept to learn from."
        ),
    )
    shell.figures(*(figure for figure in figures if figure.value is not None))
    if learning.derived:
        shell.caption(
            "This agent keeps its counters in memory. The rates and updates come from its recorded "
            "metrics; its tool selections and replay buffer size are unknown."
        )
    if not learning.trends:
        shell.caption("This source holds no learning metrics yet, so there are no curves.")
        return
    for index, (trend, column) in enumerate(shell.in_rows(learning.trends, 2)):
        with column:
            shell.chart(f"trend-{index}", metric_trend, trend, view=view.agent)
    shell.caption(
        "Lines are means, and bands span the extremes. TD error is how far a Q-value was from its "
        f"target; it shrinks as learning settles. The table covers the last {WINDOW} values."
    )
    columns = dict.fromkeys(
        ["Mean", "Std dev", "Min", "Max", "Latest"], NumberColumn(format="%.3f")
    )
    shell.table(learning.to_frame(), download="learning", columns=columns)
