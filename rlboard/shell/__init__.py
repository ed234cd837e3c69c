"""What pages are written with: `from rlboard import shell`."""

from rlboard.render.text import plain
from rlboard.shell.blocks import (
    Figure,
    answer,
    caption,
    empty,
    end,
    figures,
    findings,
    in_rows,
    link,
    moment,
    mute_button,
    notes,
    offer_demo,
    report_button,
    section,
    show_blocks,
    table,
)
from rlboard.shell.choices import chosen, in_url, pick, pick_many, selected, tabs
from rlboard.shell.components import chart, offer, zoom
from rlboard.shell.viewer import ask, is_loading, later, may_upload

__all__ = [
    "Figure",
    "answer",
    "ask",
    "caption",
    "chart",
    "chosen",
    "empty",
    "end",
    "figures",
    "findings",
    "in_rows",
    "in_url",
    "is_loading",
    "later",
    "link",
    "may_upload",
    "moment",
    "mute_button",
    "notes",
    "offer",
    "offer_demo",
    "pick",
    "pick_many",
    "plain",
    "report_button",
    "section",
    "selected",
    "show_blocks",
    "table",
    "tabs",
    "zoom",
]
