"""What a refusal may quote of a file, whose first line may be a password and no header."""

import re
from typing import TYPE_CHECKING

from db.decoding.numerals import looks_numeric
from db.masking import looks_random
from rl_core.vocabulary import word_set, words

if TYPE_CHECKING:
    from db.decoding.table import Table

_NAME = re.compile(r"[\w ./()\[\]%#?:'-]{1,60}")
_USUAL_NAMES = word_set(
    "id name model winner loser step epoch episode reward loss score question prompt answer tool "
    "session date time value label result judge seed task"
)
_PLAIN_WORDS = re.compile(r"([^\W\d_]{1,12}[ _]){0,3}[^\W\d_]{1,12}")
_OF_SECRETS = word_set("password passwd login credential cred secret token key account user auth")
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 50, 40


def quotable_columns(table: "Table", most: int = 40) -> str:
    """The names of its columns, or nothing unless the file shows that they are names."""
    if not _has_header(table):
        return ""
    names = [name if _is_name(name) else "..." for name in table.columns[:most]]
    if len(table.columns) > most:
        names.append("...")
    return ", ".join(names)


def columns_sentence(table: "Table") -> str:
    """For the end of a refusal."""
    names = quotable_columns(table)
    return f"Its columns are: {names}." if names else "It does not look like a table with a header."


def _is_name(name: str) -> bool:
    return (
        bool(_NAME.fullmatch(name))
        and not looks_random(name)
        and ": " not in name.removeprefix("Unnamed: ")
    )


def _has_header(table: "Table") -> bool:
    names, syntax = table.columns[:_SAMPLE_COLUMNS], table.meta.get("syntax")
    if syntax in ("frame", "parquet", "posted"):
        return True
    plain = [name for name in names if _is_name(name) and not looks_numeric(name)]
    usual = sum(len(words(name)) < 4 and not _USUAL_NAMES.isdisjoint(words(name)) for name in plain)
    if usual > 1 or (syntax in ("json", "json lines") and len(table) > 1):
        return True
    if len(names) < 2 or len(plain) < 0.75 * len(names):
        return False
    head = table.head(_SAMPLE_ROWS)
    below = {name: list(filter(None, head.text(name).to_pylist())) for name in plain}
    if any(name in cells for name, cells in below.items()):
        return False
    is_worded = all(_PLAIN_WORDS.fullmatch(name) for name in names)
    is_sheet = table.path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    if is_sheet and is_worded and len(table) and _OF_SECRETS.isdisjoint(words(table.path.stem)):
        return True
    # A header stands above numbers or labels that recur, and is neither.
    return any(
        len(cells) > 0 and (all(map(looks_numeric, cells)) or len(set(cells)) <= len(cells) / 2)
        for cells in below.values()
    )
