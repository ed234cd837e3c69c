"""The README and the pages under docs/, taken apart into examples, links and anchors."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.serving import ROOT

PAGES = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
_MARKDOWN = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Example:
    line: int
    language: str
    code: str
    #: What the page shows of its output.
    shown: str = ""


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(text):
    found, previous = [], None
    for token in _MARKDOWN.parse(text):
        if token.type in ("fence", "code_block"):
            follows = previous is not None and previous.info in ("bash", "sh", "python")
            if token.info == "text" and follows:
                found[-1] = Example(found[-1].line, previous.info, previous.content, token.content)
            else:
                found.append(Example(token.map[0] + 1, token.info, token.content))
        previous = token
    return found


def commands(script):
    """One for each line that is not continued or blank."""
    lines = script.replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def links(text):
    inline = (child for token in _MARKDOWN.parse(text) for child in token.children or ())
    return [target for t in inline if (target := t.attrs.get("href") or t.attrs.get("src"))]


def sections(text):
    """The text under each heading, by the anchor that GitHub gives it."""
    tokens, lines = _MARKDOWN.parse(text), text.splitlines()
    starts = [
        (token.map[0], tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    ends = [start for start, _ in starts[1:]] + [len(lines)]
    found = {}
    for (start, title), end in zip(starts, ends, strict=True):
        anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        repeats = sum(bool(re.fullmatch(rf"{anchor}(-\d+)?", known)) for known in found)
        found[f"{anchor}-{repeats}" if anchor in found else anchor] = "\n".join(lines[start:end])
    return found
