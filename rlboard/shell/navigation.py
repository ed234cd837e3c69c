"""The pages, and links between them."""

from typing import Any

import streamlit as st

from rlboard.layout import ROOT
from rlboard.shell.choices import SIDEBAR_KEYS, selected

#: The script in `pages/`, which is also the URL, with its title and icon.
PAGES = {
    "overview": ("Overview", "dashboard"),
    "training": ("Training", "show_chart"),
    "compare": ("Compare", "compare_arrows"),
    "arena": ("Arena", "leaderboard"),
    "agent": ("Agent", "build"),
    "policy": ("Policy", "route"),
    "data": ("Data", "folder_open"),
}


def page(name: str) -> Any:
    title, icon = PAGES[name]
    script = ROOT / "pages" / f"{name}.py"
    first = name == next(iter(PAGES))
    return st.Page(script, title=title, icon=f":material/{icon}:", url_path=name, default=first)


def link(name: str, label: str, **selection: str) -> None:
    """A link to a page of the same project. `label` is Markdown."""
    st.page_link(page(name), label=label, query_params=selected(*SIDEBAR_KEYS) | selection)
