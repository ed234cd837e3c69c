"""`rlboard rank`: a leaderboard from battle logs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from db.errors import InputError
from rlboard.cli.audit import print_audit, print_plan
from rlboard.cli.output import JsonFlag, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from arena.leaderboard import Leaderboard


def _option(flag: str, value: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=value, help=meaning)


def rank(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Battle logs, folders of them, or a genarena tree."),
    ],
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
    audit: Annotated[
        bool, typer.Option("--audit", help="Check the judges, and how firm the order is.")
    ] = False,
    plan: Annotated[bool, typer.Option("--next", help="Say which battles to run next.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Rate and rank models from their battles, with intervals."""
    with _no_collection():
        from rlboard import ranking

    conditions: dict[str, list[str]] = {}
    for condition in where or ():
        column, value = _split(condition, "=", "--where takes COLUMN=VALUE")
        conditions.setdefault(column, []).append(value)
    with progress("Ranking"):
        board = ranking.rank(
            paths,
            a=a,
            b=b,
            winner=winner,
            scores=None if scores is None else _split(scores, ":", "--scores takes COL_A:COL_B"),
            a_wins=a_wins,
            b_wins=b_wins,
            tie=tie,
            cluster=cluster,
            ci=ci,
            rounds=rounds,
            seed=seed,
            where=conditions,
            control=[_split(pair, ":", "--control takes COL_A:COL_B") for pair in control or ()],
            anchor=_anchors(anchor or []),
            min_battles=min_battles,
            since=since,
            until=until,
            models=models,
            audit=audit,
            plan=plan,
        )
    if as_json:
        print_json({key: part for key, part in asdict(board).items() if part is not None})
    else:
        print_board(board)
        _print_review(board)
    warn(*board.notes, most=len(board.notes))
    rows = board.skipped_rows[:20]
    warn(*rows)
    if board.skipped > len(rows):
        warn(f"... and {board.skipped - len(rows):,} more skipped.")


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


def print_board(board: "Leaderboard") -> None:
    from arena.wording import describe_control, describe_intervals
    from rlboard.exports import text_columns

    filled = text_columns(board)
    say(board.headline + "\n")
    print_table(
        list(filled),
        zip(*filled.values(), strict=True),
        text_columns=2 + ("Organisation" in filled),
    )
    say("\n" + describe_intervals(board.ci))
    for control in board.controls:
        say(describe_control(control))


def _print_review(board: "Leaderboard") -> None:
    for name, show in (("audit", print_audit), ("plan", print_plan)):
        if part := getattr(board, name, None):
            say()
            show(part)
