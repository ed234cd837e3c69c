"""`rlboard score`: is the new model better on my benchmark?"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rlboard.cli.flags import exit_if_unread
from rlboard.render.terminal import JsonFlag, print_section, progress, say, warn

if TYPE_CHECKING:
    from rlboard.kinds.evals.section import Scoreboard


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COL", help=meaning)


def score(
    paths: Annotated[list[Path], typer.Argument(help="Evaluation results, or folders of them.")],
    model: Annotated[str | None, _column("The column that names the model.")] = None,
    item: Annotated[str | None, _column("The column that names the question or task.")] = None,
    score: Annotated[
        str | None, _column("The column or metric to compare. Default: the first or main score.")
    ] = None,
    cluster: Annotated[
        str | None,
        _column(
            "A column that marks related items, such as questions on one passage. Each cluster "
            "counts as one piece of evidence."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The model that the others have to beat. The provider may be left out: gpt-4o "
            "finds "
            "openai/gpt-4o.",
        ),
    ] = None,
    fail_on: Annotated[
        Literal["worse"] | None,
        typer.Option(help="Exit 1 if a model is clearly worse than --baseline."),
    ] = None,
    lower: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better",
            help="Which way is better. Default: guessed from the score's name.",
        ),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Say which model is better on a benchmark.

    It reads each model's result on each item: logs of Inspect, lm-evaluation-harness or promptfoo,
    or a table with a model, an item and a score.

    The exit code is 2 if a file that you named cannot be read, or if --fail-on is given and a
    model could not be compared with the baseline.
    """
    from db.readers.samples.results import Columns
    from rlboard.kinds.evals.scoring import score_files
    from rlboard.kinds.evals.section import scoreboard_section

    if fail_on and baseline is None:
        raise InputError("--fail-on worse needs --baseline NAME, the model to be no worse than.")
    if markdown and as_json:
        raise InputError("Give --markdown or --json, not both.")
    better = None if lower is None else "lower" if lower else "higher"
    with progress("Reading the results"):
        columns = Columns(model, item, score, cluster)
        board = score_files(paths, columns, baseline, better, conventions)
    if markdown:
        say(board.to_markdown().rstrip())
    else:
        print_section(scoreboard_section(board), asdict(board) if as_json else None)
    if fail_on:
        _gate(board)
    exit_if_unread(paths, board.failures)


def _gate(board: "Scoreboard") -> None:
    """A gate that could not have tripped must not pass for one that found nothing."""
    baseline = str(board.baseline)
    worse, tested, untested = [], set(), []
    for each in board.benchmarks:
        pairs = {p.b if p.a == baseline else p.a: p for p in each.pairs_of(baseline)}
        for name in (model.name for model in each.models if model.name != baseline):
            if name not in pairs or pairs[name].ci_lower is None:
                untested.append((name, each.name))
                continue
            tested.add(name)
            if pairs[name].winner == baseline:
                worse.append(f"{name} is clearly worse than {baseline} on {each.name}.")
    why = f"it shares too few scored items with {baseline}"
    warn(*(f"--fail-on worse cannot trip for {name} on {on}: {why}." for name, on in untested))
    if worse:
        warn(*worse)
        raise typer.Exit(1)
    if not tested or any(name not in tested for name, _ in untested):
        raise InputError(
            f"Not every model could be compared with {baseline}, so --fail-on does not pass."
        )


COMMANDS = (score,)
