"""What would other rewards, or another learning rate or discount, have taught it?"""

from dataclasses import replace

import streamlit as st

from pages.policy_tabs.values import LEAD
from plots.policy import value_shifts
from rl_core.agent.offline import Recipe
from rl_core.agent.qlearning import QLearning
from rlboard import shell
from rlboard.questions.policies import CurrentRecipe, ReplayWith
from rlboard.shell import Figure

WEIGHTS = {
    "success": "Call succeeds",
    "failure": "Call fails",
    "per_star": "Each star above 3",
    "per_second": "Each second",
    "fast_bonus": "Faster than usual",
}
HELP = {
    "rate": "How far one call moves a Q-value. Higher learns faster, and is noisier.",
    "discount": "How much the reward of later calls counts. At 0, only the call's own does.",
}


def show(agent: str) -> None:
    opening = st.container()
    result = shell.ask(ReplayWith(agent, _choose(shell.ask(CurrentRecipe(agent)))))
    with opening:
        shell.answer(result.headline)
    if None not in (*result.solved, *result.failed):
        meaning = "Mean reward, now and with your settings. Solved episodes should earn more."
        shell.figures(
            Figure("A solved episode earns", "{:.1f} → {:.1f}".format(*result.solved), meaning),
            Figure("A failed episode earns", "{:.1f} → {:.1f}".format(*result.failed), meaning),
        )
    if result.switches:
        shell.table(result.to_frame(), "what-if", {"Lead": LEAD}, rows=8)
    shell.chart("shifts", value_shifts, result, view=agent)
    shell.caption(
        "The logged calls are replayed under the present settings and under yours. The live policy "
        "is not touched, and a tool that was never tried in a context stays unknown there. "
        + " ".join(result.notes)
    )


def _choose(now: Recipe) -> Recipe:
    with st.container(horizontal=True):
        weights = {
            name: _number(label, name, getattr(now.weights, name))
            for name, label in WEIGHTS.items()
        }
    with st.container(horizontal=True, gap="medium"):
        outcome = _number("Episode solved (taken away if it failed)", "outcome", now.outcome)
        rate = _slider("Learning rate", "rate", 0.01, now.rule.learning_rate)
        discount = _slider("Discount", "discount", 0.0, now.rule.discount_factor)
    return Recipe(replace(now.weights, **weights), QLearning(rate, discount), outcome)


def _slider(label: str, key: str, lowest: float, value: float) -> float:
    lowest = min(lowest, float(value))
    kept = shell.in_url(key, float(value), within=(lowest, 1.0))
    return float(st.slider(label, lowest, 1.0, help=HELP[key], **kept))


def _number(label: str, key: str, value: float) -> float:
    kept = shell.in_url(key, float(value), within=(-1e6, 1e6))
    return float(st.number_input(label, -1e6, 1e6, step=1.0, format="%g", **kept))
