"""`rlboard serve`, which is also what plain `rlboard` does."""

import gc
import inspect
import sys
from contextlib import AbstractAsyncContextManager, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.corrections import ROLES
from db.errors import StoreError
from rlboard.cli.flags import reading_flags, with_reading_flags
from rlboard.render.terminal import warn


def serve(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files and folders of training logs, evaluations, battles or agents.",
            show_default=False,
        ),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            min=1,
            max=65_535,
            help="The port to listen on. If it is busy, the next free one is used.",
        ),
    ] = 8501,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    project: Annotated[
        str | None, typer.Option(help="Add the paths to this project, and open it.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open on simulated data.")] = False,
    no_auth: Annotated[
        bool,
        typer.Option(
            "--no-auth", help="If RLBOARD_TOKEN is not set, let in anyone who can connect."
        ),
    ] = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Open the dashboard, and follow your files as they grow."""
    gc.set_threshold(1_000_000)  # More objects than its imports make. It is lowered once it runs.
    from rlboard.engine.first_read import start_first_read
    from rlboard.engine.settings import load_settings
    from rlboard.server.access import Access

    settings = load_settings().overruled_by(conventions.meant_for(list(map(Path, paths or ()))))
    access = Access.of(settings, paths or (), no_auth)
    first_read = start_first_read(settings, paths or settings.followed, project, access.may_read)

    # The files are being read while these are imported.
    _import_streamlit()
    from rlboard.server.app import free_port, run
    from rlboard.server.runtime import Launch, Runtime
    from rlboard.shell.host import install

    install(Runtime(settings, Launch(paths or (), project, demo, no_auth), first_read))
    free = free_port(host, port)
    if free != port:
        warn(f"Port {port} is busy, so {free} is used.")
    with suppress(KeyboardInterrupt):
        run(host, free)


def _import_streamlit() -> None:
    """With Plotly hidden, or a third of its time would go on a theme that no chart has."""
    if "plotly" not in sys.modules:
        sys.modules["plotly"] = None  # type: ignore[assignment]
        try:
            import_module("streamlit")
        finally:
            del sys.modules["plotly"]


def lifespan(app: object) -> AbstractAsyncContextManager[None]:
    """For `streamlit run app.py -- PATH...`, which takes the same arguments as this command."""
    from rlboard.engine.settings import load_settings
    from rlboard.server import app as server
    from rlboard.server.runtime import Launch, Runtime
    from rlboard.shell.host import install

    parser = typer.Typer(add_completion=False)
    parser.command()(with_reading_flags(serve, "serve"))
    arguments = sys.argv[1:] if sys.argv[0].endswith("app.py") else []
    given = typer.main.get_command(parser).make_context("app.py", arguments).params
    launch = Launch(given["paths"] or (), given["project"], given["demo"], given["no_auth"])
    try:
        make = reading_flags(list(ROLES))
        flags = make(**{name: given[name] for name in inspect.signature(make).parameters})
        flags = flags.meant_for(list(map(Path, launch.paths)))
        install(Runtime(load_settings().overruled_by(flags), launch))
    except (ValueError, StoreError) as error:
        warn(error)
        raise SystemExit(2) from None
    return server.lifespan(app)


COMMANDS = (serve,)
