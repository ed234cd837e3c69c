"""The tabs of the Policy page."""

from dataclasses import asdict, replace

import pandas as pd
import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn, TextColumn

from plots.agent import context_values, recommendation_bars, value_histogram, value_shifts
from rl_core.agent.offline import Recipe
from rl_core.agent.qlearning import QLearning
from rl_core.wording import formatted
from rlboard import shell
from rlboard.kinds.agent.questions import CurrentRecipe, ExplorePolicy, Recommend, ReplayWith
from rlboard.shell import Figure
from rlboard.shell.viewer import viewer

Q_VALUE = "A Q-value is the reward expected from a call and the rest of its episode."
Q_VALUES = "How many Q-values the agent has: one for each tool in each context where it was tried."
VALUE = NumberColumn(format="%.2f", help=Q_VALUE)
LEAD = NumberColumn(format="%.2f", help="How far its Q-value is above the next tool's.")


def show_values(agent: str) -> None:
    whole = shell.ask(ExplorePolicy(agent))
    with shell.sidebar():
        tool = shell.pick_or("All tools", "Tool", whole.tools, "tool")
    policy = whole if tool is None else shell.ask(ExplorePolicy(agent, tool))
    viewer().conditions = f"The policy of {agent}, for {tool or 'all tools'}."
    shell.answer(policy.headline)
    if policy.top:
        shell.chart("values", value_histogram, policy, view=f"{agent}/{tool}")
    shell.caption(" ".join(policy.notes))
    if not policy.top:
        return
    shell.figures(
        Figure("Q-values", formatted(policy.entries), Q_VALUES),
        Figure(
            "Contexts",
            formatted(policy.contexts),
            "A context is what the agent knows when it picks a tool: the query's words, the "
            "previous tool and the number of calls so far.",
        ),
        Figure("Mean Q-value", formatted(policy.mean_value, ".2f"), Q_VALUE),
        Figure(
            "From a single call",
            formatted(policy.seen_once / policy.entries, ".0%"),
            "The share of Q-values that come from a single call, and so are mostly luck.",
        ),
    )

    shell.subheading("Highest Q-values")
    columns = {"Q-value": VALUE, "Updated (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm")}
    shell.table(policy.to_frame(), "policies", columns, rows=10, first=["Tool", "Q-value"])

    shell.subheading("By context")
    choices = {choice.context: choice for choice in policy.choices}
    context = shell.pick("Context", list(choices), "context")
    shell.chart("context", context_values, choices[context], view=context)
    shell.table(policy.choices_frame(), "contexts", {"Q-value": VALUE, "Lead": LEAD}, rows=10)


TITLES = {
    "tool_name": "Tool",
    "confidence": "Confidence",
    "value": "Value",
    "success_rate": "Success rate",
    "total_calls": "Calls",
    "reason": "Why",
}
COLUMNS = {"Value": NumberColumn(format="%.2f"), "Why": TextColumn(width="large")}


def show_recommendations(agent: str) -> None:
    policy = shell.ask(ExplorePolicy(agent))
    with shell.sidebar():
        query = st.text_input(
            "Query", placeholder="What the user asks", **shell.in_url("query", "")
        )
        after = shell.pick_or("None", "Previous tool", policy.tools, "after")
        least = int(after is not None)
        kept = shell.in_url("calls", least, within=(0, 10**9), write=True)
        calls = int(st.number_input("Calls so far", 0, **kept))
    if calls < least:
        shell.caption("After a tool there has been at least one call, so this is for one.")
    found = shell.ask(Recommend(agent, query, after, max(calls, least)))
    viewer().conditions = (
        f"The policy of {agent}, for the query “{query}”, after {after or 'no tool'}, "
        f"with {max(calls, least)} calls so far."
    )
    if not found:
        shell.answer("The agent has not called a tool yet, so there is nothing to recommend.")
        return
    shell.answer(f"It would call {found[0].tool_name}. {found[0].reason}.")
    shell.chart("recommendations", recommendation_bars, found, view=agent)
    frame = pd.DataFrame(map(vars, found))[list(TITLES)].rename(columns=TITLES)
    shell.table(frame, "recommendations", COLUMNS, shares=["Confidence", "Success rate"])
    shell.caption(" ".join((_VALUES, *policy.notes)))


