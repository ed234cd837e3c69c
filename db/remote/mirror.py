"""Keep a private copy of the logs at an address, for the follower and the readers.

A copy has its original's size and date, so there is no other record of what was fetched. New bytes
are written at their own offset, and anything else replaces the file whole. So neither an outage
nor a second process can lose or double a record. A hidden file beside a copy says that it grew,
and that its earlier bytes have not been compared with the original's since.
"""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from db.decoding import events, limits, mlflow_files
from db.errors import InputError
from db.readers.corrections_file import NAME as CORRECTIONS_FILE
from db.readers.dataset import HYDRA
from db.readers.files import NOT_DATA, absolute, may_hold_data
from db.remote.address import Address, address_of, copies_folder, is_address, parse
from db.remote.connecting import connect

#: fsspec's record of a file.
Info = Mapping[str, Any]

#: The pause between listings grows from the first to the second while nothing changes.
BUSY_SECONDS, IDLE_SECONDS = 2.0, 60.0
#: A file has only grown if this much is unchanged at its start, and before its former end.
SAMPLE_BYTES = 4096
#: A copy that grew unchecked is fetched whole once it has been still for this long, or has doubled.
STILL_SECONDS = 60.0
_PIECE_BYTES = 8 * limits.MIB
#: Writers change these in the middle, or rewrite them whole.
_NEVER_APPENDED = (".db", ".sqlite", ".sqlite3", "-wal", ".json", ".xlsx", ".xlsm", ".eval")
_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".gguf", ".onnx", ".pkl")
#: These list a whole tree in one request for each thousand files.
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs")


@dataclass(frozen=True)
class Copies:
    """Sentences on how old some copies are, and on why any is not being kept up."""

    ages: tuple[str, ...] = ()
    troubles: tuple[str, ...] = ()

    @classmethod
    def of(cls, paths: Iterable[str | Path]) -> "Copies":
        mirrors = list(filter(None, map(mirror_of, paths)))
        troubles = filter(None, (mirror.trouble for mirror in mirrors))
        return cls(tuple(mirror.age_in_words() for mirror in mirrors), tuple(troubles))


