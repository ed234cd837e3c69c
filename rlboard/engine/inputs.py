"""What the Python functions take for data: a data frame, a path, or several paths."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from db.decoding.table import from_frame
from db.readers.dataset import Dataset, Kind
from db.readers.files import read_paths, single

if TYPE_CHECKING:
    import pandas as pd

Location = str | os.PathLike[str]
Logs: TypeAlias = "pd.DataFrame | Location | Iterable[Location]"


def datasets_in(
    logs: Logs, kind: Kind, *columns: str | None
) -> tuple[Sequence[Dataset], list[str]]:
    """Those of one kind, and why each other file is none. `columns` are those the user named."""
    if isinstance(logs, str | os.PathLike):
        logs = [logs]
    if not isinstance(logs, list | tuple):
        import pandas as pd

        if isinstance(logs, pd.DataFrame):
            return [single(from_frame(logs), kind)], []
    found = read_paths([Path(path) for path in logs], kind, columns=list(filter(None, columns)))
    return found.datasets, list(found.failures)
