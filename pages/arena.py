"""Which model is best, how sure are we, and can the judge be trusted?"""

import streamlit as st

from arena.ranking.selection import describe_conditions
from pages.tabs import arena_options, battles, judges, ratings, voting
from rl_core.wording import listed
from rlboard import shell
from rlboard.kinds.arena.polls import ArenasToStart
from rlboard.kinds.arena.questions import ArenaNames, LargestArena, Selection
from rlboard.kinds.project.inventory import Readings
from rlboard.shell.choices import choose
from rlboard.shell.editing import offer_replacing
from rlboard.shell.reading_form import offer_form, open_corrected
from rlboard.shell.viewer import viewer

#: By the name that a link gives it.
VIEWS = {
    "Leaderboard": ratings.show_leaderboard,
    "By group": ratings.show_by_group,
    "Head to head": battles.show_head_to_head,
    "Win rates": battles.show_win_rates,
    "History": ratings.show_history,
    "Battles": battles.show_battles,
    "Next battles": battles.show_next_battles,
    "Audit": judges.show_audit,
    "Judges": judges.show_judges,
    "Vote": lambda *_: voting.show_voting(arena),
}
#: The views of each tab, and what it calls them.
TABS = {
    "Leaderboard": {"Leaderboard": "Overall", "By group": "By group"},
    "Head to head": {"Head to head": "Two models", "Win rates": "All pairs"},
    "History": {"History": "History"},
    "Battles": {"Battles": "So far", "Next battles": "To run next"},
    "Trust": {"Audit": "Audit", "Judges": "Judges against people"},
    "Vote": {"Vote": "Vote"},
}


def pick_view() -> str:
    """Draw the tabs, and return the chosen view.

    The URL holds only the view, from which its tab follows.
    """
    view = shell.pick("View", list(VIEWS), "tab", "Leaderboard", hidden=True)
    tab = next(name for name, views in TABS.items() if view in views)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.segmented_control(
            "Tab",
            list(TABS),
            required=True,
            label_visibility="collapsed",
            **shell.in_url("arena tab", tab, take=lambda new: choose("tab", next(iter(TABS[new])))),
        )
        if len(TABS[tab]) > 1:
            st.pills(
                "View",
                list(TABS[tab]),
                required=True,
                format_func=TABS[tab].__getitem__,
                label_visibility="collapsed",
                **shell.in_url(f"view of {tab}", view, take=lambda new: choose("tab", new)),
            )
    if (shell.chosen("tab") or "Leaderboard") != view:  # A click that was noticed only just now.
        st.rerun()
    return view


homes = shell.ask(ArenaNames())
unstarted = shell.ask(ArenasToStart())
# Looking among the benchmarks reads every evaluation, so it is done only at need.
listed_so_far = {*homes, *unstarted}
if not listed_so_far or shell.chosen("arena") not in (None, "", *listed_so_far):
    unstarted = shell.ask(ArenasToStart(with_benchmarks=True))
names = [*homes, *unstarted]
if not names:
    offer_form("battles", is_needed=True)
    shell.empty("battles")

open_corrected("arena", homes)
offer_replacing()
with shell.sidebar():
    largest = None if shell.chosen("arena") else shell.ask(LargestArena())
    arena: str = shell.pick("Arena", names, "arena", kind="battles", opening=largest)
if arena in unstarted:
    voting.show_voting(arena)
    shell.end()
with shell.sidebar():
    others = [name for name in homes if name != arena]
    more = shell.pick_many(
        "Rank together with",
        others,
        "with",
        "battles",
        hidden=not others,
        placeholder="No other arena",
        help="Pool the battles of other arenas with this one's, in one leaderboard.",
    )
    side = st.container()  # For the view's own choices, above the filters that all views share.

selection = None
try:
    with shell.sidebar():
        selection = arena_options.choose_options(Selection(tuple(sorted({arena, *more}))))
    view = pick_view()
    conditions = " ".join(describe_conditions(selection.options))
    viewer().conditions = f"From {listed(selection.arenas, 20)}. {conditions}".strip()
    shell.state_readings(shell.ask(Readings("battles", selection.arenas)))
    if view != "Leaderboard":  # Which says so itself, as its exports do.
        shell.caption(conditions)
    VIEWS[view](selection, side)
except ValueError as error:  # The form below may be just what mends it.
    st.error(shell.plain(error))
offer_form("battles", [homes[arena]], is_needed=selection is None)
