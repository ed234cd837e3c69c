"""What pages are written with: `from rlboard import shell`."""

from rlboard.shell.blocks import (
    Figure,
    answer,
    caption,
    figures,
    findings,
    in_rows,
    notes,
    table,
)
from rlboard.shell.charts import chart, zoom
from rlboard.shell.choices import chosen, in_url, pick, pick_many, selected, tabs
from rlboard.shell.clock import moment
from rlboard.shell.downloads import offer
from rlboard.shell.empty import empty, end, offer_demo
from rlboard.shell.muting import mute_button
from rlboard.shell.navigation import link
from rlboard.shell.reporting import report_button
from rlboard.shell.viewer import ask, is_loading, later, may_upload
from rlboard.text import plain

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
    "selected",
    "table",
    "tabs",
    "zoom",
]
