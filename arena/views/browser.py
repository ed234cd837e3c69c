"""Single battles, with whatever text the log holds of them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from arena.battles.log import LOSS, TIE, WIN, Battles, as_text
from rl_core.transcripts.messages import turns
from rl_core.transcripts.transcript import Turn
from rl_core.typing import BoolArray, IntArray
from rl_core.wording import counted

PAGE = 10
_ANSWER = "(?:answer|response|output|completion|reply|text|conversation)"
_PARTS = {
    "prompt": "question|prompt|instruction|query|input|question_text|prompt_text",
    "answer_a": f"{_ANSWER}_?(?:a|1|left)|(?:model_)?(?:a|1|left)_{_ANSWER}",
    "answer_b": f"{_ANSWER}_?(?:b|2|right)|(?:model_)?(?:b|2|right)_{_ANSWER}",
    "reasons": "(?:.*_)?(?:reasons?|reasoning|rationale|explanation|judge?ment|review|comment)",
}

Result = Literal["any", "won", "lost", "tied"]


@dataclass(frozen=True)
class Search:
    """`result` is for `model`; without a model only "tied" means anything."""

    model: str | None = None
    opponent: str | None = None
    result: Result = "any"
    words: str = ""
    page: int = 1


@dataclass(frozen=True)
class Battle:
    a: str
    b: str
    #: None for a tie.
    winner: str | None
    prompt: str
    answer_a: str
    answer_b: str
    reasons: tuple[str, ...]
    #: The row's other cells, by column.
    details: Mapping[str, str]
    #: The prompt and the two answers again, as the turns of a transcript.
    asked: tuple[Turn, ...] = ()
    said: tuple[tuple[Turn, ...], ...] = ()


@dataclass(frozen=True)
class BattlePage:
    matches: int
    page: int
    battles: tuple[Battle, ...]

    @property
    def headline(self) -> str:
        if not self.matches:
            return "No battle matches."
        first = (self.page - 1) * PAGE + 1
        last = first + len(self.battles) - 1
        return f"Showing {first:,} to {last:,} of {counted(self.matches, 'row')}."


def browse(battles: Battles, listed: Sequence[str], search: Search) -> BattlePage:
    """One page of the battles that match.

    Only battles between `listed` models, so that a hidden one stays hidden.
    """
    return page_of(battles, np.flatnonzero(_matching(battles, listed, search)), search.page)


def page_of(battles: Battles, rows: IntArray, page: int) -> BattlePage:
    """One page of these rows. A number beyond the last page gives the last."""
    page = max(1, min(page, math.ceil(len(rows) / PAGE)))
    shown = read_rows(battles, rows[(page - 1) * PAGE : page * PAGE])
    return BattlePage(len(rows), page, shown)


def read_rows(battles: Battles, rows: IntArray) -> tuple[Battle, ...]:
    """In the order given."""
    keep = np.zeros(len(battles), dtype=bool)
    keep[rows] = True
    cells = (
        {str(name): cell for name, cell in record.items()}
        for piece in battles.cells(list(map(str, battles.columns)), keep)
        for record in pd.DataFrame({n: as_text(c) for n, c in piece.items()}).to_dict("records")
    )
    written = dict(zip(np.flatnonzero(keep).tolist(), cells, strict=True))
    return tuple(_battle(battles, row, written[row]) for row in rows.tolist())


def _matching(battles: Battles, listed: Sequence[str], search: Search) -> BoolArray:
    names = np.array(battles.models, dtype=object)
    visible = np.isin(names, listed)
    keep: BoolArray = visible[battles.a] & visible[battles.b]
    for name in filter(None, (search.model, search.opponent)):
        keep &= (names == name)[battles.a] | (names == name)[battles.b]
    if search.result == "tied":
        keep &= battles.outcome == TIE
    elif search.result != "any" and search.model:
        own = np.where((names == search.model)[battles.a], battles.outcome, 1 - battles.outcome)
        keep &= own == (WIN if search.result == "won" else LOSS)
    words = search.words.strip()
    if words and keep.any():
        pieces = battles.cells(list(map(str, battles.columns)), keep)
        keep[keep] = np.concatenate([_containing(piece, words) for piece in pieces])
    return keep


def _containing(cells: pd.DataFrame, words: str) -> BoolArray:
    found = np.zeros(len(cells), dtype=bool)
    for _, column in cells.items():
        found |= as_text(column).str.contains(words, case=False, regex=False, na=False).to_numpy()
    return found


def _battle(battles: Battles, row: int, written: Mapping[str, str]) -> Battle:
    a, b = battles.models[battles.a[row]], battles.models[battles.b[row]]
    cells = {
        name: cell.strip() for name, cell in written.items() if pd.notna(cell) and cell.strip()
    }
    parts: dict[str, list[str]] = {}
    for part, pattern in _PARTS.items():
        columns = [c for c in cells if re.fullmatch(pattern, re.sub(r"[\s/-]+", "_", c.casefold()))]
        # A prompt column of numbers holds ids, not text.
        columns = [c for c in columns if part != "prompt" or not cells[c].isdigit()]
        parts[part] = [cells.pop(column) for column in columns]
    winner = {WIN: a, LOSS: b}.get(battles.outcome[row])
    details = {column: cell for column, cell in cells.items() if cell not in (a, b)}
    return Battle(
        a=a,
        b=b,
        winner=winner,
        prompt=readable(parts["prompt"]),
        answer_a=readable(parts["answer_a"]),
        answer_b=readable(parts["answer_b"]),
        reasons=tuple(readable([cell]) for cell in parts["reasons"]),
        details=details,
        asked=_turns(parts["prompt"], "prompt"),
        said=(_turns(parts["answer_a"], "assistant"), _turns(parts["answer_b"], "assistant")),
    )


def readable(cells: Sequence[str]) -> str:
    """As plain text, for a spreadsheet. A message is put behind its role."""
    said = _turns(cells, "")
    return "\n\n".join(f"{turn.role}: {turn.text}" if turn.role else turn.text for turn in said)


def _turns(cells: Sequence[str], role: str) -> tuple[Turn, ...]:
    return tuple(turn for cell in cells for turn in turns(cell, role))
