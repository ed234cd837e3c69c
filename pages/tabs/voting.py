"""The Arena page's view of voting: how far it has come, links for colleagues, and the sheet."""

from urllib.parse import urlencode, urljoin

import pandas as pd
import streamlit as st

from db.ingest.voting import links_of, make_link, withdraw_link
from rlboard import shell
from rlboard.kinds.arena.booth import Booth
from rlboard.kinds.arena.polls import HowVotingStands, SheetToVoteOn, find_poll
from rlboard.render.text import inert_csv
from rlboard.shell.editing import add_votes, can_edit, edit
from rlboard.shell.host import current
from rlboard.shell.viewer import viewer

HOW = (
    "A rater sees a prompt and two answers, without the models' names. Pairs are chosen to settle "
    "the leader soonest, and you may look here as often as you like."
)


def show_voting(arena: str) -> None:
    progress = shell.ask(HowVotingStands(arena))
    shell.answer(progress.headline)
    if not progress.is_open:
        return
    if viewer().can_edit:
        query = urlencode({"project": viewer().project, "arena": arena})
        st.link_button("Vote", f"vote?{query}", type="primary", icon=":material/how_to_vote:")
    else:
        shell.caption("To vote, use a voting link, or sign in to the data's server in full.")
    shell.caption(HOW)
    if progress.raters:
        st.markdown(shell.plain(progress.agreement))
        shell.table(pd.DataFrame(list(progress.raters), columns=["Rater", "Votes"]))
    if can_edit():
        _links(arena)
    shell.subheading("Vote in a spreadsheet")
    shell.caption("Raters write left, right or tie under winner, and their name under rater.")
    sheet = shell.later(SheetToVoteOn(arena))
    shell.offer(
        "Blind sheet (CSV)", lambda: inert_csv(sheet().to_frame()), "blind-sheet.csv", "text/csv"
    )
    if can_edit():
        add_votes([arena], is_own_log=progress.is_of_battles)


def _links(arena: str) -> None:
    shell.subheading("Ask colleagues to vote")
    workspace, project = current().workspace, viewer().project
    if not current().is_shared:
        shell.caption("Only this machine can use a link until RLBOARD_TOKEN is set.")
    made = st.session_state.setdefault("voting links", {})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = st.text_input("Who the link is for", max_chars=60, placeholder="Anyone")
        if st.button("Make a link"):
            booth = Booth(workspace, project, arena)
            made[project, arena] = make_link(booth.store, booth.box, label.strip() or "Anyone")
    if token := made.get((project, arena)):
        st.code(urljoin(st.context.url or "", f"vote#{token}"), language=None, wrap_lines=True)
        shell.caption("Copy it now, as it is not stored. It allows voting here, and nothing else.")
    data = workspace.snapshot(project)
    path = find_poll(data, arena).box
    for box in (file for file in data.files() if file.path == path):
        for link in links_of(box):
            with shell.row():
                st.markdown(shell.plain(f"{link.label}, made {shell.moment(link.made)}"))
                if st.button("Withdraw", f"withdraw {link.hash[:12]}"):
                    made.pop((project, arena), None)
                    edit(withdraw_link, box, link)
