"""`rlboard serve`, which is also what plain `rlboard` does."""

from contextlib import suppress
from typing import Annotated

import typer

from rlboard.cli.output import warn


def serve(
    paths: Annotated[
        list[str] | None, typer.Argument(help="Files and folders to follow.", show_default=False)
    ] = None,
    port: Annotated[
        int, typer.Option(min=1, max=65_535, help="If it is busy, the next free one is used.")
    ] = 8501,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    project: Annotated[
        str | None, typer.Option(help="Add the paths to this project, and open it.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open on simulated data.")] = False,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="With no token, let in anyone who can connect.")
    ] = False,
) -> None:
    """Open the dashboard on training logs, battle logs and agent databases."""
    from rlboard.address import free_port
    from rlboard.runtime import Launch, Runtime, install
    from rlboard.server import run
    from rlboard.settings import load_settings

    install(Runtime(load_settings(), Launch(paths or (), project, demo, no_auth)))
    free = free_port(host, port)
    if free != port:
        warn(f"Port {port} is busy, so {free} is used.")
    with suppress(KeyboardInterrupt):
        run(host, free)
