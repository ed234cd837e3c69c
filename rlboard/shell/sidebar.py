"""Each viewer's choice of source, project and refresh."""

import streamlit as st

from rlboard.access.guard import RIGHTS_HEADER
from rlboard.access.tokens import Rights
from rlboard.runtime import Runtime
from rlboard.shell.blocks import pick
from rlboard.shell.viewer import Viewer
from rlboard.sources.servers import server_at
from rlboard.workspace import DEMO_PROJECT

DIRECT, API = "Direct", "API"
#: How the keys of its widgets start. They hold from page to page.
SIDEBAR_KEYS = ("source", "project", "refresh", "url")
#: Seconds between looks for new data.
_REFRESH = {"Live": 0.5, "Every 5 s": 5.0, "Every 30 s": 30.0, "Every 5 min": 300.0, "Paused": None}


def sidebar(runtime: Runtime) -> float | None:
    """Sets the viewer, and returns the seconds between refreshes."""
    with st.sidebar:
        # Not in the URL: a link must not be able to make this server call another.
        mode = st.segmented_control(
            "Source",
            [DIRECT, API],
            default=DIRECT,
            required=True,
            key="source",
            width="stretch",
            help="Direct reads this server's data. API reads another rlboard, or an FCCS agent.",
        )
        place = st.container()
        refresh = pick("Refresh", list(_REFRESH), "refresh")
    with place:
        st.session_state["viewer"] = _remote(runtime) if mode == API else _direct(runtime)
    return _REFRESH[refresh]


def _direct(runtime: Runtime) -> Viewer:
    names = [project.name for project in runtime.workspace.projects()]
    project = pick("Project", names, "project", runtime.first_project)
    if project == DEMO_PROJECT:
        runtime.start_demo()
    writes = _may_write(runtime)
    return Viewer(
        project, runtime.workspace.live_source(project), can_edit=writes, can_upload=writes
    )


def _remote(runtime: Runtime) -> Viewer:
    url = st.text_input(
        "API_BASE_URL", runtime.access.servers[0], key="url", persist_state="session"
    )
    runtime.access.check_server(url.strip())
    server = server_at(url, runtime.settings)
    project = str(st.selectbox("Project", server.projects(), key=f"project at {url}"))
    return Viewer(project, server.source(project), can_upload=_may_write(runtime), is_remote=True)


def _may_write(runtime: Runtime) -> bool:
    rights = Rights(int(st.context.headers.get(RIGHTS_HEADER, 0)))
    return not runtime.access.tokens or Rights.WRITE in rights
