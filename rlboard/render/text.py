"""Users' text stays text."""

import re

import pandas as pd

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_LINKABLE = re.compile(r"(?<=www)(?=\.)|(?<=:)(?=//|[\w+-]+[:\[/])|(?=@)|(?<=[-<>])(?=[->=])")


def plain(text: object) -> str:
    """For anything in Streamlit that reads Markdown: labels, captions, alerts and metrics."""
    # Links, emoji codes and arrows are found after escapes are undone; a word joiner stops that.
    joined = _LINKABLE.sub("\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", joined)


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
