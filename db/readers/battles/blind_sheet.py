"""A sheet of answers for people to judge without knowing whose they are, and reading it back.

Each row's `key` holds the two models and the prompt's id, so the sheet needs no other file and its
rows can be sorted or shared out. The key hides them from a reader's eye. It is not encryption.
"""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from arena.battles.log import LOSS, WIN, Battles
from arena.people.ballots import Matchup
from arena.people.panel import FROM_SHEET, rater_of
from arena.views.browser import Battle, read_rows
from db.decoding.corrections import Corrections
from db.decoding.table import Table
from db.errors import InputError
from db.readers.battles.tables import BattleLog, read_battle_table
from db.readers.dataset import Dataset, Format

_MARK, _SALT_BYTES, _LONGEST = "k1", 4, 1_000_000
UNNAMED = "unnamed"
#: So many of a sheet's rows are looked for in an arena.
_COMPARED = 20
_SHOWN = ("prompt", "left_answer", "right_answer", "winner")


@dataclass(frozen=True)
class Hidden:
    """What a row does not show. A field that the log lacks is empty."""

    left: str
    right: str
    question_id: str
    turn: str
    category: str


def key_of(hidden: Hidden, salt: bytes) -> str:
    """Its length is the same whichever model is on the left."""
    left, right, *rest = astuple(hidden)
    packed = zlib.compress(json.dumps([*sorted((left, right)), *rest]).encode())
    salt = hashlib.shake_128(salt).digest(_SALT_BYTES)
    masked = _masked((b"<<" if left < right else b">>") + packed, salt)
    return _MARK + base64.b32encode(salt + masked).decode().rstrip("=").lower()


def _opened(key: str) -> Hidden | None:
    text = key.removeprefix(_MARK)
    try:
        raw = base64.b32decode(text + "=" * (-len(text) % 8), casefold=True)
        plain, unpacker = _masked(raw[_SALT_BYTES:], raw[:_SALT_BYTES]), zlib.decompressobj()
        low, high, *rest = map(str, json.loads(unpacker.decompress(plain[2:], _LONGEST)))
        sides = {b"<<": (low, high), b">>": (high, low)}[plain[:2]]
        return Hidden(*sides, *rest) if unpacker.eof else None
    except (ValueError, TypeError, KeyError, RecursionError, zlib.error):
        return None


def _masked(data: bytes, salt: bytes) -> bytes:
    mask = hashlib.shake_128(salt).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


def matches(table: Table) -> bool:
    if not all(map(table.find, ("key", "rater", "winner"))):
        return False
    first = table.head(20).text(table.require("key"))
    return any(map(_opened, first.to_pylist()))


def read(dataset: Dataset) -> BattleLog:
    """The layout is rlboard's own. Corrections are for the log beside it, and do not apply."""
    (table,) = dataset.tables
    if not any(table.text(table.require("winner")).to_pylist()):
        raise InputError(
            f"{table.path}: it is not filled in. Under winner, write left, right or tie."
        )
    opened = [_opened(key) for key in table.text(table.require("key")).to_pylist()]
    lost = [table.problem(row, "its key was changed") for row, h in enumerate(opened) if not h]
    rows = np.array([row for row, hidden in enumerate(opened) if hidden], np.intp)
    raters = table.text(table.require("rater")).take(rows).to_pylist()
    named = set(filter(None, raters))
    # Someone who has a sheet alone often signs only its first row.
    signed = named.pop() if len(named) == 1 else UNNAMED
    kept = table.select({own: name for name in _SHOWN if (own := table.find(name))}, rows)
    cells = kept.cells.append_column(
        "judge", pa.array([(rater or signed) + FROM_SHEET for rater in raters], pa.string())
    )
    for name in Hidden.__dataclass_fields__:
        if any(values := [getattr(hidden, name) for hidden in opened if hidden]):
            cells = cells.append_column(name, pa.array(values))
    flat = replace(kept, cells=cells, skipped=(*table.skipped, *lost))
    fixed = Corrections().with_columns(a="left", b="right", winner="winner")
    log = read_battle_table(replace(dataset, tables=(flat.corrected(fixed),)))
    return replace(log, is_blind_sheet=True)


