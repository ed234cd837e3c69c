"""Every finding of the three areas, worst first."""

from collections.abc import Sequence

import streamlit as st

from rlboard import shell
from rlboard.questions.overview import Overview, Status, Tracked

ON_A_PAGE = 8
ICONS = {
    "critical": ":red[:material/error:]",
    "warning": ":orange[:material/warning:]",
    "info": ":gray[:material/info:]",
}
NONE: dict[Status, str] = {
    "open": "No finding is open.",
    "muted": "A muted finding is kept here, and is not announced.",
    "resolved": "No finding has resolved in the last seven days.",
}


def show(overview: Overview) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        status: Status = shell.tabs([s.title() for s in NONE], "findings").lower()  # type: ignore[assignment]
        shell.caption(", ".join(f"{len(overview.having(each)):,} {each}" for each in NONE))
    listed = overview.having(status)
    if not listed:
        shell.caption("The files are still being read." if shell.is_loading() else NONE[status])
        return
    rows = st.container(border=True, gap="xsmall")
    for tracked in _page_of(listed, status):
        with rows:
            _row(tracked)


def _page_of(listed: Sequence[Tracked], status: str) -> Sequence[Tracked]:
    pages = -(-len(listed) // ON_A_PAGE)
    page = st.pagination(pages, key=f"page of {status}") if pages > 1 else 1
    return listed[(page - 1) * ON_A_PAGE :][:ON_A_PAGE]


def _row(tracked: Tracked) -> None:
    found = tracked.finding
    icon = ":green[:material/check_circle:]" if tracked.resolved else ICONS[found.severity]
    times = {"Opened": tracked.opened, "Resolved": tracked.resolved}
    when = " ".join(f"{word} {shell.moment(time)}." for word, time in times.items() if time)
    label = f"{icon} **{shell.plain(found.subject)}** · {shell.plain(found.title)}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            shell.link(found.page, f"{label} :gray[:material/arrow_forward:]", **found.query)
            since = f" :gray[{shell.plain(when)}]" if when else ""
            st.markdown(shell.plain(found.message) + since)
        if tracked.status != "resolved":
            shell.mute_button(found.key, tracked.status == "muted")
