"""Sections as HTML: a report with its style and charts inside it, or a notebook's output."""

import base64
import hashlib
import html
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from plots.theme import PLOTLY_JS, with_look
from rl_core.curves.wording import finding_name
from rl_core.finding import SEVERITIES, Finding
from rlboard import __version__
from rlboard.render.section import Findings, Notes, Report

# A result as HTML for a notebook. It sets no colour, so it follows a light or a dark theme.

MOST_ROWS, MOST_REMARKS = 60, 12


def result_html(
    headline: str, columns: Mapping[str, Sequence[str]], left: int, remarks: Sequence[str]
) -> str:
    """The first `left` columns are words, and the rest are figures."""

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if index < left else "right" for index in range(len(cells)))
        written = (
            f'<{tag} style="text-align:{side}">{_literal(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(written)}</tr>"

    rows = list(zip(*columns.values(), strict=True))
    if len(rows) > MOST_ROWS:
        remarks = [f"The first {MOST_ROWS} of {len(rows):,} rows. .to_frame() has all.", *remarks]
    more = remarks[MOST_REMARKS:]
    folded = f"<details><summary>{len(more):,} more</summary>{_list(more)}</details>"
    return (
        # The two classes keep MathJax 2 and 3 from reading a name with $ in it as TeX.
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{_literal(headline)}</strong></p>"
        f'<table class="dataframe" style="margin-left:0"><thead>{row("th", list(columns))}</thead>'
        f"<tbody>{''.join(row('td', cells) for cells in rows[:MOST_ROWS])}</tbody></table>"
        f"{_list(remarks[:MOST_REMARKS])}{folded if more else ''}</div>"
    )


def _list(lines: Sequence[str]) -> str:
    items = "".join(f"<li>{_literal(line)}</li>" for line in lines)
    return f'<ul style="font-size:0.9em;opacity:0.85">{items}</ul>' if lines else ""


def _literal(text: str) -> str:
    # Where those classes are not honoured, TeX still cannot span two elements.
    return html.escape(text).replace("$", "<span>$</span>")


_TEMPLATES = Path(__file__).with_name("templates")


class Concern(NamedTuple):
    anchor: str
    subject: str
    finding: Finding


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


def _concerns(report: Report) -> list[Concern]:
    """Every finding that is more than a remark, worst first."""
    found = [
        Concern(f"{chapter.title.lower()}-{place}", section.title, finding)
        for chapter in report.chapters
        for place, section in enumerate(chapter.sections, 1)
        for block in section.blocks
        if isinstance(block, Findings)
        for finding in block.found
        if finding.severity != "info"
    ]
    return sorted(found, key=lambda concern: SEVERITIES.index(concern.finding.severity))


def _moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%B %Y, %H:%M} UTC"


def _sparkline(values: Sequence[float]) -> str:
    """The points of an SVG line, 100 wide and 20 high."""
    # Halved, so that the range of the largest floats does not overflow.
    halves = [value / 2 for value in values] * (2 if len(values) == 1 else 1)
    low, high = min(halves, default=0), max(halves, default=0)
    shares = [(half - low) / (high - low) if high > low else 0.5 for half in halves]
    step = 100 / max(1, len(shares) - 1)
    return " ".join(f"{i * step:.1f},{19 - 18 * share:.1f}" for i, share in enumerate(shares))


def _allowance(script: str) -> str:
    """The page's policy lets these scripts run, and no others."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _scripts() -> tuple[str, ...]:
    return PLOTLY_JS.read_text(encoding="utf-8"), with_look(_TEMPLATES / "report.js")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        finding_name=finding_name, moment=_moment, sparkline=_sparkline, grouped="{:,}".format
    )
    return environment
