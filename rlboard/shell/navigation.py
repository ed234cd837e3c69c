"""The pages, and links between them."""

from typing import Any

import streamlit as st

from rlboard.kinds.base import every_kind
from rlboard.layout import ROOT
from rlboard.shell.choices import SIDEBAR_KEYS, selected

#: The script in `pages/`, which is also the URL, with its icon.
PAGES = dict(
    [
        ("overview", "dashboard"),
        *(p for kind in every_kind() for p in kind.pages),
        ("data", "folder_open"),
    ]
)


def page(name: str) -> Any:
    title, icon = name.title(), PAGES[name]
    script = ROOT / "pages" / f"{name}.py"
    first = name == next(iter(PAGES))
    return st.Page(script, title=title, icon=f":material/{icon}:", url_path=name, default=first)


def link(name: str, label: str, **selection: str) -> None:
    """A link to a page of the same project. `label` is Markdown."""
    st.page_link(page(name), label=label, query_params=selected(*SIDEBAR_KEYS) | selection)