class Mirror:
    def __init__(self, address: Address) -> None:
        self.address, self._root = address, address.copy
        #: The copy holds all that was there at this time. None until it first does.
        self.copied_at: float | None = None
        #: Why the last try failed, if it did.
        self.trouble: str | None = None
        self.pause = BUSY_SECONDS
        self._next_look: float | None = None
        self._system: Any = None
        self._path = ""
        self._is_followed = False
        #: False once a file's ETag was seen not to be its MD5, as under some kinds of encryption.
        self._tags_are_sums = True
        self._busy = threading.Lock()

    def poll(self, wait: bool) -> None:
        """Refresh it if it is time. Only the first time is always waited for."""
        if self._next_look is not None and time.monotonic() < self._next_look:
            return
        if wait or self._next_look is None:
            self.refresh()
        elif not self._busy.locked():
            threading.Thread(target=self.refresh, daemon=True).start()

    def refresh(self, is_followed: bool = True) -> None:
        """Bring the copy up to date.

        Unless it `is_followed`, no later look would mend a copy, so each is checked now.
        """
        with self._busy:
            self._is_followed = is_followed
            began, has_changed = time.time(), False
            try:
                has_changed = self._connect_and_copy()
            except Exception as error:  # Each library has errors of its own.
                self.trouble = self._worded(error)
                self._disconnect()
            else:
                self.copied_at, self.trouble = began, None
            # A tree that is slow to list is listed for a fifth of the time at most.
            idle = max(min(IDLE_SECONDS, 1.5 * self.pause), 4 * (time.time() - began))
            self.pause = BUSY_SECONDS if has_changed else idle
            self._next_look = time.monotonic() + self.pause

    def age_in_words(self) -> str:
        if self.copied_at is None:
            return f"{self.address} has not been copied since rlboard started."
        seconds = time.time() - self.copied_at
        age = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
        return f"The copy of {self.address} is {age} old."

    def _worded(self, error: Exception) -> str:
        if isinstance(error, InputError):
            why = str(error)
        elif isinstance(error, FileNotFoundError) and not error.__cause__:
            why = "there is no such file or folder."
        else:
            why = f"it cannot be read ({type(error).__name__}: {error})."
        why = self.address.hiding_credentials(why)
        password = self.address.user.partition(":")[2]
        values = [pair.partition("=")[2] for pair in self.address.query.split("&")]
        for secret in (password, *(value for value in values if len(value) > 5)):
            if secret:  # A library may quote it in another spelling.
                why = why.replace(secret, "***").replace(unquote(secret), "***")
        return f"{self.address}: {why}"

    def _disconnect(self) -> None:
        with suppress(Exception):
            self._system.close()
        self._system = None

    def _connect_and_copy(self) -> bool:
        """Copy the tree, connecting afresh if need be.

        A connection that was left idle may have been closed, which is no outage.
        """
        if self._system is not None:
            with suppress(Exception):
                return self._copy_tree()
            self._disconnect()
        self._system, self._path = connect(self.address)
        return self._copy_tree()

    def _copy_tree(self) -> bool:
        """Copy every wanted file.

        Returns whether anything changed. One file's trouble is raised after the rest came.
        """
        faults: list[str] = []
        listed = dict(self._wanted(faults))
        copies_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        has_changed = not faults and self._drop_all_but(listed)
        for copy, info in listed.items():
            name = copy.relative_to(self._root.parent)
            try:
                has_changed |= self._copy_file(copy, info)
            except FileNotFoundError:  # It was deleted since the listing.
                continue
            except (PermissionError, FileExistsError, NotADirectoryError, InputError) as error:
                faults.append(f"{name} cannot be copied ({error}).")
        if faults:
            raise InputError(" ".join(faults[:3]))
        if self._root not in listed:
            self._root.mkdir(parents=True, exist_ok=True)
        return has_changed

    def _wanted(self, faults: list[str]) -> Iterator[tuple[Path, Info]]:
        """Each file to copy, by where its copy belongs."""
        top = self._system.info(self._path)
        if top["type"] != "directory":
            if self._root.suffix in _WEIGHTS:
                raise InputError("it holds a model or a pickle, which rlboard never loads.")
            yield self._root, {**top, "name": self._path}
            if self._root.suffix in (".db", ".sqlite", ".sqlite3"):
                with suppress(FileNotFoundError):
                    yield Path(f"{self._root}-wal"), self._system.info(f"{self._path}-wal")
            return
        if self.address.scheme in _OBJECT_STORES:
            files = self._system.find(self._path, detail=True).values()
        else:
            files = self._walk(self._path, faults)
        for info in files:
            names = info["name"].lstrip("/").removeprefix(self._path.strip("/")).split("/")
            names = names[1:] if names[0] == "" else names
            if all(map(_is_plain_name, names)) and self._is_wanted(self._root.joinpath(*names)):
                yield self._root.joinpath(*names), info

    def _walk(self, folder: str, faults: list[str]) -> Iterator[Info]:
        """The files below a folder. fsspec's own walk would take an outage for an empty folder."""
        try:
            entries = self._system.ls(folder, detail=True)
        except FileNotFoundError:
            return
        except PermissionError:
            faults.append(f"{folder} may not be listed.")
            return
        for info in entries:
            name = info["name"].rstrip("/")
            if info["type"] == "link":
                with suppress(FileNotFoundError):
                    target = self._system.info(name)
                    if target["type"] == "file":
                        yield target
            elif info["type"] != "directory":
                yield info
            elif name != folder.rstrip("/") and _is_searched(name.rpartition("/")[2]):
                yield from self._walk(name, faults)

    def _is_wanted(self, copy: Path) -> bool:
        """Whether a search of the folder would read it, were the folder on this machine."""
        *folders, name = copy.relative_to(self._root).parts
        if not all(map(_is_searched, folders)) or name.startswith("."):
            return False
        holders = (above.parent for above in copy.parents if above.name in ("metrics", "params"))
        runs = [copy.parent] if name == mlflow_files.META else holders
        if name == CORRECTIONS_FILE or any(map(mlflow_files.is_run, runs)):
            return copy.suffix not in _WEIGHTS
        return may_hold_data(copy.parent, name.removesuffix("-wal"))

    def _drop_all_but(self, listed: Mapping[Path, Info]) -> bool:
        copies = [Path(folder, name) for folder, _, names in os.walk(self._root) for name in names]
        gone = [copy for copy in copies if copy not in listed and self._is_wanted(copy)]
        log = Path(f"{self._root}-wal")
        if log not in listed and os.path.isfile(log):
            gone.append(log)
        has_changed = any(copy.stat().st_size for copy in gone)  # SQLite leaves empty ones.
        for copy in gone:
            copy.unlink(missing_ok=True)
            _mark_of(copy).unlink(missing_ok=True)
        return has_changed

    def _copy_file(self, copy: Path, info: Info) -> bool:
        size, modified = info["size"], _modified(info)
        limits.check_size(copy, size or 0, limits.FILE_BYTES)
        before = copy.stat() if os.path.isfile(copy) else None
        is_same = False
        if before and before.st_size == size:
            is_same = modified is None or abs(before.st_mtime - modified) < 1e-3
            # Dates are in whole seconds, so a file that was copied at once may have changed since.
            is_settled = modified is not None and abs(before.st_ctime - modified) > 2
            if is_same and is_settled and not self._is_check_due(copy):
                return False
        may_go_on = is_same or (before and before.st_size < (size or 0))
        is_extended = (
            may_go_on and not copy.name.endswith(_NEVER_APPENDED) and self._extend(copy, info)
        )
        if not (is_extended and self._is_trusted(copy, info)):
            self._replace(copy, info)
        if modified is not None and copy.stat().st_mtime != modified:
            os.utime(copy, (modified, modified))
        return not is_same

    def _is_trusted(self, copy: Path, info: Info) -> bool:
        """Whether a copy that was extended may stand, though its middle was not fetched again."""
        if tag := self._sum_in(info):
            if _md5(copy) != tag:
                return False
            _mark_of(copy).unlink(missing_ok=True)
        return not self._is_check_due(copy)

    def _is_check_due(self, copy: Path) -> bool:
        try:
            checked, grew = int(_mark_of(copy).read_text() or 0), _mark_of(copy).stat().st_mtime
        except FileNotFoundError:
            return False
        is_still = time.time() - grew >= STILL_SECONDS
        return not self._is_followed or is_still or copy.stat().st_size >= 2 * checked

    def _sum_in(self, info: Info) -> str | None:
        """The file's MD5, if it is known.

        S3 gives the MD5 of a file that was uploaded in one part.
        """
        tag = str(info.get("ETag", "")).strip('"')
        return tag if self._tags_are_sums and re.fullmatch("[0-9a-f]{32}", tag) else None

    def _extend(self, copy: Path, info: Info) -> bool:
        """Fetch only the new bytes. Returns False if the old ones are not as they were."""
        with copy.open("r+b") as file:
            had = file.seek(0, os.SEEK_END)
            if had > info["size"]:
                return False
            for start in {0, max(0, had - SAMPLE_BYTES)} if had else ():
                file.seek(start)
                sample = file.read(min(SAMPLE_BYTES, had - start))
                if (
                    self._system.cat_file(info["name"], start=start, end=start + len(sample))
                    != sample
                ):
                    return False
            # Nobody edits a binary log, and what the samples cover has been compared whole.
            is_binary = events.has_event_name(copy.name) or copy.suffix == ".wandb"
            if 2 * SAMPLE_BYTES < had < info["size"] and not is_binary:
                mark = _mark_of(copy)
                if mark.exists():
                    mark.touch()
                else:
                    mark.write_text(str(had))
            file.seek(had)
            self._fetch(info, file)
        return True

    def _replace(self, copy: Path, info: Info) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        # A search passes over hidden folders.
        with tempfile.TemporaryDirectory(prefix=".", dir=copies_folder()) as folder:
            part = Path(folder, "part")
            with part.open("wb") as file:
                if info["size"] is None:
                    file.write(self._system.cat_file(info["name"]))
                else:
                    self._fetch(info, file)
            tag = self._sum_in(info)
            if tag and tag != _md5(part):
                self._tags_are_sums = False
            part.replace(copy)
        _mark_of(copy).unlink(missing_ok=True)

    def _fetch(self, info: Info, file: BinaryIO) -> None:
        """From where `file` stands to the size that was listed."""
        while file.tell() < info["size"]:
            start = file.tell()
            end = min(info["size"], start + _PIECE_BYTES)
            data = self._system.cat_file(info["name"], start=start, end=end)
            if len(data) >= info["size"]:  # A web server may ignore the range.
                data = data[start:]
            if not data:
                raise InputError("it became shorter while it was being copied")
            file.write(data)


