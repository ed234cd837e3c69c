"""Which files of hyperparameters belong to which log."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from db.decoding.settings import NAMES, OWN_ENDING, SYNTAX
from db.readers.dataset import Format, file_label

T = TypeVar("T")

HYDRA = Path(".hydra", "config.yaml")
CHECKPOINT = re.compile(r"(tmp-)?checkpoint-(\d+|last|best|final)|last-checkpoint")

#: Its files are handed to the runs beside them, and are no dataset themselves.
SETTINGS = Format(
    "settings",
    "settings",
    lambda table: table.meta.get("syntax") == SYNTAX,
    lambda dataset: dataset,
    home=lambda path: path.parent,
)


def places_around(folder: Path) -> list[Path]:
    """Where the settings of the logs in a folder may be, the most general first."""
    # Hydra gives a job a folder, and loggers often make their own inside it.
    places = [above / HYDRA for above in reversed([folder, *folder.parents][:3])]
    folders = [folder.parent, folder] if CHECKPOINT.fullmatch(folder.name) else [folder]
    return places + [near / name for near in folders for name in NAMES]


def places_beside(log: Path) -> list[Path]:
    return [*places_around(log.parent), log.parent / f"{file_label(log)}{OWN_ENDING}"]


def settings_of(logs: Iterable[Path], known: Mapping[Path, T]) -> list[T]:
    """Those of the `known` files that belong to a run's logs, the most general first."""
    one_a_folder = {log.parent: log for log in logs}.values() if known else ()
    places = dict.fromkeys(place for log in one_a_folder for place in places_beside(log))
    return [known[place] for place in places if place in known]
