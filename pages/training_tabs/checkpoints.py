"""A run's checkpoints, as the arenas rate them, and which models those are."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from rl_core.curves.checkpoints import RatedRun
from rlboard import shell
from rlboard.checkpoints import Links
from rlboard.questions.arenas import ArenaNames
from rlboard.questions.checkpoints import ArenaModels
from rlboard.shell.mapping import can_edit, save_checkpoints

COLUMNS = {
    "Step": NumberColumn(format="localized"),
    "Rating": NumberColumn(format="%.0f", help="A lead of 100 points wins 64% of battles."),
    "Reward": NumberColumn(format="%.3g", help="The mean training reward around that step."),
}


def show(rated: Sequence[RatedRun]) -> None:
    for in_arena in rated:
        st.subheader("Checkpoints", anchor=False)
        st.markdown(shell.plain(in_arena.headline))
        shell.table(in_arena.to_frame(), columns=COLUMNS, rows=10)
        shell.link("arena", f"Open {shell.plain(in_arena.arena)}", arena=in_arena.arena)


def edit(run: str, links: Links) -> None:
    shell.notes("Notes on matching arena models to checkpoints", links.notes)
    arenas = list(shell.ask(ArenaNames())) if can_edit() else []
    if not arenas or not st.toggle("Say which arena models are checkpoints of this run"):
        return
    arena = str(st.selectbox("Arena", arenas, key="checkpoints-arena", width=300))
    steps = {c.model: c.step for rated in links.of(run) for c in rated.checkpoints}
    models = shell.ask(ArenaModels(arena))
    frame = pd.DataFrame({"Model": models, "Step": [steps.get(model) for model in models]})
    with st.form("checkpoints", border=False):
        shell.caption("Give each checkpoint its step, and leave the other models empty.")
        edited = st.data_editor(
            frame.astype({"Step": float}), hide_index=True, disabled=["Model"], placeholder=""
        )
        if st.form_submit_button("Save"):
            typed = dict(zip(models, edited["Step"], strict=True))
            wanted = {m: step for m, step in typed.items() if pd.notna(step) or m in steps}
            save_checkpoints(run, arena, {m: s if pd.notna(s) else None for m, s in wanted.items()})
