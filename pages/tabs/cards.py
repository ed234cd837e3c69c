"""The Overview's cards: one for each finding, and one for each area."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from plots.cards import card_chart
from plots.theme import GREY
from rl_core.wording import counted, first_sentence
from rlboard import shell
from rlboard.kinds.project.overview import Card, Tracked, Watched
from rlboard.kinds.project.pictures import MOST_LINES, CardPicture
from rlboard.kinds.training.questions import ColoursSoFar

MOST_LISTED = 20
NOUNS = {"training": "run", "evals": "benchmark", "arena": "arena", "agent": "agent"}
_BADGES = {"critical": "red", "warning": "orange", "info": "gray"}


def _picture(name: str, asked: CardPicture) -> None:
    if asked.page == "training":
        colours = shell.ask(ColoursSoFar())
        asked = replace(asked, colours=tuple(colours.get(run, GREY) for run in asked.subjects))
    picture = shell.ask(asked)
    if picture and (picture.dots or picture.tracks):
        shell.chart(name, card_chart, picture, view=str(asked.subjects))


def finding_card(card: Card) -> None:
    lead, found = card.lead, card.lead.finding
    whose = counted(len(card.subjects), NOUNS[found.page]) if card.is_of_many else found.subject
    box = st.card(shell.label(whose), caption=shell.plain(f"{found.title}. {_when(lead)}"))
    with box.header_extras:
        if lead.resolved:
            st.badge("Resolved", color="green")
        else:
            st.badge(found.severity.title(), color=_BADGES[found.severity])  # type: ignore[arg-type]
    with box:
        about = found.query.get("tool") or found.query.get("version") or found.metric or ""
        subjects = card.subjects[:MOST_LINES] if found.page == "training" else card.subjects[:1]
        if not lead.resolved:  # The data no longer shows it.
            _picture(found.key, CardPicture(found.page, subjects, found.kind, about, found.at))
        if card.is_of_many:
            st.markdown(shell.plain(f"For example, in {found.subject}: {found.message}"))
            _more(f"All {len(card.subjects):,}", [lead, *card.rest])
            return
        st.markdown(shell.plain(found.message))
        _link_and_mute(lead, "See the evidence")
        if card.rest:
            titles = ", ".join(tracked.finding.title for tracked in card.rest)
            _more(f"Also in this run: {titles}", card.rest)


def _when(tracked: Tracked) -> str:
    times = {"Opened": tracked.opened, "Resolved": tracked.resolved}
    return " ".join(f"{word} {shell.moment(time)}." for word, time in times.items() if time)


def _link_and_mute(tracked: Tracked, label: str) -> None:
    found = tracked.finding
    with st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    ):
        shell.link(found.page, f"{shell.plain(label)} :material/arrow_forward:", **found.query)
        if tracked.status != "resolved":
            shell.mute_button(found.key, tracked.status == "muted")


def _more(title: str, listed: Sequence[Tracked]) -> None:
    with st.expander(shell.plain(title), type="compact"):
        finding_rows(listed, title)


def finding_rows(listed: Sequence[Tracked], key: str) -> None:
    pages = -(-len(listed) // MOST_LISTED)
    page = st.pagination(pages, key=f"{key} {listed[0].finding.key}") if pages > 1 else 1
    for tracked in listed[(page - 1) * MOST_LISTED :][:MOST_LISTED]:
        with st.container(gap=None):
            _link_and_mute(tracked, f"{tracked.finding.subject} · {tracked.finding.title}")
            st.markdown(shell.plain(tracked.finding.message))


def area_card(page: str, watched: Sequence[Watched], is_unready: bool) -> None:
    """Draw an area's card. It shows what is live, or else what comes first in its area."""
    live = [each.subject for each in watched if each.state == "live"]
    subjects = [*live, *(each.subject for each in watched if each.state != "live")]
    counts = [counted(len(subjects), NOUNS[page])]
    if live:
        counts.append(f"{len(live):,} live")
    with st.card(page.title(), caption=", ".join(counts)):
        if is_unready:
            shell.caption(f"{'More is' if subjects else 'This is'} still being worked out.")
        if not subjects:
            return
        shown = subjects[:MOST_LINES] if page == "training" else subjects[:1]
        _picture(page, CardPicture(page, tuple(subject.name for subject in shown)))
        first = subjects[0]
        said = first_sentence(first.headline)[0]
        st.markdown(shell.plain(said if first.name in said else f"{first.name}: {said}"))
        with st.container(horizontal=True, gap="small"):
            for subject in subjects[:MOST_LINES]:
                shell.link(page, f":primary[{shell.plain(subject.name)}]", **subject.query)
            if len(subjects) > MOST_LINES:
                shell.link(page, f"All {len(subjects):,} :material/arrow_forward:")
