"""Choose a port, and tell the user how to reach it."""

import errno
import getpass
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Mapping

from db.errors import InputError

_EVERYWHERE = ("0.0.0.0", "::", "", None)


def free_port(host: str, first: int) -> int:
    """`first` if it is free, else the next one that is."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in range(first, min(first + 200, 65_536)):
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
        else:
            return port
    raise InputError(f"No port from {first} up is free. Choose another with --port.")


def ssh_line(host: str, port: int, environment: Mapping[str, str]) -> str | None:
    """The command that brings the port to the user's own machine, in an ssh session."""
    connection = environment.get("SSH_CONNECTION", "").split()
    if len(connection) != 4:
        return None
    _, _, server, ssh_port = connection
    option = "" if ssh_port == "22" else f" -p {ssh_port}"
    user = environment.get("USER") or getpass.getuser()
    return f"ssh -L {port}:{host}:{port}{option} {user}@{server}"


def announce(host: str | None, port: int, sub_path: str) -> None:
    local = "127.0.0.1" if host in _EVERYWHERE else f"[{host}]" if ":" in str(host) else str(host)
    path = f"/{sub_path.strip('/')}" if sub_path.strip("/") else ""
    url = f"http://{local}:{port}{path}"
    lines = [f"rlboard is at {url}"]
    if line := ssh_line(local, port, os.environ):
        lines += ["To reach it from your own machine, run this there:", f"  {line}"]
        lines.append(f"and open http://localhost:{port}{path}")
    elif sys.stdout.isatty() and _has_screen():
        threading.Timer(0.3, webbrowser.open, [url]).start()
    print("\n".join(lines), flush=True)


def _has_screen() -> bool:
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