def _mark_of(copy: Path) -> Path:
    """The hidden file that marks a copy as unchecked.

    It holds the size at which the copy was last known to be right, and is dated as it grows.
    """
    return copy.with_name(f".{hashlib.sha256(os.fsencode(copy.name)).hexdigest()[:16]}.unchecked")


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _is_plain_name(name: str) -> bool:
    """Whether it is one name in a path.

    An object's key can hold anything, and must not lead out of the copy's folder.
    """
    return name not in ("", ".", "..") and "\0" not in name and Path(name).name == name


def _is_searched(folder: str) -> bool:
    return folder == HYDRA.parts[0] or not (folder.startswith(".") or folder in NOT_DATA)


def _modified(info: Info) -> float | None:
    for key in ("mtime", "LastModified", "last_modified"):
        if isinstance(info.get(key), datetime):
            return float(info[key].timestamp())
        if isinstance(info.get(key), int | float):
            return float(info[key])
    with suppress(ValueError):  # A web server's header.
        return parsedate_to_datetime(info.get("Last-Modified", "")).timestamp()
    return None


#: By the path of its copy. Only these know an address's credentials.
_mirrors: dict[Path, Mirror] = {}


def mirror_of(given: str | os.PathLike[str]) -> Mirror | None:
    """That of an address or of its copy, and None for any other path. Nothing is fetched."""
    address = parse(given) if is_address(given) else address_of(Path(given))
    if address is None:
        return None
    mirror = _mirrors.setdefault(address.copy, Mirror(address))
    if is_address(given) and mirror.address != address:
        mirror = _mirrors[address.copy] = Mirror(address)
    return mirror


def fetched(given: str | os.PathLike[str]) -> Path:
    """As `absolute`, and the copy of an address is first brought up to date."""
    mirror = mirror_of(given) if is_address(given) else None
    if mirror is not None:
        mirror.refresh(is_followed=False)
        if mirror.trouble:
            raise InputError(mirror.trouble)
    return absolute(given)
