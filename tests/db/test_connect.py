import sqlite3
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

from db.decoding.disk import read_only_uri
from db.store.connect import on_network_file_system


class Posix(PurePosixPath):
    def resolve(self):
        return self


class Windows(PureWindowsPath):
    def resolve(self):
        return self


MOUNTS = [
    ("/", "ext4", "rw"),
    ("/team home", "nfs4", "rw"),
    ("/team home/fast", "xfs", "rw"),
    ("/Volumes/share", "smbfs", "rw,nosuid"),
    ("/Volumes/old", "afpfs", "rw"),
    ("/Volumes/box", "macfuse", "rw"),
    ("/mnt/bucket", "fuse.mountpoint-s3", "rw"),
    ("/mnt/plain", "fuse", "rw"),
    ("/mnt/usb", "fuseblk", "rw"),
    ("C:\\", "NTFS", "rw,fixed"),
    ("Z:\\", "NTFS", "rw,remote"),
]


@pytest.mark.parametrize(
    ("store", "remote"),
    [
        (Posix("/var/s.db"), False),
        (Posix("/team home/me/s.db"), True),
        (Posix("/team home/fast/s.db"), False),
        (Posix("/Volumes/share/s.db"), True),
        (Posix("/Volumes/old/s.db"), True),
        (Posix("/Volumes/box/s.db"), True),
        (Posix("/mnt/bucket/s.db"), True),
        (Posix("/mnt/plain/s.db"), True),
        (Posix("/mnt/usb/s.db"), False),
        (Windows(r"C:\me\s.db"), False),
        (Windows(r"z:\me\s.db"), True),
        (Windows(r"\\server\share\s.db"), True),
    ],
    ids=str,
)
def test_network_mounts_are_told_from_local_ones(monkeypatch, store, remote):
    mounts = [SimpleNamespace(mountpoint=at, fstype=kind, opts=opts) for at, kind, opts in MOUNTS]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert on_network_file_system(store) is remote


def test_sqlite_accepts_the_address_of_a_unc_path(tmp_path):
    """Linux reads //tmp/x as /tmp/x, so the first folder can play the server."""
    database = tmp_path / "agent #1.db"
    sqlite3.connect(database).execute("PRAGMA user_version = 7").connection.close()
    uri = read_only_uri(PureWindowsPath(f"/{database}"))
    assert uri.startswith("file:////")
    assert sqlite3.connect(uri, uri=True).execute("PRAGMA user_version").fetchone() == (7,)
