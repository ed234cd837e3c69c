"""`rlboard compare` and `rlboard sweep`: is A really better than B, and which setting matters?"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rlboard.cli.flags import option, split
from rlboard.cli.gate import finish
from rlboard.render.terminal import (
    JsonFlag,
    print_section,
    progress,
    warn,
    with_command,
)


def compare(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Training logs or folders of them, or a table of scores."),
    ] = None,
    group: Annotated[
        list[str] | None,
        option(
            "NAME=GLOB",
            "Make a group of the paths that match, such as 'ppo=runs/ppo_*'. If logs are "
            "given too, the pattern matches their runs' names. May be repeated.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        option(
            "KEY",
            "Group the runs by a hyperparameter or column, such as learning_rate. The word "
            "folder groups them by folder. Default: by name, without the seed.",
        ),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="The metric to compare. Default: the training reward.")
    ] = None,
    x: Annotated[
        str | None,
        option(
            "COLUMN",
            "The column for the x axis. For Stable-Baselines3 monitor files the default is "
            "timesteps, or episode if --at is given.",
        ),
    ] = None,
    at: Annotated[
        float | None,
        option(
            "X",
            "Compare the runs up to this step, or other value of x. Default: the end that "
            "all runs reach.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        option(
            "KEY=VALUE", "Keep runs with this setting, or scores of this task. May be repeated."
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(help="Bootstrap rounds, for a table of scores.")] = 5000,
    seed: Annotated[int, typer.Option(min=0, help="Seed of that bootstrap.")] = 0,
    figure: Annotated[
        Path | None,
        option("FILE", "Save the seeds' means with their bands, as .pdf, .svg or .png."),
    ] = None,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Compare groups of runs across seeds, or algorithms across tasks.

    If a path that you named cannot be used, the other runs are compared and the exit code is 2.
    """
    from rlboard.engine.project import paths_of
    from rlboard.kinds.compare.comparing import ShownComparison, compare_logs, comparison_section

    patterns = [split(given, "=", "--group takes NAME=GLOB") for given in group or ()]
    if empty := [name for name, pattern in patterns if not pattern]:
        raise InputError(f"--group takes NAME=GLOB, not '{empty[0]}='.")
    conventions = conventions.with_columns(metric=metric, x=x)
    wanted = [split(given, "=", "--where takes KEY=VALUE") for given in where or ()]
    with progress("Comparing"):
        logs = paths_of(paths or ())
        result = compare_logs(logs, conventions, patterns, by, wanted, at, rounds, seed)
    if figure:
        ShownComparison.showing(result).save_figure(figure)
    print_section(comparison_section(result), asdict(result) if as_json else None)
    if result.is_sweep:
        warn(with_command("To see which settings matter:", command="sweep"))
    finish(logs, result.notes)


def sweep(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="The trials' logs or their folder, Optuna's database, or a table with a row for "
            "each trial."
        ),
    ],
    metric: Annotated[
        str | None,
        typer.Option(help="The result. Default: the evaluation, or else the training reward."),
    ] = None,
    study: Annotated[str | None, option("NAME", "One of the studies in Optuna's database.")] = None,
    setting: Annotated[
        list[str] | None,
        option(
            "NAME", "A setting that was varied. Repeat it for each, since all else is left out."
        ),
    ] = None,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Say which settings of a sweep matter, and which trial to keep.

    If a path that you named cannot be used, the other trials are judged and the exit code is 2.
    """
    from rl_core.sweeps.judging import setting_flags
    from rlboard.kinds.training.sweeping import sweep_logs, sweep_section

    with progress("Reading the trials"):
        result = sweep_logs(paths, conventions.with_columns(metric=metric), study, setting or ())
    document = {"headline": result.headline, **asdict(result)} if as_json else None
    print_section(sweep_section(result), document)
    if result.doubtful:
        names = [*(own.name for own in result.settings), *result.doubtful]
        warn(with_command("Name only those that were set:", setting_flags(names)))
    finish(paths, result.notes)


COMMANDS = (compare, sweep)
