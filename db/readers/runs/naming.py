"""What to call a run whose file has the name that its tool gives every log."""

import re
from pathlib import Path

from db.readers.dataset import file_label

_SAME_FOR_EVERY_RUN = frozenset({"progress", "result", "monitor", "trainer_state"})
_UPLOAD_FOLDER = re.compile(r"uploaded:[0-9a-f]{16}")


def run_label(home: Path) -> str:
    label = file_label(home)
    return folder_label(home.parent, label) if label in _SAME_FOR_EVERY_RUN else label


def folder_label(folder: Path, otherwise: str = "events") -> str:
    return folder.name if folder.name and not _UPLOAD_FOLDER.fullmatch(folder.name) else otherwise
