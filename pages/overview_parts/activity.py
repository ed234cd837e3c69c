"""What is being written now, and what was until lately."""

from collections.abc import Sequence

import streamlit as st

from rlboard import shell
from rlboard.questions.overview import Watched

MOST_LINKS = 6
STATES = {
    "live": (":green-badge[Live]", "rlboard has seen these grow in the last minutes."),
    "quiet": (":orange-badge[Gone quiet]", "These were growing, and have stopped."),
    "finished": (":blue-badge[Finished]", "These logged a clean end, or reached their last step."),
}


def show(subjects: Sequence[Watched]) -> None:
    if all(watched.state == "still" for watched in subjects):
        latest = max(watched.subject.modified for watched in subjects)
        last = f" The latest change was {shell.moment(latest)}." if latest else ""
        shell.caption(f"Nothing has grown lately while rlboard was watching.{last}")
    for state, (badge, meaning) in STATES.items():
        if these := [watched for watched in subjects if watched.state == state]:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.markdown(badge, help=meaning, width="content")
                _links(these[:MOST_LINKS])
                if rest := these[MOST_LINKS:]:
                    with st.popover(f"{len(rest):,} more", type="tertiary"):
                        _links(rest)


def _links(these: Sequence[Watched]) -> None:
    for watched in these:
        subject, label = watched.subject, shell.plain(watched.subject.name)
        if watched.state != "live" and watched.grew:
            label += f" :gray[{shell.plain(shell.moment(watched.grew))}]"
        shell.link(subject.page, label, **subject.query)
