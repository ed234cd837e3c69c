"""What programs can rely on today, in the notation of pins.py."""

import os
from contextlib import chdir
from typing import Literal, get_args, get_origin
from unittest.mock import patch

from rlboard.engine.settings import Settings
from tests.docs.example_files import write_example_files
from tests.promises.surface_cli import commands, printed
from tests.promises.surface_http import routes
from tests.promises.surface_python import library


def whole_surface(folder):
    """Keys that no type declares are found by running everything on simulated files."""
    theirs = {field.alias for field in Settings.model_fields.values()}
    environment = {name: value for name, value in os.environ.items() if name not in theirs}
    environment["RLBOARD_STORE"] = str(folder / "store.db")
    with patch.dict(os.environ, environment, clear=True), chdir(folder):
        write_example_files(folder)
        return settings() | commands() | printed(folder) | library() | routes(folder)


def settings():
    facts = set()
    for field in Settings.model_fields.values():
        facts.add(field.alias if field.default_factory else f"{field.alias}={field.default!r}")
        if field.is_required():
            facts.add(f"needs {field.alias}")
        for kind in (field.annotation, *get_args(field.annotation)):
            if get_origin(kind) is Literal:
                facts |= {f"{field.alias} takes {word}" for word in get_args(kind)}
    return {"settings": facts}
