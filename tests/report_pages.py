"""Read a report as text, without a browser."""

import html
import re


def words(page):
    """What a reader sees outside the charts."""
    body = re.sub(r"<(script|style)\b.*?</\1>", " ", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def rows(page):
    return [
        [words(cell) for cell in re.findall(r"<td\b[^>]*>(.*?)</td>", row, re.S)]
        for row in re.findall(r"<tr>(.*?)</tr>", own_part(page), re.S)
        if "<td" in row
    ]


def fingerprints(page):
    """The records and the SHA-256 of each source."""
    found = (row for row in rows(page) if re.fullmatch("[0-9a-f]{64}", row[-1]))
    return {row[0]: (row[2], row[-1]) for row in found}


def own_part(page):
    """Without the chart library, which holds many words."""
    return page.partition("</main>")[0]


def write_battles(path, *results, header="model_a,model_b,winner"):
    """Each result is a winner, a loser and how often."""
    lines = [f"{a},{b},model_a" for a, b, times in results for _ in range(times)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *lines, ""]))
    return path


def write_run(path, collapse=False):
    reward = [0.0 if collapse and step > 70 else step / 100 + step % 3 / 50 for step in range(100)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("step,reward\n" + "".join(f"{x},{y}\n" for x, y in enumerate(reward)))
    return path
