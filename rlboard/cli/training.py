"""`rlboard curve` and `rlboard explain`: is each run learning, and what does it learn?"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.remote.address import refuse_to_write
from rlboard.cli.flags import option
from rlboard.cli.gate import PartialFlag, finish, gates_among
from rlboard.cli.watch import WatchFlag, keep_answering
from rlboard.render.terminal import (
    JsonFlag,
    print_section,
    progress,
    warn,
    with_command,
)

if TYPE_CHECKING:
    from rl_core.curves.summary import RunSummary
    from rlboard.engine.project import Logs, Project
    from rlboard.kinds.training.curves import Judged

#: A run with fewer values is too young to judge, and passes a gate.
_YOUNG = 20
#: A gate does not pass a run with more unreadable records than this share.
_MOST_SKIPPED = 0.05
_MOST_COMMANDS = 3


def curve(
    paths: Annotated[list[Path], typer.Argument(help="Training logs, or folders of them.")],
    metric: Annotated[
        str | None, typer.Option(help="The metric to judge. Default: the training reward.")
    ] = None,
    x: Annotated[
        str | None,
        option(
            "COLUMN",
            "The column for the x axis, or the word record to number the rows. Default: the "
            "step or episode column.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        option("COLUMN", "Split each file into runs by a column. Default: a run or seed column."),
    ] = None,
    arena: Annotated[
        list[Path] | None,
        option(
            "PATH", "A log of battles between the runs' checkpoints. Adds each checkpoint's rating."
        ),
    ] = None,
    evals: Annotated[
        list[Path] | None,
        option("PATH", "Benchmark results of the runs' checkpoints. Adds each checkpoint's score."),
    ] = None,
    checkpoints: Annotated[
        Path | None,
        option(
            "FILE",
            "A table with the columns model, run and step, which says where each model in "
            "--arena or --evals came from. Names such as my_run/step-400 need none.",
        ),
    ] = None,
    png: Annotated[
        Path | None,
        option(
            "FILE",
            "Save a chart to this file: one run with its other metrics, or several runs together.",
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        option(
            "KIND,...",
            "Exit 1 if a run has any of these findings, outcomes or verdicts, such as "
            "collapse,no_gain,declining. An unknown name lists them all.",
        ),
    ] = None,
    allow_partial: PartialFlag = False,
    watch: WatchFlag = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Say whether each training run is learning, and if not, why.

    If a path that you named cannot be used, the other runs are printed and the exit code is 2. An
    unusable file inside a folder is only reported, unless it is a log and --fail-on is given. The
    exit code is also 2 if --fail-on finds nothing, but a run lacks what a check needs.
    """
    from rlboard.kinds.training.curves import curves_section, judge

    gates = _gates(fail_on or [])
    conventions = conventions.with_columns(metric=metric, x=x, run=by)
    refuse_to_write(png)

    def answer(logs: "Logs | Project") -> None:
        with progress("Reading the logs"):
            judged = judge(logs, conventions, arena or None, checkpoints, evals or None, as_json)
            if png:
                _draw(judged, png)
        result = judged.result
        print_section(curves_section(result, judged.runs), asdict(result) if as_json else None)
        warn(*_ways_to_judge(judged), most=_MOST_COMMANDS)
        found = {r.name: {r.verdict, r.outcome, *(f.kind for f in r.findings)} for r in result}
        blind = {
            run.name: _blind_spots(run, gates, run.name in judged.with_rollouts) for run in result
        }
        named = [*paths, *(arena or ()), *(evals or ())]
        notes = (*result.failures, *result.checkpoint_notes)
        finish(
            named,
            notes,
            bool(gates),
            _tripped(gates, found),
            _unexamined(blind, allow_partial),
            allow_partial,
        )

    if watch:
        keep_answering(paths, conventions, answer, bool(gates), as_json)
    else:
        answer(paths)


