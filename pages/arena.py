"""Which model is best, how sure are we, and can the judge be trusted?"""

import streamlit as st

from pages.tabs import (
    battles,
    ratings,
)
from pages.tabs import battles as audit
from pages.tabs import battles as head_to_head
from pages.tabs import battles as next_battles
from pages.tabs import battles as win_rates
from pages.tabs.ratings import choose_options, describe_options
from rlboard import shell
from rlboard.kinds.arena.questions import ArenaNames, Selection
from rlboard.shell.editing import map_columns, open_mapped

TABS = {
    "Leaderboard": ratings.show_leaderboard,
    "Win rates": win_rates.show_win_rates,
    "Head to head": head_to_head.show_head_to_head,
    "By group": ratings.show_by_group,
    "History": ratings.show_history,
    "Battles": battles.show_battles,
    "Audit": audit.show_audit,
    "Next battles": next_battles.show_next_battles,
}

homes = shell.ask(ArenaNames())
names = list(homes)
if not names:
    map_columns()
    shell.empty("battles")

open_mapped(homes)
with st.container(horizontal=True, vertical_alignment="bottom"):
    arena = shell.pick("Arena", names, "arena", kind="battles")
    others = [name for name in names if name != arena]
    more = shell.pick_many(
        "Rank together with", others, "with", "battles", hidden=not others, placeholder="No other"
    )
    buttons = st.container(horizontal=True, width="content")

try:
    with buttons:
        selection = choose_options(Selection(tuple(sorted({arena, *more}))))
    tab = TABS[shell.tabs(list(TABS))]
    shell.caption(describe_options(selection.options))
    tab(selection)
except ValueError as error:  # The column picker below may be just what mends it.
    st.error(shell.plain(error))
map_columns()
