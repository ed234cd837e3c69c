"""A file of hyperparameters, as a table with no records."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from db.decoding import limits
from db.decoding.conventions import to_utf8
from db.decoding.table import Table
from db.errors import InputError
from db.masking import masked

SYNTAX = "settings"
#: From the most general to the most particular.
RL_ZOO_NAMES = ("args.yml", "config.yml")
NAMES = (*RL_ZOO_NAMES, "hparams.yaml", "config.yaml", "config.json", "params.json")
OWN_ENDING = ".config.json"
AS_WRITTEN = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)

# YAML's aliases let a small file stand for a huge value.
_MOST_SETTINGS, _MOST_ITEMS, _DEEPEST_LIST = 5_000, 30, 3


def is_settings(name: str) -> bool:
    return name in NAMES or name.endswith(OWN_ENDING)


def read(path: Path, data: bytes, encoding: str | None) -> Table:
    """Never fails: a run is still worth showing when its settings cannot be read."""
    try:
        limits.check_size(path, len(data), limits.SETTINGS_BYTES)
        document = _document(path, to_utf8(path, data, encoding)[0].decode("utf-8-sig", "replace"))
        if not isinstance(document, dict):
            raise InputError("it holds no names with values")
        return Table(path, meta={"syntax": SYNTAX, "settings": flattened(_unwrapped(document))})
    except (ValueError, RecursionError) as error:
        return left_out(path, error)


def left_out(path: Path, error: Exception) -> Table:
    note = f"its settings are left out, as it cannot be read ({' '.join(str(error).split())})."
    return Table(path, notes=(note,), meta={"syntax": SYNTAX, "settings": {}})


def flattened(document: Mapping[Any, Any]) -> dict[str, str]:
    """Nested names are joined with dots, and values are text. Secrets are masked."""
    leaves = islice(_leaves(document, ""), _MOST_SETTINGS)
    return {_whole(key): _whole(masked(key, _text(value))) for key, value in leaves if value != {}}


def _document(path: Path, text: str) -> Any:
    if path.suffix == ".json":
        return AS_WRITTEN.decode(text)
    import yaml

    try:  # The base loader builds only text, lists and dicts, whatever a tag asks for.
        document = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(str(error)) from None
    if not text.startswith("!!python/object/apply:collections.OrderedDict"):
        return document
    try:  # As rl-zoo writes it: the one argument is a list of pairs.
        return dict(document[0])
    except (TypeError, LookupError):
        return None


def _unwrapped(document: dict[Any, Any]) -> dict[Any, Any]:
    """W&B puts every setting under `value`, and adds entries of its own."""
    own = {key: value for key, value in document.items() if key not in ("_wandb", "wandb_version")}
    if all(isinstance(v, dict) and v.keys() - {"desc"} == {"value"} for v in own.values()):
        return {key: wrapper["value"] for key, wrapper in own.items()}
    return own


def _leaves(document: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _text(value: Any, depth: int = 0) -> str:
    if not isinstance(value, list | tuple | dict):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    if depth == _DEEPEST_LIST:
        return "..."
    more = ["..."] * (len(value) > _MOST_ITEMS)
    if isinstance(value, dict):
        pairs = [f"{k}: {_text(v, depth + 1)}" for k, v in islice(value.items(), _MOST_ITEMS)]
        return f"{{{', '.join(pairs + more)}}}"
    return f"[{', '.join([_text(item, depth + 1) for item in value[:_MOST_ITEMS]] + more)}]"


def _whole(text: str) -> str:
    """Without half of an escaped emoji, which nothing can store or print."""
    return text.encode(errors="replace").decode()
