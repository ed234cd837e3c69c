"""What a published report must not give away: the author's folders, and hidden models."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from arena.ranking.leaderboard import ModelInfo
from arena.ranking.selection import shown_names
from db.readers.dataset import distinct_names

T = TypeVar("T")

HIDDEN = "(hidden model)"
#: Fields that quote nothing from the data, or that are no prose.
_KEPT = ("figure", "kind", "method", "severity", "sha256")


def without_folders(value: T, paths: Iterable[str], addresses: Mapping[str, str]) -> T:
    """Each of `paths` becomes its name, behind no more folders than tell it from the others."""
    known = {Path(path) for path in paths if Path(path).is_absolute()}
    short = distinct_names({path: path.name for path in known})
    folders = {path.parent: path.parent.name for path in known}
    names = {str(path): name for path, name in (folders | short).items() if path.name}
    return _replacing(value, {**names, **addresses}, r"(?<![\w/]){}(?!\w)")


def without_hidden(value: T, models: Iterable[ModelInfo], listed: Iterable[str]) -> T:
    """Readers quote rows and name files, and know nothing of which models are hidden."""
    if not (secret := hidden_names(models)):
        return value
    secret |= {name[:60] for name in secret}  # As a skipped row is quoted.
    # A listed name may hold a hidden one, as gpt-4-turbo holds gpt-4.
    names = {name: name for name in listed} | dict.fromkeys(secret, HIDDEN)
    return _replacing(value, names, r"(?<![^\W_]){}(?![^\W_])")


def hidden_names(models: Iterable[ModelInfo]) -> set[str]:
    """Under their aliases too."""
    models = tuple(models)
    shown = shown_names(models)
    secret = {shown.get(model.name, model.name) for model in models if model.hidden}
    return secret | {name for name, alias in shown.items() if alias in secret}


def _replacing(value: T, names: Mapping[str, str], around: str) -> T:
    if not names:
        return value
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(around.format(f"(?:{longest_first})"))
    changed: T = _each_text(value, lambda text: pattern.sub(lambda found: names[found[0]], text))
    return changed


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple):
        return tuple(_each_text(item, change) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in fields(value) if field.name not in _KEPT)
        return replace(value, **{name: _each_text(getattr(value, name), change) for name in names})
    return value