def explain(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Files of rollouts (the completions that a model wrote in training, with their "
            "rewards), or the folders of runs."
        ),
    ],
    fail_on: Annotated[
        list[str] | None,
        option(
            "KIND,...",
            "Exit 1 if a run has any of these findings, such as suspected_hacking,repetition.",
        ),
    ] = None,
    allow_partial: PartialFlag = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Say what each run's reward teaches, from its rollouts."""
    from rlboard.kinds.training.explaining import explain_files

    gates = _gates(fail_on or [], findings_only=True)
    with progress("Reading the rollouts"):
        result = explain_files(paths, conventions)
    print_section(result.section(), asdict(result) if as_json else None)
    found = {run.name: {finding.kind for finding in run.findings} for run in result}
    blind = {
        run.name: dict.fromkeys(gates - {*run.checked}, "Its logs lack what the check needs.")
        for run in result
        if run.steps >= _YOUNG or run.lacks_steps
    }
    tripped, unexamined = _tripped(gates, found), _unexamined(blind, allow_partial)
    finish(paths, result.failures, bool(gates), tripped, unexamined, allow_partial)


def _ways_to_judge(judged: "Judged") -> list[str]:
    """For each log with a run that is not judged, the command that would settle its doubt."""
    said = {}
    has_several = len(set(judged.datasets.values())) > 1
    for run, summary in zip(judged.runs, judged.result, strict=True):
        dataset = judged.datasets[run.name]
        if run.doubt and run.doubt.flags and not summary.is_judged:
            only = dataset.home if has_several else None
            message = f"{dataset.name} is not judged until you say more about it."
            said[dataset] = with_command(message, run.doubt.flags, only=only)
    return list(said.values())


def _gates(options: list[str], findings_only: bool = False) -> set[str]:
    from rl_core.curves.checks import CHECKS
    from rl_core.curves.outcome import OUTCOMES
    from rl_core.curves.summary import VERDICTS
    from rl_core.samples.explain import TEXT_FINDINGS

    known = {"findings": (*CHECKS, *TEXT_FINDINGS)}
    if not findings_only:
        known |= {"outcomes": OUTCOMES, "verdicts": VERDICTS}
    return gates_among(options, known)


def _tripped(gates: set[str], found: dict[str, set[str]]) -> list[str]:
    hits = {run: sorted(gates & own) for run, own in found.items()}
    return [f"{run} fails on {', '.join(hit)}." for run, hit in hits.items() if hit]


def _blind_spots(run: "RunSummary", gates: set[str], has_rollouts: bool) -> dict[str, str]:
    """Why each gate that cannot trip for a run cannot. A young run may yet log what it lacks."""
    from rl_core.curves.names import is_bookkeeping, is_of_reinforcement
    from rl_core.curves.outcome import OUTCOMES
    from rl_core.curves.summary import OF_THE_JUDGED_METRIC, VERDICTS
    from rl_core.samples.explain import TEXT_FINDINGS

    if run.skipped > 1 + _MOST_SKIPPED * run.points:
        return dict.fromkeys(gates, f"{run.skipped:,} of its records could not be read.")
    # The first records of reinforcement learning may come before any episode has ended.
    awaits_reward = is_bookkeeping(run.metric) or any(map(is_of_reinforcement, run.metrics))
    if run.points < _YOUNG and (run.is_judged or awaits_reward):
        return {}
    why = dict(zip(run.unchecked_kinds, run.unchecked, strict=True))
    if not has_rollouts:
        why |= dict.fromkeys(TEXT_FINDINGS, "It has no rollouts that can be read.")
    if not run.is_judged:
        why |= dict.fromkeys((*OUTCOMES, *VERDICTS, *OF_THE_JUDGED_METRIC), run.reason)
    return {gate: why[gate] for gate in gates if gate in why}


def _unexamined(blind: dict[str, dict[str, str]], allow_partial: bool) -> list[str]:
    """Why each gate could not trip.

    If only some runs were meant, it is enough that each gate can trip for one of them.
    """
    return [
        f"--fail-on {gate} cannot trip for {run}. {why}"
        for run, own in blind.items()
        for gate, why in sorted(own.items())
        if not allow_partial or all(gate in other for other in blind.values())
    ]


def _draw(judged: "Judged", path: Path) -> None:
    from plots.png import curves_figure, save
    from rl_core.curves.lens import Lens

    views = judged.views(Lens())
    save(curves_figure(views, views[0].summary.name if len(views) == 1 else "Training runs"), path)


COMMANDS = (curve, explain)
