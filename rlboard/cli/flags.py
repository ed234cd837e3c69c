"""The flags that commands share: how to read files, and how to read and rank battles."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

from db.decoding.conventions import Conventions, Decimal
from db.decoding.corrections import MEANINGS, ROLES, Corrections
from db.errors import InputError

if TYPE_CHECKING:
    from arena.ranking.leaderboard import RankOptions

AuditFlag = Annotated[
    bool,
    typer.Option(
        "--audit", help="Check the judges for bias, and how easily the ranking could change."
    ),
]


Command: TypeAlias = Callable[..., None]
RankingFlags: TypeAlias = tuple[Conventions, "RankOptions"]

#: The kind of source that a command reads, unless it reads every kind.
_READS = {
    "curve": "runs",
    "compare": "runs",
    "sweep": "runs",
    "explain": "rollouts",
    "score": "evals",
    "rank": "battles",
    "rebuild": "battles",
    "agent": "calls",
}


def with_reading_flags(command: Command, name: str) -> Command:
    kinds = [_READS[name]] if name in _READS else list(ROLES)
    return _with_flags(command, "conventions", reading_flags(kinds))


def with_ranking_flags(command: Command) -> Command:
    return _with_flags(command, "ranking", _ranking)


def _with_flags(command: Command, name: str, make: Callable[..., object]) -> Command:
    """Add flags to a command.

    The parameters of `make` take the place of the command's `name`, which is made of them.
    """
    flags, own = inspect.signature(make).parameters, inspect.signature(command).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        given[name] = make(**{flag: given[flag] for flag in flags})
        command(**{parameter: given[parameter] for parameter in own})

    added = [parameter for flag, parameter in flags.items() if flag not in own]
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for written in own.values()
        for parameter in (added if written.name == name else [written])
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def option(value: str, meaning: str) -> Any:
    """A flag that takes a `value`. It is named after its parameter."""
    return typer.Option(metavar=value, help=meaning)


def reading_flags(kinds: Sequence[str]) -> Callable[..., Conventions]:
    """A function whose parameters are the flags that say how files of these kinds are read."""
    roles = "rlboard describe shows the roles."
    if len(kinds) == 1:
        roles = f"The roles are {', '.join(ROLES[kinds[0]])}."
    meanings = dict.fromkeys(each for kind in kinds for each in MEANINGS.get(kind, ()))
    about_column = f"Which column plays a role. {roles} May be repeated."
    about_means = f"What a value means: {', '.join(meanings)}. May be repeated."

    def conventions(
        column: Annotated[list[str] | None, option("ROLE=NAME", about_column)] = None,
        means: Annotated[
            list[str] | None,
            typer.Option(metavar="VALUE=MEANING", help=about_means, hidden=not meanings),
        ] = None,
        records: Annotated[
            str | None, option("KEY.KEY", "Where the records of a nested file are.")
        ] = None,
        lower: Annotated[bool, typer.Option("--lower-is-better", help="Lower values win.")] = False,
        higher: Annotated[
            bool, typer.Option("--higher-is-better", help="Higher values win.")
        ] = False,
        decimal: Annotated[
            Decimal | None, typer.Option(help="The decimal mark, where 1,234 could be either.")
        ] = None,
        day_first: Annotated[
            bool | None,
            typer.Option(
                "--day-first/--month-first", help="How to read a date such as 01/02/2024."
            ),
        ] = None,
        encoding: Annotated[
            str | None, option("NAME", "The encoding of text that is not Unicode.")
        ] = None,
        sheet: Annotated[str | None, option("NAME", "The sheet to read in a workbook.")] = None,
    ) -> Conventions:
        if lower and higher:
            raise InputError("Give --lower-is-better or --higher-is-better, not both.")
        corrections = Corrections(
            records=records,
            better="lower" if lower else "higher" if higher else None,
            columns=tuple(split(text, "=", "--column takes ROLE=NAME") for text in column or ()),
            means=tuple(map(_meaning, means or ())),
        )
        return Conventions(decimal, day_first, encoding, sheet).stating(corrections.checked(kinds))

    return conventions


def _meaning(text: str) -> tuple[str, str]:
    """Split VALUE=MEANING.

    A value may hold an equals sign, as in A=B, or be empty. A meaning cannot.
    """
    value, found, meaning = text.rpartition("=")
    if not found:
        raise InputError(f"--means takes VALUE=MEANING, not {text!r}.")
    return value, meaning.strip().lower()


def _ranking(
    conventions: Conventions,
    a: Annotated[str | None, option("COL", "The column that names one side.")] = None,
    b: Annotated[str | None, option("COL", "The column that names the other.")] = None,
    winner: Annotated[str | None, option("COL", "The column that says who won.")] = None,
    scores: Annotated[
        str | None,
        option("COL_A:COL_B", "The columns of each side's score; the higher wins."),
    ] = None,
    a_wins: Annotated[str | None, option("VALUE", "The verdict that means side A won.")] = None,
    b_wins: Annotated[str | None, option("VALUE", "The verdict that means side B won.")] = None,
    tie: Annotated[
        list[str] | None, option("VALUE", "A verdict that means a tie. May be repeated.")
    ] = None,
    pair: Annotated[
        str | None,
        option(
            "COL",
            "The column that names both sides, as 'x vs y' or 'x_y'.",
        ),
    ] = None,
    swapped: Annotated[
        str | None,
        option(
            "COL|none",
            "The column that is true where the sides were shown the other way round. A verdict "
            "such as left or A is then turned round, and one that names a model is not. By "
            "default a column such as swapped turns left and right round; none ignores it.",
        ),
    ] = None,
    weight: Annotated[
        str | None,
        option(
            "COL|none",
            "The column that says how many battles each row stands for. By default it is the one "
            "called count; none counts each row once.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        option(
            "COL|none",
            "Battles with the same value in this column count as one piece of evidence in the "
            "intervals. Default: the prompt, if there are 30 or more.",
        ),
    ] = None,
    ci: Annotated[
        Literal["auto", "bootstrap", "sandwich", "none"],
        typer.Option(help="How to get the 95% intervals."),
    ] = "auto",
    rounds: Annotated[int, option("N", "Bootstrap rounds.")] = 1000,
    seed: Annotated[int, option("N", "Seed of the bootstrap.")] = 0,
    where: Annotated[
        list[str] | None,
        option("COL=VALUE", "Count only matching battles. May be repeated."),
    ] = None,
    control: Annotated[
        list[str] | None,
        option(
            "COL_A:COL_B",
            "Remove the effect of a trait of the answers from the ratings, such as "
            "length_a:length_b. May be repeated.",
        ),
    ] = None,
    anchor: Annotated[
        list[str] | None,
        option("NAME=RATING", "Hold a model at this rating. May be repeated."),
    ] = None,
    min_battles: Annotated[
        int, option("N", "List only models with at least this many battles.")
    ] = 0,
    since: Annotated[str | None, option("DATE", "Count battles from this day on.")] = None,
    until: Annotated[str | None, option("DATE", "Count battles up to the end of this day.")] = None,
    models: Annotated[
        Path | None,
        option(
            "FILE",
            "A table that renames, describes or hides models. It has a model column, and any of "
            "alias, organisation and hidden.",
        ),
    ] = None,
    people: Annotated[
        list[str] | None,
        option(
            "GLOB",
            "The judges who are people: a name, in which * stands for any text. Every other judge "
            "is then checked against them, and its ratings corrected. May be repeated.",
        ),
    ] = None,
) -> RankingFlags:
    from arena.fitting.intervals import IntervalOptions
    from arena.ranking.leaderboard import RankOptions
    from rlboard.kinds.arena.options import battle_columns, read_models

    sides = None if scores is None else split(scores, ":", "--scores takes COL_A:COL_B")
    stated = battle_columns(a, b, winner, sides, a_wins, b_wins, tie, pair, swapped, weight)
    options = RankOptions(
        IntervalOptions(ci, cluster, rounds, seed),
        where=tuple(split(text, "=", "--where takes COLUMN=VALUE") for text in where or ()),
        controls=tuple(split(text, ":", "--control takes COL_A:COL_B") for text in control or ()),
        anchors=tuple(_anchors(anchor or []).items()),
        min_battles=min_battles,
        since=since,
        until=until,
        models=read_models(models, conventions),
        people=tuple(people or ()),
    )
    return conventions.stating(conventions.corrections.over(stated)), options


def split(text: str, separator: str, usage: str) -> tuple[str, str]:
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
