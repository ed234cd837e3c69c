"""Sections as HTML: a report with its style and charts inside it, or a notebook's output."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from plots.theme import PLOTLY_JS, with_look
from rl_core.curves.wording import finding_name
from rl_core.finding import SEVERITIES, Finding
from rlboard import __version__
from rlboard.render.intervals import interval_pictures
from rlboard.render.section import Block, Findings, Notes, Report, Section, Table, Text

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")
#: A notebook's output is cut to this many rows a table, and folded after this many blocks or notes.
MOST_ROWS, MOST_OPEN = 60, 12


def notebook_html(section: Section) -> str:
    """A section as HTML for a notebook.

    It sets no colour, so it follows a light or a dark theme. Charts are left to `.plot()`.
    """
    blocks = [part for block in section.in_words() for part in _shortened(block)]
    template = _environment().get_template("notebook.html")
    shown = template.render(
        headline=section.headline, first=blocks[:MOST_OPEN], rest=blocks[MOST_OPEN:]
    )
    # Where MathJax ignores the template's classes, TeX still cannot span two elements.
    return shown.replace("$", "<span>$</span>")


def _shortened(block: Block) -> list[Block]:
    if isinstance(block, Table) and len(block.rows) > MOST_ROWS:
        cut = f"The first {MOST_ROWS} of {len(block.rows):,} rows. .to_frame() has all."
        return [replace(block, rows=block.rows[:MOST_ROWS]), Text(cut, "caption")]
    if isinstance(block, Notes) and not block.title and len(block.lines) > MOST_OPEN:
        more = block.lines[MOST_OPEN:]
        return [Notes(block.lines[:MOST_OPEN]), Notes(more, f"{len(more):,} more")]
    return [block]


def report_html(report: Report, simulated: bool = False) -> bytes:
    scripts = _scripts()
    page = (
        _environment()
        .get_template("report.html")
        .render(
            report=report,
            simulated=simulated,
            version=__version__,
            concerns=_concerns(report),
            left_out=Notes.of(report.left_out),
            scripts=scripts,
            allowed=" ".join(map(_allowance, scripts)),
        )
    )
    return page.encode(errors="backslashreplace")


def _concerns(report: Report) -> list[tuple[str, str, Finding]]:
    """Every finding that is more than a remark, worst first, after its anchor and subject."""
    found = [
        (f"{chapter.title.lower()}-{place}", section.title, finding)
        for chapter in report.chapters
        for place, section in enumerate(chapter.sections, 1)
        for block in section.blocks
        if isinstance(block, Findings)
        for finding in block.found
        if finding.severity != "info"
    ]
    return sorted(found, key=lambda concern: SEVERITIES.index(concern[-1].severity))


def _moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%B %Y, %H:%M} UTC"


def _sparkline(heights: Sequence[float]) -> str:
    """The points of an SVG line, 100 wide and 20 high, from heights between 0 and 1."""
    shares = [*heights, *heights] if len(heights) == 1 else heights
    step = 100 / max(1, len(shares) - 1)
    return " ".join(f"{i * step:.1f},{19 - 18 * share:.1f}" for i, share in enumerate(shares))


def _allowance(script: str) -> str:
    """The page's policy lets these scripts run, and no others."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _scripts() -> tuple[str, ...]:
    return PLOTLY_JS.read_text(encoding="utf-8"), with_look(_TEMPLATES / "report.js")


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        finding_name=finding_name,
        moment=_moment,
        sparkline=_sparkline,
        grouped="{:,}".format,
        interval_pictures=interval_pictures,
    )
    return environment
