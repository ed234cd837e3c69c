"""What a page says when it has nothing to show."""

from typing import NoReturn

import streamlit as st

from db.readers.dataset import Kind
from rlboard.runtime import current
from rlboard.shell.choices import choose
from rlboard.shell.navigation import link
from rlboard.shell.viewer import is_loading, viewer
from rlboard.workspace import DEMO_PROJECT

_HOW: dict[Kind | None, tuple[str, str]] = {
    None: (
        "Point rlboard at training logs, battle logs or an agent's database. "
        "It tells them apart by their content, and follows them as they grow.",
        "rlboard runs/ battles.csv agent.sqlite",
    ),
    "runs": (
        "This project has no training runs. Any CSV or JSON Lines log with a reward will do.",
        "rlboard outputs/reward_log.csv",
    ),
    "scores": (
        "Comparing needs several training runs, best with three or more seeds a side, or a table "
        "with `algorithm`, `task`, `seed` and `score`.",
        "rlboard runs/baseline runs/new_idea",
    ),
    "battles": (
        "This project has no battles. A table with `model_a`, `model_b` and `winner` will do, "
        "as will a genarena `pk_logs` folder.",
        "rlboard battles.csv",
    ),
    "agent": (
        "This project has no agent. Name its SQLite file, or set `DATABASE_URL` in `.env`. "
        "The database is only ever read.",
        "rlboard agent.sqlite",
    ),
}


class PageEnded(Exception):
    """Unlike `st.stop`, this leaves the rest of the app, and so the refresh, to be drawn."""


def end() -> NoReturn:
    raise PageEnded


def empty(kind: Kind | None) -> NoReturn:
    """Say how to get data of this kind, offer the demo, and end the page."""
    how, command = _HOW[kind]
    if is_loading():  # The frame says so.
        end()
    if viewer().is_remote:
        st.markdown("The server that you are reading has nothing for this page in this project.")
        end()
    st.markdown(how)
    st.code(command, language="bash")
    link("data", "Or add a path or upload a file on the Data page")
    offer_demo()
    end()


def offer_demo() -> None:
    if not viewer().can_edit:
        return
    st.button("Show the demo", type="primary", on_click=_open_demo)
    st.caption("The demo is a seeded simulation, in a project of its own.")


def _open_demo() -> None:
    current().start_demo()
    choose("project", DEMO_PROJECT)
