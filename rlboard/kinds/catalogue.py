"""Every question there is. A new one in this package becomes a route of the API by itself."""

import inspect
import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

from rlboard.engine.project import Question


def every_question() -> list[type[Question[Any]]]:
    found = pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}.")
    modules = [import_module(module.name) for module in found]
    return [
        kind
        for module in modules
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__
        and issubclass(kind, Question)
        and not inspect.isabstract(kind)
    ]
