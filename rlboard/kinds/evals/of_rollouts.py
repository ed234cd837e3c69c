"""A run's evaluation rollouts as results: each step is a model, and each prompt an item."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from db.decoding.conventions import Conventions
from db.errors import InputError
from rl_core.wording import listed
from rlboard.engine.project import open_data
from rlboard.kinds.training.logs import run_log
from rlboard.kinds.training.rollouts import of_run, rollouts_entry, run_entries


def held_out_results(folders: Sequence[Path], conventions: Conventions) -> pd.DataFrame | None:
    """The evaluation rollouts in some folders, as a table of results.

    None if the folders have no rollouts. Raises `InputError` if all are of training.
    """
    project = open_data(folders, "runs", conventions=conventions)
    entries = [entry for entry in run_entries(project) if rollouts_entry(project, entry)]
    frames = []
    for entry in entries:
        run = of_run(project, entry, run_log(project, entry).runs[0])
        samples = run.all.evaluation
        texts = run.texts(samples, np.arange(len(samples)))
        columns = {
            "benchmark": "evaluation",
            "model": [f"{entry.name}/step-{step:.15g}" for step in samples.step.tolist()],
            "item": [f"prompt {prompt:016x}" for prompt in samples.prompt.tolist()],
            "score": samples.reward,
            "prompt": [prompt for prompt, _ in texts],
            "output": [completion for _, completion in texts],
        }
        if len(samples):
            frames.append(pd.DataFrame(columns))
    if entries and not frames:
        why = (
            f"{listed([entry.name for entry in entries])}: these rollouts are all of training, "
            "where each step has other prompts, so the steps cannot be scored against each other."
        )
        raise InputError(why, command="explain")
    return pd.concat(frames, ignore_index=True) if frames else None
