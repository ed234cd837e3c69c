"""`rlboard score`: is the new model better on my benchmark?"""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rlboard.cli.flags import option
from rlboard.cli.gate import PartialFlag, finish, gates_among
from rlboard.cli.watch import WatchFlag, keep_answering
from rlboard.render.terminal import JsonFlag, print_section, progress, say

if TYPE_CHECKING:
    from rlboard.engine.project import Project
    from rlboard.kinds.evals.section import Scoreboard

GATES = ("worse",)


def score(
    paths: Annotated[list[Path], typer.Argument(help="Evaluation results, or folders of them.")],
    model: Annotated[str | None, option("COL", "The column that names the model.")] = None,
    item: Annotated[
        str | None, option("COL", "The column that names the question or task.")
    ] = None,
    score: Annotated[
        str | None,
        option("COL", "The column or metric to compare. Default: the first or main score."),
    ] = None,
    cluster: Annotated[
        str | None,
        option(
            "COL",
            "A column that marks related items, such as questions on one passage. Each cluster "
            "counts as one piece of evidence.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        option(
            "NAME",
            "The model that the others have to beat. The provider may be left out: gpt-4o "
            "finds openai/gpt-4o.",
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None, option("worse", "Exit 1 if a model is clearly worse than --baseline.")
    ] = None,
    allow_partial: PartialFlag = False,
    history: Annotated[
        bool,
        typer.Option(
            "--history",
            help="Say that the models are versions of one. Names that differ only in a version, "
            "date or step need no flag.",
        ),
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
    watch: WatchFlag = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Say which model is better on a benchmark.

    It reads each model's result on each item: logs of Inspect, lm-evaluation-harness or promptfoo,
    or a table with a model, an item and a score.

    The exit code is 2 if a file that you named cannot be read, or if --fail-on finds no loss but
    could not examine everything: a benchmark is missing or unfinished, or results cannot be read.
    """
    began = time.time()
    from rlboard.kinds.evals.scoring import score_files
    from rlboard.kinds.evals.section import scoreboard_section, standing_sentence

    gates_among(fail_on or [], {"verdict": GATES})
    if fail_on and baseline is None:
        raise InputError("--fail-on worse needs --baseline NAME, the model to be no worse than.")
    if markdown and as_json:
        raise InputError("Give --markdown or --json, not both.")
    stated = conventions.with_columns(model=model, item=item, score=score, cluster=cluster)

    def show(board: "Scoreboard") -> None:
        if markdown:
            say(board.to_markdown().rstrip())
        else:
            print_section(scoreboard_section(board), asdict(board) if as_json else None)
        standings = board.standings if fail_on else ()
        worse = [standing_sentence(standing) for standing in standings if standing.is_worse]
        unexamined = list(dict.fromkeys(gap for each in standings for gap in each.unexamined))
        if fail_on and not standings:
            unexamined.append(f"There is no model but {board.baseline}.")
        finish(paths, board.failures, bool(fail_on), worse, unexamined, allow_partial)

    if watch:
        from rlboard.kinds.evals.questions import score_project

        def answer(data: "Project") -> None:
            show(score_project(data, baseline, allow_partial, history))

        keep_answering(paths, stated, answer, bool(fail_on), as_json)
    else:
        with progress("Reading the results"):
            board = score_files(paths, stated, baseline, allow_partial, began, history)
        show(board)


COMMANDS = (score,)
