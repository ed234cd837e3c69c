"""What was asked, what was answered, and why did the judge decide so?"""

import streamlit as st

from arena.views.browser import Battle, Result, Search
from rlboard import shell
from rlboard.questions.arena_views import BrowseBattles
from rlboard.questions.arenas import ArenaLeaderboard, Selection

ANY = "Any"
RESULTS: dict[str, Result] = {ANY: "any", "Tied": "tied", "Won": "won", "Lost": "lost"}


def show(selection: Selection) -> None:
    names = [model.name for model in shell.ask(ArenaLeaderboard(selection)).models]
    opening = st.container()
    with st.container(horizontal=True):
        model = shell.pick("Model", [ANY, *names], "model", ANY)
        opponent = shell.pick("Against", [ANY, *names], "opponent", ANY)
        result = shell.pick("Result", list(RESULTS)[: 2 if model == ANY else None], "result", ANY)
        words = st.text_input("Containing", **shell.in_url("words", ""))
        page = st.number_input("Page", 1, width=130, **shell.in_url("page", 1, within=(1, 10**9)))
    sides = (None if name == ANY else name for name in (model, opponent))
    search = Search(next(sides), next(sides), RESULTS[result], words, int(page))
    found = shell.ask(BrowseBattles(selection, search))
    with opening:
        shell.answer(found.headline)
    for index, battle in enumerate(found.battles):
        _show_battle(battle, expanded=index == 0)


def _show_battle(battle: Battle, expanded: bool) -> None:
    a, b = shell.plain(battle.a), shell.plain(battle.b)
    titles = {battle.a: f"**{a}** beat {b}", battle.b: f"{a} lost to **{b}**"}
    about = f" :gray[{shell.plain(battle.prompt[:90])}]" if battle.prompt else ""
    with st.expander(titles.get(battle.winner or "", f"{a} tied with {b}") + about, expanded):
        if battle.prompt:
            _passage("Prompt", battle.prompt)
        if battle.answer_a or battle.answer_b:
            answers = ((a, battle.answer_a), (b, battle.answer_b))
            for column, (name, answer) in zip(st.columns(2, border=True), answers, strict=True):
                with column:
                    _passage(name, answer)
        if battle.reasons:
            _passage("The judge's reasons", "\n\n".join(battle.reasons))
        shell.caption(" · ".join(f"{key}: {cell[:200]}" for key, cell in battle.details.items()))


def _passage(title: str, text: str) -> None:
    st.markdown(f"**{title}**")
    st.text(text)
