"""Markdown and CSV in which users' text stays text."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from db.remote.address import with_addresses
from rl_core.curves.wording import finding_name
from rl_core.finding import Finding
from rl_core.wording import inert
from rlboard.render.section import Block, Section

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_LINKABLE = re.compile(r"(?<=www)(?=\.)|(?<=:)(?=//|[\w+-]+[:\[/])|(?=@)|(?<=[-<>])(?=[->=])")
_UPLOAD_KEY = re.compile(r"(?:uploaded:|(?<!\S)\S*[/\\]uploads[/\\])[0-9a-f]{16}[/\\]")


def without_upload_key(text: str) -> str:
    """Text without the keys of uploads.

    An upload is stored under a hash of its content, which means nothing to a reader.
    """
    return _UPLOAD_KEY.sub("", text) if "upload" in text else text


def plain(text: object) -> str:
    """For anything in Streamlit that reads Markdown: labels, captions, alerts and metrics."""
    # Links, emoji codes and arrows are found after escapes are undone; a word joiner stops that.
    joined = _LINKABLE.sub(
        "\u2060", " ".join(with_addresses(without_upload_key(str(text))).split())
    )
    return _PUNCTUATION.sub(r"\\\g<0>", joined)


def markdown(section: Section) -> str:
    """A document to publish."""
    return "\n\n".join([inert(section.headline), *map(_markdown, section.in_words())]) + "\n"


def _markdown(block: Block) -> str:
    if block.kind == "table":
        rows = [block.headers, ["---"] * len(block.headers), *block.rows]
        return "\n".join(f"| {' | '.join(map(inert, row))} |" for row in rows)
    if block.kind == "figures":
        return "\n".join(f"- {inert(label)}: {inert(value)}" for label, value in block.items)
    if block.kind == "findings":
        return "\n".join(f"- {finding_markdown(finding, inert, ' ')}" for finding in block.found)
    if block.kind == "notes":
        return "\n\n".join(map(inert, filter(None, (block.title, *block.lines))))
    if block.kind == "chart":
        return ""
    return f"### {inert(block.text)}" if block.kind == "heading" else inert(block.text)


def finding_markdown(finding: Finding, escape: Callable[[str], str], gap: str) -> str:
    advice = f"{gap}**Try:** {escape(finding.advice)}" if finding.advice else ""
    return f"**{finding_name(finding.kind)}.** {escape(finding.message)}{advice}"


def stating(frame: pd.DataFrame, said: Mapping[str, str]) -> pd.DataFrame:
    """With a last column for each text that is not empty, which leaves the others in place."""
    return frame.assign(**{heading: text for heading, text in said.items() if text})


def inert_csv(frame: pd.DataFrame) -> bytes:
    """CSV in which no text can run as a formula, marked as UTF-8 for Excel."""
    safe = frame.copy()
    for index in range(safe.shape[1]):
        if not pd.api.types.is_numeric_dtype(safe.dtypes.iloc[index]):
            safe.isetitem(index, safe.iloc[:, index].astype(object).map(_inert).to_numpy())
    return safe.rename(columns=_inert).to_csv(index=False).encode("utf-8-sig")


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if formula else cell
