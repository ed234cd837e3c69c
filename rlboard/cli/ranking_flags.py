"""The flags that say how to read and rank battles, for every command that ranks."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from db.errors import InputError

if TYPE_CHECKING:
    from arena.ranking.leaderboard import RankOptions
    from db.readers.battles.layout import Columns

AuditFlag = Annotated[
    bool, typer.Option("--audit", help="Check the judges, and how firm the order is.")
]


def with_ranking_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The flags take the place of the command's parameters `columns` and `options`."""
    flags, own = inspect.signature(_chosen).parameters, inspect.signature(command)

    @wraps(command)
    def run(**given: Any) -> None:
        columns, options = _chosen(**{name: given.pop(name) for name in flags})
        command(columns=columns, options=options, **given)

    instead = {"columns": list(flags.values()), "options": []}
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, written in own.parameters.items()
        for parameter in instead.get(name, [written])
    ]
    vars(run)["__signature__"] = own.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(flag: str, value: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=value, help=meaning)


def _chosen(
    a: Annotated[str | None, _option("--a", "COL", "The column that names one side.")] = None,
    b: Annotated[str | None, _option("--b", "COL", "The column that names the other.")] = None,
    winner: Annotated[str | None, _option("--winner", "COL", "The column of verdicts.")] = None,
    scores: Annotated[
        str | None, _option("--scores", "COL_A:COL_B", "Each side's score; the higher wins.")
    ] = None,
    a_wins: Annotated[
        str | None, _option("--a-wins", "VALUE", "The verdict that means side A won.")
    ] = None,
    b_wins: Annotated[
        str | None, _option("--b-wins", "VALUE", "The verdict that means side B won.")
    ] = None,
    tie: Annotated[str | None, _option("--tie", "VALUE", "The verdict that means a tie.")] = None,
    cluster: Annotated[
        str | None,
        _option("--cluster", "COL|none", "What to resample. By default the prompt, from 30 up."),
    ] = None,
    ci: Annotated[
        Literal["auto", "bootstrap", "sandwich", "none"],
        typer.Option(help="How to get the 95% intervals."),
    ] = "auto",
    rounds: Annotated[int, _option("--rounds", "N", "Bootstrap rounds.")] = 1000,
    seed: Annotated[int, _option("--seed", "N", "Seed of the bootstrap.")] = 0,
    where: Annotated[
        list[str] | None,
        _option("--where", "COL=VALUE", "Count only matching battles. May be repeated."),
    ] = None,
    control: Annotated[
        list[str] | None,
        _option(
            "--control", "COL_A:COL_B", "Rate as at equal length or the like. May be repeated."
        ),
    ] = None,
    anchor: Annotated[
        list[str] | None,
        _option("--anchor", "NAME=RATING", "Hold a model at this rating. May be repeated."),
    ] = None,
    min_battles: Annotated[
        int, _option("--min-battles", "N", "List only models with this many battles.")
    ] = 0,
    since: Annotated[
        str | None, _option("--since", "DATE", "Count battles from this day on.")
    ] = None,
    until: Annotated[
        str | None, _option("--until", "DATE", "Count battles up to the end of this day.")
    ] = None,
    models: Annotated[
        Path | None, _option("--models", "FILE", "A table of model, alias, organisation, hidden.")
    ] = None,
) -> tuple["Columns", "RankOptions"]:
    with _no_collection():
        from arena.fitting.intervals import IntervalOptions
        from arena.ranking.leaderboard import RankOptions
        from db.readers.battles.layout import Columns
        from rlboard.kinds.arena.ranking import read_models

    sides = None if scores is None else _split(scores, ":", "--scores takes COL_A:COL_B")
    options = RankOptions(
        IntervalOptions(ci, cluster, rounds, seed),
        where=tuple(_split(text, "=", "--where takes COLUMN=VALUE") for text in where or ()),
        controls=tuple(_split(text, ":", "--control takes COL_A:COL_B") for text in control or ()),
        anchors=tuple(_anchors(anchor or []).items()),
        min_battles=min_battles,
        since=since,
        until=until,
        models=read_models(models),
    )
    return Columns(a, b, winner, sides, a_wins, b_wins, tie), options


@contextmanager
def _no_collection() -> Iterator[None]:
    """Imports make many objects and no garbage, so searching them for some only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _split(text: str, separator: str, usage: str) -> tuple[str, str]:
    left, found, right = text.partition(separator)
    if not (left and found):
        raise InputError(f"{usage}, not {text!r}.")
    return left, right


def _anchors(written: list[str]) -> dict[str, float]:
    anchors: dict[str, float] = {}
    for text in written:
        # A model's name may hold an equals sign, as in lr=0.1; a rating cannot.
        name, _, number = text.rpartition("=")
        try:
            rating = float(number if name else "")
        except ValueError:
            raise InputError(f"--anchor takes NAME=RATING, not {text!r}.") from None
        if name in anchors and anchors[name] != rating:
            raise InputError(f"--anchor gives {name} two different ratings.")
        anchors[name] = rating
    return anchors
