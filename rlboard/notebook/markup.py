"""A result as HTML for a notebook. It sets no colour, so it follows a light or a dark theme."""

import html
from collections.abc import Mapping, Sequence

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
