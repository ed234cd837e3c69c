"""What surrounds every page: navigation, the sidebar, the title and errors."""

import streamlit as st

from db.errors import StoreError
from rlboard.priority import drawing
from rlboard.questions.files import Failures
from rlboard.runtime import Runtime, current
from rlboard.shell.blocks import notes
from rlboard.shell.choices import AGENT_PAGES, Gone, read_url, write_url
from rlboard.shell.empty import PageEnded
from rlboard.shell.navigation import PAGES, page
from rlboard.shell.sidebar import sidebar
from rlboard.shell.status import show_status, status_while_waiting
from rlboard.shell.turns import end_turn, paced, start_turn, take_turn
from rlboard.shell.viewer import ask, is_loading, viewer
from rlboard.text import plain
from rlboard.underway import READING_FILES, underway
from rlboard.workspace import DEMO_PROJECT

_RETRY_SECONDS = 5.0

# An emoji would have Streamlit compile a pattern of them all, and a Material icon calls Google.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="M1 13l4-5 3 3 7-8" '
    'fill="none" stroke="#1f83c9" stroke-width="2.4" stroke-linejoin="round"/></svg>'
)
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 2.6rem 2.5rem 4rem; max-width: 1500px; }
@media (max-width: 1000px) { [data-testid="stMainBlockContainer"] { padding-inline: 1.2rem; } }
[data-testid="stMain"] [data-testid="stColumn"] { min-width: min(100%, 17.5rem); }
[data-testid="stMetricValue"] { font-size: 1.5rem; }
[data-testid="stStatusWidget"] { display: none; }
[data-stale="true"] { opacity: 1 !important; }
[data-testid="stPageLink-NavLink"] { padding-left: 0; }
.rlboard-sign-out {
  font: inherit; color: inherit; background: none; cursor: pointer; width: 100%; padding: 0.4rem;
  border: 1px solid #8a8f9866; border-radius: 0.5rem;
}
.rlboard-answer { font-size: 1.2rem; line-height: 1.45; margin: 0; overflow-wrap: anywhere; }
div:has(> .st-key-status) {
  position: fixed; inset: auto 1.2rem 1.2rem auto; width: auto; max-width: 80vw; z-index: 99;
}
.rlboard-status {
  margin: 0; padding: 0.5rem 0.8rem; border-radius: 0.5rem; overflow-wrap: anywhere;
  font-size: 0.9rem; font-variant-numeric: tabular-nums; color: white; background: #31363f;
}
</style>"""


@drawing()
def main() -> None:
    start_turn()
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=230)
    st.html(_STYLE)
    chosen = st.navigation([page(name) for name in PAGES])
    st.set_page_config(page_title=f"{chosen.title} · rlboard")
    st.title(chosen.title, anchor=False)
    runtime, corner = current(), st.container(key="status")
    waiting = corner.empty()
    st.session_state.pop("viewer", None)
    read_url(chosen.title)
    warnings, whole_page = st.container(), False  # Always there, so a warning moves no chart.
    interval: float | None = _RETRY_SECONDS
    try:
        with warnings:
            interval = sidebar(runtime)
        with status_while_waiting(waiting, _own_project()):
            with warnings:
                _warnings(runtime, chosen.title)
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
    for note in write_url(whole_page):
        warnings.warning(plain(note))
    st.session_state["was loading"] = is_loading()
    st.session_state["drawn"] = _state(runtime, is_loading())
    with corner:
        st.fragment(_refresh, run_every=paced(interval))(runtime, [True], interval)
    end_turn()


def _warnings(runtime: Runtime, page_title: str) -> None:
    if viewer().project == DEMO_PROJECT:
        st.badge("Simulated data: nothing here is real", icon=":material/science:", color="violet")
    if page_title in AGENT_PAGES and not runtime.settings.rl_enabled:
        st.warning(
            "Learning is switched off, so calls are logged but Q-values do not change. "
            "Set `RL_ENABLED=true` in `.env` or the environment, and restart the agent and rlboard."
        )
    if runtime.workspace.trouble:
        st.error(plain(runtime.workspace.trouble))
    if page_title == "Overview" and runtime.watcher.trouble:
        st.warning(plain(runtime.watcher.trouble))
    if is_loading():
        st.info("The project's files are still being read. They appear here one by one.")
    failures = ask(Failures())
    if len(failures) > 2:
        notes(f"⚠ {len(failures):,} files could not be read", failures)
    else:
        for failure in failures:
            st.warning(plain(failure))


def _state(runtime: Runtime, loading: bool) -> tuple[object, ...]:
    """What the frame shows that no question covers."""
    return runtime.workspace.trouble, runtime.watcher.trouble, loading


def _own_project() -> str:
    """Another server's project may have the name of one here, whose work is not the viewer's."""
    return "" if viewer().is_remote else viewer().project


def _status() -> list[str]:
    """Work that this page is not waiting for goes unmentioned."""
    if (age := viewer().age()) is not None:
        return [f"Updating. These figures are {age:.0f} s old.", *underway(_own_project())]
    return underway(_own_project(), only=READING_FILES)


def _refresh(runtime: Runtime, just_drawn: list[bool], interval: float | None) -> None:
    if "viewer" in st.session_state and interval and (lines := _status()):
        show_status(st.empty(), lines)
    if just_drawn:
        just_drawn.clear()
    elif (
        "viewer" not in st.session_state
        or st.session_state["drawn"] != _state(runtime, is_loading(now=True))
        or viewer().is_behind()
    ) and take_turn(interval):
        st.rerun()
