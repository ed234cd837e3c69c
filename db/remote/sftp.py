"""SFTP with the hosts that `ssh` knows. fsspec's own would trust any host's key."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem

from db.errors import InputError

_CONNECT_SECONDS, _READ_SECONDS = 10, 30


class _RefuseUnknown(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    def missing_host_key(self, client: Any, hostname: str, key: Any) -> None:
        raise InputError(
            f"the key of {hostname} is not in ~/.ssh/known_hosts. Connect once with ssh, and "
            "check the key that it shows."
        )


class VerifiedSFTP(SFTPFileSystem):  # type: ignore[misc]
    cachable = False

    @classmethod
    def at(cls, host: str, user: str, password: str) -> "VerifiedSFTP":
        """Connect to a host. `~/.ssh/config` supplies what the address leaves out."""
        place, config = urlsplit(f"//{host}"), paramiko.SSHConfig()
        file = Path.home() / ".ssh" / "config"
        if file.is_file():
            config = paramiko.SSHConfig.from_path(file)
        known = config.lookup(place.hostname or "")
        return cls(
            known["hostname"],
            port=place.port or int(known.get("port", 22)),
            username=user or known.get("user"),
            password=password or None,
            key_filename=list(filter(os.path.isfile, known.get("identityfile", ()))),
        )

    def _connect(self) -> None:
        self.client = paramiko.SSHClient()
        self.client.load_system_host_keys()
        for file in filter(os.path.isfile, ["/etc/ssh/ssh_known_hosts"]):
            self.client.load_system_host_keys(file)
        self.client.set_missing_host_key_policy(_RefuseUnknown())
        try:
            self.client.connect(self.host, timeout=_CONNECT_SECONDS, **self.ssh_kwargs)
            self.ftp = self.client.open_sftp()
        except BaseException:
            self.close()
            raise
        self.ftp.get_channel().settimeout(_READ_SECONDS)

    def close(self) -> None:
        self.client.close()

    def ls(self, path: str, detail: bool = True) -> list[dict[str, Any]]:
        """List a folder. fsspec's own takes a connection that ends for the end of the list."""
        return [self._decode_stat(status, path) for status in self.ftp.listdir_attr(path)]

    def cat_file(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        """Read a range of a file.

        It asks for all the packets at once, and does not wait for each in turn.
        """
        with self.ftp.open(path, "rb") as file:
            size = (file.stat().st_size if end is None else end) - start
            return b"".join(file.readv([(start, size)])) if size > 0 else b""
