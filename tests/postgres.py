"""A real PostgreSQL server in a temporary folder, on a free loopback port."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psycopg2

from tests.serving import free_port

_numbers = count()


def programs():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return Path(found[0]).parent if found[0] else None


@dataclass
class Postgres:
    folder: Path
    port: int

    def run(self, program, *arguments):
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.run("pg_ctl", "-w", "-m", "fast", "stop")

    def new_database(self):
        server, name = f"postgresql://test@127.0.0.1:{self.port}", f"test{next(_numbers)}"
        connection = psycopg2.connect(f"{server}/postgres")
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        connection.close()
        return f"{server}/{name}"


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        server = Postgres(Path(folder), free_port())
        server.run("initdb", "--no-sync", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale")
        server.start()
        try:
            yield server
        finally:
            server.stop()
