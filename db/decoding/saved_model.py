"""The settings in a Stable-Baselines3 model: the plain values in its JSON, and no pickled ones."""

import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

from db.decoding import limits
from db.decoding.disk import is_database
from db.decoding.settings import AS_WRITTEN, SYNTAX, flattened, left_out
from db.decoding.table import Table

_DAMAGE = (ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
#: Where training had got to, which is no setting.
_STATE = frozenset({"num_timesteps", "start_time", "exploration_rate", "tensorboard_log"})


def is_model(path: Path) -> bool:
    try:
        return path.suffix == ".zip" and path.is_file() and _is_model(path, path.stat().st_mtime_ns)
    except OSError:
        return False


@lru_cache(maxsize=10_000)
def _is_model(path: Path, modified: int) -> bool:
    """Folders are searched again and again, so the answer is kept until the file is `modified`."""
    if is_database(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            members = set(archive.namelist())
    except _DAMAGE:
        return False
    return "data" in members and bool(members & {"_stable_baselines3_version", "policy.pth"})


def read(path: Path) -> Table:
    """Never fails: a run is still worth showing when its settings cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("data") as member:
            # It also holds the last observations, as text.
            data = member.read(limits.MODEL_DATA_BYTES + 1)
        limits.check_size(path, len(data), limits.MODEL_DATA_BYTES)
        settings = {}
        for name, value in dict(AS_WRITTEN.decode(data.decode())).items():
            if isinstance(value, dict) and ":serialized:" in value:
                value = {k: v for k, v in value.items() if name == "policy_kwargs" and k[:1] != ":"}
            if not name.startswith("_") and name not in _STATE:
                settings[name] = value
        return Table(path, meta={"syntax": SYNTAX, "settings": flattened(settings)})
    except (*_DAMAGE, KeyError, TypeError) as error:
        return left_out(path, error)
