"""What surrounds every page: navigation, the sidebar, the title and errors."""

import html
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import streamlit as st
from cachetools import TTLCache, cached
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import add_script_run_ctx

from db.errors import InputError, StoreError
from db.remote.mirror import Copies
from rl_core.wording import capped
from rlboard.engine.workers import READING_FILES, drawing, underway
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.project.inventory import CopiesAt, EmptyPages, Failures
from rlboard.render.text import plain
from rlboard.render.transcript import TRANSCRIPT_STYLE
from rlboard.shell.blocks import PAGES, PageEnded, end, notes, page
from rlboard.shell.choices import (
    AGENT_PAGES,
    LAST_PROJECTS,
    Gone,
    choose,
    chosen,
    in_url,
    pick,
    read_url,
    tabs,
    write_url,
)
from rlboard.shell.heading import HEADING_STYLE, Heading, actions, begin_heading
from rlboard.shell.host import Host, current
from rlboard.shell.viewer import (
    Viewer,
    ask,
    end_turn,
    is_loading,
    paced,
    start_turn,
    take_turn,
    viewer,
)

# A corner of the page says how far long work is. It floats, so that it moves no chart.

_TICK_SECONDS = 0.5


def show_status(place: DeltaGenerator, lines: Sequence[str]) -> None:
    text = "<br>".join(map(html.escape, lines))
    place.html(f'<p class="rlboard-status" role="status">{text}</p>')


@contextmanager
def status_while_waiting(place: DeltaGenerator, project: str) -> Iterator[None]:
    """The page's own thread is busy, or waits for another's answer, so a second one tells."""
    drawn, telling = threading.Event(), threading.Lock()
    told = False

    def tell() -> None:
        nonlocal told
        while not drawn.wait(_TICK_SECONDS):
            with telling:
                lines = underway(project)
                if lines and not drawn.is_set():
                    show_status(place, lines)
                    told = True

    add_script_run_ctx(threading.Thread(target=tell, daemon=True)).start()
    try:
        yield
    finally:
        with telling:
            drawn.set()
        if told:
            place.empty()


DIRECT, API = "Direct", "API"
#: Seconds between looks for new data.
_REFRESH = {"Live": 0.5, "Every 5 s": 5.0, "Every 30 s": 30.0, "Every 5 min": 300.0, "Paused": None}
#: The addresses that viewers typed or agreed to. A link alone must not make this server call one.
_agreed: set[str] = set()


def sidebar(host: Host, heading: Heading) -> float | None:
    """Sets the viewer, and returns the seconds between refreshes."""
    place = st.sidebar.container(gap="xsmall")
    heading.sidebar, bottom = st.sidebar.container(), st.sidebar.container()
    if host.sign_out_form:
        st.sidebar.html(host.sign_out_form)
    with place:
        mode = tabs([DIRECT, API], "source", "Source", width="stretch")
    with bottom:
        refresh = pick("Refresh", list(_REFRESH), "refresh", "Live")
    if mode == API:
        with heading.sidebar:
            url = _address(host)
        _announce(host, url)
    with place:
        st.session_state["viewer"] = _remote(host, url) if mode == API else _direct(host)
    return _REFRESH[refresh]


def _direct(host: Host) -> Viewer:
    workspace, writes = host.workspace, host.may_write(st.context.headers)
    if chosen("project") == DEMO_PROJECT and writes:
        host.start_demo()
    labels = workspace.labels()
    project = _pick_project(sorted(labels, key=lambda name: name != host.first_project), labels)
    source, reading = workspace.source(project), partial(workspace.is_loading, project)
    if st.session_state.get("was loading") and not reading():
        source.forget()  # What it has ready was worked out from some of the files.
    return Viewer(project, source, can_edit=writes, can_upload=writes, still_reading=reading)


def _pick_project(names: Sequence[str], labels: Mapping[str, str]) -> str:
    """Going from Direct to API and back returns to the project that was left."""
    left, source = st.session_state.setdefault(LAST_PROJECTS, {}), chosen("source") or DIRECT
    if not chosen("project") and left.get(source) in names[1:]:
        choose("project", left[source])
    left[source] = pick(
        "Project",
        names,
        "project",
        format_func=lambda name: labels.get(name, name),
        label_visibility="collapsed",
    )
    return str(left[source])


def _address(host: Host) -> str:
    def typed(text: str) -> None:
        url = text.strip() or host.listed_servers[0]
        try:
            url = host.checked_address(url)
            _agreed.add(url)
        except InputError as error:  # It may hold a password, so it stays out of the URL.
            st.session_state["refused address"] = str(error)
        else:
            choose("url", url)

    widget = in_url("url", host.listed_servers[0], write=True, take=typed)
    meaning = "The address of another rlboard server, or of an FCCS agent, whose data to show."
    url = st.text_input("API_BASE_URL", help=meaning, **widget)
    if refusal := st.session_state.pop("refused address", None):
        st.error(plain(refusal))
    return host.checked_address(url)


