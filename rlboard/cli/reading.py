"""The flags that settle an ambiguous file, for every command that reads files."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from db.decoding.conventions import Conventions, Decimal, stating

_FLAGS = {
    "decimal": Annotated[
        Decimal | None, typer.Option(help="The decimal mark, where 1,234 could be either.")
    ],
    "day_first": Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024."),
    ],
    "encoding": Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of text that is not Unicode.")
    ],
    "sheet": Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet to read in a workbook.")
    ],
}


def with_reading_flags(command: Callable[..., None], settings: bool = False) -> Callable[..., None]:
    """With `settings`, a flag that is left out is taken from them."""

    @wraps(command)
    def run(**options: Any) -> None:
        given = {name: value for name in _FLAGS if (value := options.pop(name)) is not None}
        if settings:
            from rlboard.settings import load_settings

            given = vars(load_settings().conventions) | given
        with stating(Conventions(**given)):
            command(**options)

    own = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _FLAGS.items()
    ]
    vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
    run.__annotations__ = command.__annotations__ | _FLAGS
    return run