_VALUES = (
    "Confidence is the chance that a tool is the best one here. Value is the reward to expect from "
    "it, which can differ from its Q-value: that reflects about the last six calls, and Value "
    "averages over more when it can."
)
#: Offered for an agent whose reward pays for outcomes.
ENDINGS = {
    "solved": "Episode succeeds",
    "partly_solved": "Partly succeeds",
    "unsolved": "Episode fails",
}
WEIGHTS = {
    "success": "Call succeeds",
    "failure": "Call fails",
    "per_star": "Each star above 3",
    "per_second": "Each second",
    "fast_bonus": "Faster than usual",
}
HELP = {
    "per_star": "Users rate a call from 1 to 5 stars. Each star below 3 takes as much away.",
    "fast_bonus": "Added for a call that takes under 80% of its tool's usual time.",
    "outcome": "Added once to an episode that solved its task, and taken from one that failed.",
    "rate": "How far one call moves a Q-value. Higher learns faster, and is noisier.",
    "discount": "How much the reward of later calls counts. At 0, only the call's own does.",
}


def show_what_if(agent: str) -> None:
    now = shell.ask(CurrentRecipe(agent))
    with shell.sidebar():
        recipe = _choose(now)
    result = shell.ask(ReplayWith(agent, recipe))
    settings = {**asdict(recipe.weights), **asdict(recipe.rule), "outcome": recipe.outcome}
    stated = ", ".join(f"{name} = {value}" for name, value in settings.items())
    viewer().conditions = f"The calls of {agent}, replayed with {stated}."
    shell.answer(result.headline)
    shell.chart("shifts", value_shifts, result, view=agent)
    if None not in (*result.solved, *result.failed):
        meaning = "Mean reward, now and with your settings. Solved episodes should earn more."
        shell.figures(
            Figure("A solved episode earns", "{:.1f} → {:.1f}".format(*result.solved), meaning),
            Figure("A failed episode earns", "{:.1f} → {:.1f}".format(*result.failed), meaning),
        )
    shell.caption(" ".join(result.notes))
    if result.switches:
        shell.table(result.to_frame(), "what-if", {"Lead": LEAD}, rows=8)
    shell.caption(
        "The logged calls are replayed under the present settings and under yours. The live policy "
        "is not touched, and a tool that was never tried in a context stays unknown there."
    )


def _choose(now: Recipe) -> Recipe:
    labels = WEIGHTS | (ENDINGS if any(getattr(now.weights, name) for name in ENDINGS) else {})
    shell.caption("Change the reward for each of these events, and see what the agent would learn.")
    with st.container(horizontal=True):
        weights = {
            name: _number(label, name, getattr(now.weights, name)) for name, label in labels.items()
        }
        outcome = _number("Episode solved", "outcome", now.outcome)
    with st.container(horizontal=True, gap="medium"):
        rate = _slider("Learning rate", "rate", 0.01, now.rule.learning_rate)
        discount = _slider("Discount", "discount", 0.0, now.rule.discount_factor)
    return Recipe(replace(now.weights, **weights), QLearning(rate, discount), outcome)


def _slider(label: str, key: str, lowest: float, value: float) -> float:
    lowest = min(lowest, float(value))
    kept = shell.in_url(key, float(value), within=(lowest, 1.0))
    return float(st.slider(label, lowest, 1.0, width=240, help=HELP[key], **kept))


def _number(label: str, key: str, value: float) -> float:
    kept = shell.in_url(key, float(value), within=(-1e6, 1e6))
    return float(
        st.number_input(
            label, -1e6, 1e6, step=1.0, format="%g", width=120, help=HELP.get(key), **kept
        )
    )