def _announce(host: Host, url: str) -> None:
    if url not in (*host.listed_servers, *_agreed):
        st.warning(plain(f"This link shows data from {url}, which this server has not read yet."))
        st.button("Read that server", on_click=_agreed.add, args=(url,))
        end()
    st.caption(f":blue-badge[:material/cloud: API] This page shows data from {plain(url)}")


def _remote(host: Host, url: str) -> Viewer:
    server = host.server_at(url)
    labels = server.labels()
    project = _pick_project(list(labels), labels)
    return Viewer(
        project,
        server.source(project),
        can_upload=host.may_write(st.context.headers),
        is_remote=True,
        still_reading=partial(server.is_loading, project),
    )


_RETRY_SECONDS, _PROJECTS_SECONDS = 5.0, 3.0

# An emoji would have Streamlit compile a pattern of them all, and a Material icon calls Google.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="M1 13l4-5 3 3 7-8" '
    'fill="none" stroke="#1f83c9" stroke-width="2.4" stroke-linejoin="round"/></svg>'
)
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.9rem 1.6rem 4rem; max-width: 1800px; }
@media (max-width: 1000px) { [data-testid="stMainBlockContainer"] { padding-inline: 1.2rem; } }
[data-testid="stMain"] [data-testid="stColumn"] { min-width: min(100%, 17.5rem); }
[data-testid="stMainBlockContainer"] > [data-testid="stVerticalBlock"] { gap: 0.6rem; }
[data-testid="stMain"] :has(> [data-testid="stVerticalBlock"]:empty) { display: none; }
:has(> .st-key-title) { flex: 1 1 20rem; }
[data-testid="stSidebarHeader"] { height: 2rem; margin: 0; }
[data-testid="stMetricValue"] { font-size: 1.5rem; }
[data-testid="stStatusWidget"] { display: none; }
[data-stale="true"] { opacity: 1 !important; }
[data-testid="stPageLink-NavLink"] { padding-left: 0; }
[data-testid="stPageLink-NavLink"] :is(div, p) { white-space: normal; overflow-wrap: anywhere; }
[class*="st-key-link-"] button { min-height: 0; text-align: left; }
:is([data-testid$="NavLink"], [data-testid="stElementToolbar"] button, .modebar-btn):focus-visible,
[data-testid="stCheckbox"]:has(:focus-visible) {
  outline: 2px solid #1f83c9 !important; outline-offset: -1px; border-radius: 0.3rem;
}
[data-testid="stElementToolbar"]:focus-within { opacity: 1; top: -2.65rem; }
.rlboard-sign-out {
  font: inherit; color: inherit; background: none; cursor: pointer; width: 100%; padding: 0.4rem;
  border: 1px solid #8a8f9866; border-radius: 0.5rem;
}
div:has(> .st-key-status) {
  position: fixed; inset: auto 1.2rem 1.2rem auto; width: auto; max-width: 80vw; z-index: 99;
}
.rlboard-status {
  margin: 0; padding: 0.5rem 0.8rem; border-radius: 0.5rem; overflow-wrap: anywhere;
  font-size: 0.9rem; font-variant-numeric: tabular-nums; color: white; background: #31363f;
}
</style>"""

_DIMMED = """<style>
LINKS:not(:hover, :focus-visible, [aria-current="page"]) { opacity: 0.6; }
LINKS::after { content: "empty"; margin-left: 0.2rem; font-size: 0.7rem; }
</style>"""


@drawing()
def main() -> None:
    start_turn()
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=320)
    st.html(f"{_STYLE}<style>{HEADING_STYLE}{TRANSCRIPT_STYLE}</style>")
    chosen = st.navigation([page(name) for name in PAGES], position="top")
    st.set_page_config(page_title=f"{chosen.title} · rlboard")
    host, corner = current(), st.container(key="status")
    waiting = corner.empty()
    st.session_state.pop("viewer", None)
    read_url(chosen.title)
    heading = begin_heading(chosen.title)
    warnings, whole_page = st.container(), False  # Always there, so a warning moves no chart.
    interval: float | None = _RETRY_SECONDS
    try:
        with warnings:
            interval = sidebar(host, heading)
        with status_while_waiting(waiting, _own_project()):
            with warnings:
                _warnings(host, chosen.title)
            chosen.run()
        whole_page = True
    except Gone as gone:
        gone.show()
    except PageEnded:
        pass
    except ValueError as error:
        st.error(plain(error))
    except StoreError as error:
        st.error(plain(error))
        interval = interval and max(interval, _RETRY_SECONDS)
    heading.draw()
    _dim_empty_pages()
    for note in write_url(whole_page):
        warnings.warning(plain(note))
    st.session_state["was loading"] = is_loading()
    st.session_state["drawn"] = _state(host, is_loading())
    with corner:
        st.fragment(_refresh, run_every=paced(interval))(host, [True], interval)
    end_turn()


def _warnings(host: Host, page_title: str) -> None:
    if viewer().project == DEMO_PROJECT:
        actions().badge("Simulated data", icon=":material/science:", color="violet")
    if page_title in AGENT_PAGES and not host.settings.rl_enabled:
        st.warning(
            "Learning is switched off, so calls are logged but Q-values do not change. "
            "Set `RL_ENABLED=true` in `.env` or the environment, and restart the agent and rlboard."
        )
    if host.workspace.trouble:
        st.error(plain(host.workspace.trouble))
    for trouble in _copies(host).troubles:
        st.warning(plain(f"{trouble} It is tried again, and nothing is lost meanwhile."))
    if page_title == "Overview" and host.alert_trouble:
        st.warning(plain(host.alert_trouble))
    if is_loading():
        st.info("The project's files are still being read. They appear here one by one.")
    failures = ask(Failures())
    if len(failures) > 2:
        notes(f"⚠ {len(failures):,} files could not be read", failures)
    else:
        for failure in failures:
            st.warning(plain(failure))


def _dim_empty_pages() -> None:
    """They keep their place in the navigation, so that nothing moves when data arrives."""
    if "viewer" not in st.session_state or is_loading():
        return
    with suppress(ValueError, StoreError):  # The page says what is wrong.
        # Asked of the source itself, so that a source that grows redraws no other kind's page.
        source = viewer().source
        source.version(EmptyPages())  # This has its answer kept ready.
        empty = source.ask(EmptyPages())
        if links := ", ".join(f'[href$="/{name}"]' for name in PAGES if name in empty):
            st.html(_DIMMED.replace("LINKS", f'[data-testid="stTopNavLink"]:is({links})'))


def _state(host: Host, loading: bool) -> tuple[object, ...]:
    """What the frame shows that no question covers."""
    troubles = (host.workspace.trouble, host.alert_trouble, *_copies(host).troubles)
    return *troubles, loading, _project_names(host)


def _copies(host: Host) -> Copies:
    with suppress(ValueError, StoreError):  # The page says what is wrong.
        if "viewer" in st.session_state and viewer().is_remote:
            return _copies_elsewhere()
        if "viewer" in st.session_state:
            return host.workspace.copies(viewer().project)
    return Copies()


def _copies_elsewhere() -> Copies:
    """Another server is asked only now and then."""
    moment = int(time.time() // _RETRY_SECONDS)
    asked, copies = st.session_state.get("copies", (None, Copies()))
    if asked != (chosen("url"), viewer().project, moment):
        copies = Copies()
        with suppress(ValueError, StoreError):
            copies = viewer().source.ask(CopiesAt(moment))
        st.session_state["copies"] = ((chosen("url"), viewer().project, moment), copies)
    return copies  # type: ignore[no-any-return]


@cached(TTLCache(maxsize=4, ttl=_PROJECTS_SECONDS), key=id, lock=threading.Lock())
def _project_names(host: Host) -> tuple[str, ...]:
    """One look at the store serves every viewer."""
    with suppress(StoreError):  # The page says what is wrong.
        return tuple(project.name for project in host.workspace.projects())
    return ()


def _own_project() -> str:
    """Another server's project may have the name of one here, whose work is not the viewer's."""
    return "" if viewer().is_remote else viewer().project


def _status() -> list[str]:
    """Work that this page is not waiting for goes unmentioned."""
    age = viewer().age()
    if age is not None:
        return [f"Updating. These figures are {age:.0f} s old.", *underway(_own_project())]
    return underway(_own_project(), only=READING_FILES)


@drawing()
def _refresh(host: Host, just_drawn: list[bool], interval: float | None) -> None:
    lines = _status() if "viewer" in st.session_state and interval else []
    if interval:
        lines += capped(_copies(host).ages, 3)
    if lines:
        show_status(st.empty(), lines)
    if just_drawn:
        just_drawn.clear()
    elif (
        "viewer" not in st.session_state
        or st.session_state["drawn"] != _state(host, is_loading(now=True))
        or viewer().is_behind()
    ) and take_turn(interval):
        st.rerun()
