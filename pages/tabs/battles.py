"""The Arena page's views of the battles behind the ratings, and of those to run next."""

import streamlit as st
from streamlit.column_config import NumberColumn
from streamlit.delta_generator import DeltaGenerator

from arena.views.browser import Battle, Result, Search
from pages.tabs.ratings import answer_with_audit
from plots.arena_views import MatrixCells
from rl_core.transcripts.transcript import Transcript, Turn
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.arena.auditing import PEOPLE_CHOSE
from rlboard.kinds.arena.exploring import ArenaPlan, BrowseBattles, HeadToHead, WinRates
from rlboard.kinds.arena.questions import ArenaLeaderboard, Selection
from rlboard.kinds.arena.section import plan_section
from rlboard.kinds.arena.views import duel_section, win_rate_section
from rlboard.shell.choices import choose
from rlboard.shell.viewer import viewer

CELLS: dict[str, MatrixCells] = {
    "Observed": "observed",
    "Predicted": "predicted",
    "Battle counts": "battles",
}


def show_win_rates(selection: Selection, side: DeltaGenerator) -> None:
    names = [m.name for m in shell.ask(ArenaLeaderboard(selection)).models if m.rank is not None]
    with side:
        shown = CELLS[shell.pick("Cells", list(CELLS), "cells", "Observed")]
        models = shell.pick_many("Models", names, "models", placeholder="The top 15")
    matrix = shell.ask(WinRates(selection, models))
    shell.show_section(win_rate_section(matrix, len(names), shown), str(matrix.models))


def show_head_to_head(selection: Selection, side: DeltaGenerator) -> None:
    board = shell.ask(ArenaLeaderboard(selection))
    names = [model.name for model in board.models]
    if len(names) < 2:
        shell.answer("Only one model is listed.")
        return
    with side:
        a = shell.pick("Model", names, "a")
        b = shell.pick("Against", [name for name in names if name != a], "b")
    duel = shell.ask(HeadToHead(selection, a, b))
    section = duel_section(duel)
    headline = section.headline
    if board.disagreement:
        headline += f" {board.disagreement} These figures pool all their votes."
    viewer().conditions += f" These are the results of {a} against {b}."
    answer_with_audit(headline, selection, board)
    shell.show_blocks(section.blocks, f"{a} {b}")
    met = duel.records[0].wins + duel.records[0].losses + duel.records[0].ties
    if met:
        st.button(
            f"Read their {counted(met, 'battle')}",
            type="tertiary",
            icon=":material/arrow_forward:",
            on_click=_open_battles,
            args=(a, b),
        )


def _open_battles(model: str, opponent: str) -> None:
    """Go to the battles of two models.

    Unlike a link, this keeps the filters and the arenas that are chosen.
    """
    for key, value in {"model": model, "opponent": opponent, "tab": "Battles"}.items():
        choose(key, value)


ANY = "Any"
RESULTS: dict[str, Result] = {ANY: "any", "Tied": "tied", "Won": "won", "Lost": "lost"}


def show_battles(selection: Selection, side: DeltaGenerator) -> None:
    names = [model.name for model in shell.ask(ArenaLeaderboard(selection)).models]
    with side:
        model = shell.pick_or(ANY, "Model", names, "model")
        opponent = shell.pick_or(ANY, "Against", names, "opponent")
        result = shell.pick(
            "Result", [ANY, "Tied"] if model is None else list(RESULTS), "result", ANY
        )
        words = st.text_input("Containing", **shell.in_url("words", ""))
        page = shell.pick_page()
    search = Search(model, opponent, RESULTS[result], words, page)
    found = shell.ask(BrowseBattles(selection, search))
    shell.answer(found.headline)
    for index, battle in enumerate(found.battles):
        show_battle(battle, expanded=index == 0)


def show_battle(battle: Battle, expanded: bool) -> None:
    a, b = shell.plain(battle.a), shell.plain(battle.b)
    titles = {battle.a: f"**{a}** beat {b}", battle.b: f"{a} lost to **{b}**"}
    about = f" :gray[{shell.plain(battle.prompt[:90])}]" if battle.prompt else ""
    details = dict(battle.details)
    if people := details.pop(PEOPLE_CHOSE, None):
        about = f", but people chose {shell.plain(people)}{about}"
    with st.expander(titles.get(battle.winner or "", f"{a} tied with {b}") + about, expanded):
        if battle.prompt:
            shell.transcript(Transcript(battle.asked))
        if battle.answer_a or battle.answer_b:
            answers = zip((a, b), battle.said, strict=True)
            for column, (name, answer) in zip(st.columns(2, border=True), answers, strict=True):
                with column:
                    st.markdown(f"**{name}**")
                    shell.transcript(Transcript(answer))
        if battle.reasons:
            reasons = tuple(Turn("judge's reasons", reason) for reason in battle.reasons)
            shell.transcript(Transcript(reasons))
        shell.caption(" · ".join(f"{key}: {cell[:200]}" for key, cell in details.items()))


def show_next_battles(selection: Selection, side: DeltaGenerator) -> None:
    budget = side.number_input(
        "Battles you can run",
        min_value=1,
        max_value=10**9,
        value=None,
        step=100,
        placeholder="A tenth of those so far",
        **shell.in_url("budget", None, int, (1, 10**9)),
    )
    section = plan_section(shell.ask(ArenaPlan(selection, budget)))
    columns = {"Gap": NumberColumn(format="%.0f", help="In rating points.")}
    shell.show_section(section, f"{selection} {budget}", columns=columns, first=["More battles"])
