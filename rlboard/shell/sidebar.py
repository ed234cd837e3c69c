"""Each viewer's choice of source, project and refresh."""

from functools import partial

import streamlit as st

from db.errors import InputError
from rlboard.access.guard import RIGHTS_HEADER
from rlboard.access.login import SIGN_OUT_FORM
from rlboard.access.tokens import Rights
from rlboard.runtime import Runtime
from rlboard.shell.choices import choose, chosen, in_url, pick, tabs
from rlboard.shell.empty import end
from rlboard.shell.viewer import Viewer
from rlboard.sources.remote import checked_url
from rlboard.sources.servers import server_at
from rlboard.text import plain
from rlboard.workspace import DEMO_PROJECT

DIRECT, API = "Direct", "API"
#: Seconds between looks for new data.
_REFRESH = {"Live": 0.5, "Every 5 s": 5.0, "Every 30 s": 30.0, "Every 5 min": 300.0, "Paused": None}
#: The addresses that viewers typed or agreed to. A link alone must not make this server call one.
_agreed: set[str] = set()


def sidebar(runtime: Runtime) -> float | None:
    """Sets the viewer, and returns the seconds between refreshes."""
    top, place, bottom = (st.sidebar.container() for _ in range(3))
    if runtime.access.tokens:
        st.sidebar.html(SIGN_OUT_FORM)
    with top:
        mode = tabs(
            [DIRECT, API],
            "source",
            "Source",
            label_visibility="visible",
            width="stretch",
            help="Direct reads this server's data. API reads another rlboard, or an FCCS agent.",
        )
    with bottom:
        refresh = pick("Refresh", list(_REFRESH), "refresh", "Live")
    if mode == API:
        with place:
            url = _address(runtime)
        _announce(runtime, url)
    with place:
        st.session_state["viewer"] = _remote(runtime, url) if mode == API else _direct(runtime)
    return _REFRESH[refresh]


def _direct(runtime: Runtime) -> Viewer:
    workspace, writes = runtime.workspace, _may_write(runtime)
    if chosen("project") == DEMO_PROJECT and writes:
        runtime.start_demo()
    names = [project.name for project in workspace.projects()]
    names.sort(key=lambda name: name != runtime.first_project)
    project = pick("Project", names, "project")
    source, reading = workspace.live_source(project), partial(workspace.is_loading, project)
    if st.session_state.get("was loading") and not reading():
        source.forget()  # What it has ready was worked out from some of the files.
    return Viewer(project, source, can_edit=writes, can_upload=writes, still_reading=reading)


def _address(runtime: Runtime) -> str:
    def typed() -> None:
        url = st.session_state["url"].strip() or runtime.access.servers[0]
        try:
            _agreed.add(url := checked_url(url))
        except InputError as error:  # It may hold a password, so it stays out of the URL.
            st.session_state["refused address"] = str(error)
        else:
            choose("url", url)

    widget = in_url("url", runtime.access.servers[0], write=True)
    widget["on_change"] = typed
    url = st.text_input("API_BASE_URL", **widget)
    if refusal := st.session_state.pop("refused address", None):
        st.error(plain(refusal))
    return checked_url(url)


def _announce(runtime: Runtime, url: str) -> None:
    runtime.access.check_server(url)
    if url not in (*runtime.access.servers, *_agreed):
        st.warning(plain(f"This link shows data from {url}, which this server has not read yet."))
        st.button("Read that server", on_click=_agreed.add, args=(url,))
        end()
    st.caption(f":blue-badge[:material/cloud: API] This page shows data from {plain(url)}")


def _remote(runtime: Runtime, url: str) -> Viewer:
    server = server_at(url, runtime.settings)
    project = pick("Project", server.projects(), "project")
    return Viewer(
        project,
        server.source(project),
        can_upload=_may_write(runtime),
        is_remote=True,
        still_reading=partial(server.is_loading, project),
    )


def _may_write(runtime: Runtime) -> bool:
    rights = Rights(int(st.context.headers.get(RIGHTS_HEADER, 0)))
    return not runtime.access.tokens or Rights.WRITE in rights
