"""Which battles would best settle the ranking?"""

import pandas as pd
import streamlit as st

from arena.planning import OUTLOOKS, Plan
from plots.audit import DRAWN_ROWS, next_battles
from rlboard import shell
from rlboard.questions.arenas import Selection
from rlboard.questions.audits import ArenaPlan

NumberColumn = st.column_config.NumberColumn

COUNT = NumberColumn(format="localized")
COLUMNS = {
    **dict.fromkeys(("Battles to run", "Met so far", "More battles"), COUNT),
    "Gap": NumberColumn(format="%.0f", help="In rating points."),
}


def show(selection: Selection) -> None:
    headline = st.container()
    budget = st.number_input(
        "Battles you can run",
        min_value=1,
        max_value=10**9,
        value=None,
        step=100,
        placeholder="About a tenth of those so far",
        width=280,
        **shell.in_url("budget", None, int, (1, 10**9)),
    )
    plan = shell.ask(ArenaPlan(selection, budget))
    with headline:
        shell.answer(plan.headline)
    if plan.pairs:
        shell.chart("next-battles", next_battles, plan, view=f"{selection} {budget}")
        if len(plan.pairs) > DRAWN_ROWS:
            shell.caption(f"The {DRAWN_ROWS} most useful of {len(plan.pairs)} pairs are drawn.")
        shell.table(_pairs(plan), "next-battles", COLUMNS, shares=["Chance to win"])
        st.subheader("To separate neighbours", anchor=False)
        shell.table(_neighbours(plan), "neighbours", COLUMNS)
    for note in plan.notes:
        shell.caption(note)


def _pairs(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame(
        [(pair.a, pair.b, pair.battles, pair.met, pair.win_chance) for pair in plan.pairs],
        columns=["Model", "Against", "Battles to run", "Met so far", "Chance to win"],
    )


def _neighbours(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame(
        [(n.upper, n.lower, n.gap, n.battles, OUTLOOKS[n.outlook]) for n in plan.neighbours],
        columns=["Model", "Next below", "Gap", "More battles", "Outlook"],
    ).astype({"More battles": "Int64"})