BLIND_SHEET = Format("blind sheet", "battles", matches, read)


def latest_votes(sheets: Mapping[str, BattleLog]) -> dict[str, BattleLog]:
    """Each rater's vote on a battle once, from their fullest sheet. `sheets` are oldest first.

    A sheet with no name on it is another rater's, unless a fuller one has all of its votes.
    """
    cast: set[tuple[str, Matchup]] = set()
    fuller: list[set[tuple[Matchup, str]]] = []
    kept, nameless = {}, 0
    for name in sorted(sheets, key=lambda name: len(sheets[name].battles))[::-1]:
        log = sheets[name]
        raters, votes = log.battles.column("judge"), votes_in(log.battles)
        is_unnamed = (raters == UNNAMED + FROM_SHEET).to_numpy()
        if is_unnamed.all() and any(set(votes) < other for other in fuller):
            continue
        fuller.append(set(votes))
        nameless += bool(is_unnamed.any())
        if nameless > 1:
            raters = raters.mask(is_unnamed, f"{UNNAMED} {nameless}{FROM_SHEET}")
        own = [(rater_of(r).casefold(), vote[0]) for r, vote in zip(raters, votes, strict=True)]
        is_new = np.array([each not in cast for each in own])
        cast.update(own)
        if is_new.any():
            assert isinstance(log.battles.columns, pd.DataFrame)
            battles = replace(log.battles, columns=log.battles.columns.assign(judge=raters))
            kept[name] = replace(log, battles=battles.select(is_new))
    return kept


def votes_in(battles: Battles) -> list[tuple[Matchup, str]]:
    """Each row's matchup, and its winner or nothing for a tie."""
    prompts, turns = (
        battles.column(name).fillna("") if name in list(battles.columns) else [""] * len(battles)
        for name in (battles.roles.get("prompt", "question_id"), "turn")
    )
    votes = []
    for row, (prompt, turn) in enumerate(zip(prompts, turns, strict=True)):
        a, b = battles.models[battles.a[row]], battles.models[battles.b[row]]
        winner = {WIN: a, LOSS: b}.get(battles.outcome[row], "")
        votes.append((Matchup(min(a, b), max(a, b), prompt, turn), winner))
    return votes


def was_drawn_from(sheet: Battles, arena: Battles) -> bool:
    """Whether the arena has most of the sheet's first battles, with the answers that it shows."""
    if "prompt" not in arena.roles or "question_id" not in list(sheet.columns):
        return False
    prompts, found = arena.labels(arena.roles["prompt"]), 0
    first = np.arange(min(len(sheet), _COMPARED))
    codes = prompts.values.get_indexer(pd.Index(sheet.column("question_id")[: len(first)]))
    near = np.flatnonzero(np.isin(prompts.codes, codes[codes >= 0]))
    near = near[np.isin(arena.models, sheet.models)[arena.a[near]]]
    near = near[np.isin(arena.models, sheet.models)[arena.b[near]]]
    logged = list(zip(prompts.codes[near], read_rows(arena, near), strict=True))
    for code, shown in zip(codes, read_rows(sheet, first), strict=True):
        found += any(own == code and _shows(shown, battle) for own, battle in logged)
    return 2 * found > len(first)


def _shows(shown: Battle, logged: Battle) -> bool:
    """Spreadsheets change spaces and quotes, and raters paste in answers that a log lacks."""

    def starts(battle: Battle) -> dict[str, str]:
        answers = {battle.a: battle.answer_a, battle.b: battle.answer_b}
        return {model: re.sub(r"\W", "", text)[:200] for model, text in answers.items()}

    own, other = starts(shown), starts(logged)
    return own.keys() == other.keys() and all(
        own[model] == other[model] for model in own if own[model] and other[model]
    )
