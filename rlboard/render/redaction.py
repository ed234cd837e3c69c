"""Taking out of a result what must not be shown: hidden models, uploads' keys, quoted text."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from arena.ranking.leaderboard import ModelInfo
from arena.ranking.selection import shown_names
from rlboard.render.text import without_upload_key

T = TypeVar("T")

HIDDEN = "(hidden model)"
#: Fields that quote nothing from the data, or that are no prose.
_KEPT = ("figure", "key", "kind", "method", "needs", "severity", "sha256", "status", "unit")


def without_upload_keys(value: T) -> T:
    return _each_text(value, without_upload_key)


_QUOTED = r"""(?:'(?:[^'\\]|\\.){13,}'|"(?:[^"\\]|\\.){13,}")"""
_CELL = re.compile(rf"(?<= is ){_QUOTED}(?=, which | with no line end)")
_LINE = re.compile(rf"(?<= the header) \({_QUOTED}\)")


def without_quoted_text(value: T) -> T:
    """Take quoted cells out of notes on skipped rows.

    A cell in the wrong column may be a prompt or an answer. One as short as `n/a` stays.
    """
    return _each_text(value, lambda text: _LINE.sub("", _CELL.sub("some text", text)))


def without_hidden(value: T, models: Iterable[ModelInfo], listed: Iterable[str]) -> T:
    """Mask the names of hidden models.

    Readers quote rows and name files, and know nothing of which models are hidden.
    """
    secret = hidden_names(models)
    if not secret:
        return value
    secret |= {name[:60] for name in secret}  # As a skipped row is quoted.
    # A listed name may hold a hidden one, as gpt-4-turbo holds gpt-4.
    names = {name: name for name in listed} | dict.fromkeys(secret, HIDDEN)
    return replacing(value, names, r"(?<![^\W_]){}(?![^\W_])")


def hidden_names(models: Iterable[ModelInfo]) -> set[str]:
    """Under their aliases too."""
    models = tuple(models)
    shown = shown_names(models)
    secret = {shown.get(model.name, model.name) for model in models if model.hidden}
    return secret | {name for name, alias in shown.items() if alias in secret}


def replacing(value: T, names: Mapping[str, str], around: str) -> T:
    if not names:
        return value
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(around.format(f"(?:{longest_first})"))
    return _each_text(value, lambda text: pattern.sub(lambda found: names[found[0]], text))


def _each_text(value: T, change: Callable[[str], str]) -> T:
    """A copy in which every text is changed, however deep it lies."""
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, tuple):
        changed = tuple(_each_text(item, change) for item in value)
    elif isinstance(value, dict):
        changed = {key: _each_text(item, change) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.name not in _KEPT)
        changed = replace(
            value, **{name: _each_text(getattr(value, name), change) for name in names}
        )
    return cast(T, changed)
