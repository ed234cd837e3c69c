"""Is this model really better than that one?"""

import streamlit as st

from arena.views.duel import chance_text
from plots.arena_views import gap_interval
from rl_core.wording import count_text, formatted
from rlboard import shell
from rlboard.questions.arena_views import HeadToHead
from rlboard.questions.arenas import ArenaLeaderboard, Selection
from rlboard.shell import Figure


def show(selection: Selection) -> None:
    names = [model.name for model in shell.ask(ArenaLeaderboard(selection)).models]
    if len(names) < 2:
        shell.answer("Only one model is listed.")
        return
    opening = st.container()
    with st.container(horizontal=True):
        a = shell.pick("Model", names, "a")
        b = shell.pick("Against", [name for name in names if name != a], "b")
    duel = shell.ask(HeadToHead(selection, a, b))
    with opening:
        shell.answer(duel.headline)
    results = duel.records[0].wins, duel.records[0].losses, duel.records[0].ties
    shell.figures(
        Figure(
            "Chance it is better",
            None if duel.chance_better is None else chance_text(duel.chance_better),
            "That its true rating is the higher one. This compares just these two, so it is "
            "less strict than the leaderboard's rank ranges, which hold for all pairs at once.",
        ),
        Figure("Rating difference", formatted(duel.gap, "+.0f"), "From all battles, with anyone."),
        Figure(
            "Chance to win a battle", formatted(duel.win_chance, ".0%"), "A tie counts as half."
        ),
        Figure(
            "Won, lost, tied", " / ".join(map(count_text, results)) if any(results) else "Never met"
        ),
    )
    if duel.gap is not None:
        shell.chart("gap", gap_interval, duel, view=f"{a} {b}")
    if len(duel.records) > 1:
        shell.table(duel.to_frame(), "head-to-head")
