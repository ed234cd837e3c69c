"""A table without the secrets among its settings."""

import re
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.cells import is_text
from db.decoding.numerals import looks_numeric
from db.decoding.table import Piece, Table
from db.masking import masked, masked_values, names_secret, words_in

#: The words of a column that holds settings or an address, and no data.
_OF_SETTINGS = re.compile(
    r"\b(config|cfg|settings|h?params|hyperparameters|args|argv|kwargs|environ|headers"
    r"|url|uri|dsn|endpoint|proxy)\b"
)
#: Alone, these may be what an evaluation is about, or what tells its rows apart.
_MAY_BE_DATA = re.compile(r"(?!apikey)\w+|.*\bsession (token|key)")
_YAML_QUOTE = re.compile(r"(line \d+, column \d+):.*?\^")


def without_secrets(table: Table, is_all_settings: bool = False) -> Table:
    """With `is_all_settings`, a column such as `token` is taken for a setting too, as in a run."""
    meta, cells, notes = dict(table.meta), table.cells, table.notes
    if "document" in meta:
        meta["document"] = masked_values(meta["document"])
    if "settings" in meta:
        meta["settings"] = {name: masked(name, text) for name, text in meta["settings"].items()}
        notes = tuple(_YAML_QUOTE.sub(r"\1", note) for note in notes)
    names = cells.column_names
    if names[2:5] == ["tag", "value", "text"]:
        cells = _with_masked_points(cells)
    for at, name in enumerate(names):
        if _holds_secret(cells, at, name, is_all_settings):
            cells = cells.set_column(at, cells.field(at), _masked_column(name, cells.column(at)))
    if cells is table.cells and meta == table.meta and notes == table.notes:
        return table
    return replace(table, cells=cells, meta=meta, notes=notes)


def piece_without_secrets(piece: Piece) -> Piece:
    tail = None if piece.tail is None else without_secrets(piece.tail)
    return replace(piece, table=without_secrets(piece.table), tail=tail)


def _holds_secret(cells: pa.Table, at: int, name: str, is_all_settings: bool) -> bool:
    """Unless its name says so, a column's first cell decides: a setting is in every record."""
    is_named, is_of_settings = _by_name(name)
    if not (is_named or is_of_settings or is_all_settings) or not len(cells):
        return False
    column = cells.column(at)
    if not is_text(column.type):
        return False
    if is_named:
        return True
    first = column[0].as_py() or next(filter(None, column[:1000].to_pylist()), "")
    return _masked_cell(name, first) != first


@lru_cache(maxsize=50_000)
def _by_name(column: str) -> tuple[bool, bool]:
    """Whether the name is plainly that of a secret, and whether it is that of settings."""
    words = words_in(column)
    is_named = names_secret(column) and not _MAY_BE_DATA.fullmatch(words)
    return is_named, bool(_OF_SETTINGS.search(words))


def _masked_cell(name: str, text: str) -> str:
    """A figure is a measurement, whatever it is called."""
    return text if len(text) < 25 and looks_numeric(text) else masked(name, text)


def _masked_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    distinct = column.unique().drop_null()
    safe = pa.array([_masked_cell(name, text) for text in distinct.to_pylist()], column.type)
    return safe.take(pc.index_in(column, distinct))


def _with_masked_points(cells: pa.Table) -> pa.Table:
    """In the points of a binary log, a setting is a row with a tag and a text."""
    texts = cells["text"]
    if texts.null_count == len(texts) or not pa.types.is_string(texts.type):
        return cells
    is_setting = pc.and_(texts.is_valid(), cells["value"].is_null()).combine_chunks()
    rows = cells.select(["tag", "text"]).filter(is_setting).to_pylist()
    safe = [masked(row["tag"] or "", row["text"]) for row in rows]
    if safe == [row["text"] for row in rows]:
        return cells
    column = pc.replace_with_mask(texts.combine_chunks(), is_setting, pa.array(safe, pa.string()))
    return cells.set_column(4, cells.field(4), column)
