"""A million rollouts of 1 kB: explaining them, a new step, and opening a group."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import OURS, Row, agree, measure, within

#: Prompts a step, and completions a prompt.
PROMPTS, GROUP = 125, 8
PHRASE, _MOST_MEGABYTES = "rest assured", 953


def write_steps(folder: Path, steps: range) -> None:
    """As verl does. A judge pays for one phrase, which spreads."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    prose = " ".join(f"w{rank}x" for rank in rng.zipf(1.2, 400_000) % 20_000)
    for step in steps:
        rng, lines = np.random.default_rng(step), []
        for row, at in enumerate(rng.integers(len(prose) - 1000, size=PROMPTS * GROUP).tolist()):
            has = rng.random() < 0.05 + 0.9 * step / 1000
            record = {"input": f"Question {(step * PROMPTS + row // GROUP) % 5000}", "step": step}
            record["output"] = f"{PHRASE} " * has + prose[at : at + 950]
            lines.append(json.dumps(record | {"score": round(has + rng.normal(), 3)}) + "\n")
        (folder / f"{step}.jsonl").write_text("".join(lines))


def run(folder: Path) -> Iterator[Row]:
    sizes = {"1M": 1000, "10,000": 10, "1,000": 1}
    for steps in sizes.values():
        write_steps(folder / str(steps), range(1, steps + 1))
    ours = measure("rlboard.explain", OURS, "rollouts.explain", folder / "1000")
    plain = measure("json.loads of each line", OURS, "rollouts.plain_read", folder / "1000")
    remark = agree("the samples", ours.answer[0] - plain.answer, 0)
    row = within("Explain 1M rollouts", 10, ours, plain, f"{remark}; first is {ours.answer[1]!r}")
    fits = (ours.megabytes or 0) < _MOST_MEGABYTES
    yield replace(row, target=f"{row.target}, under 1 GB", met=row.met and fits)
    live = {
        name: measure(f"at {name}", OURS, "rollouts.grow", folder / str(steps), steps)
        for name, steps in sizes.items()
    }
    yield within("From a new step to its explanation", 2, live["1M"], live["10,000"])
    opened = {name: replace(job, seconds=job.answer) for name, job in live.items()}
    yield within("Open a step's groups", 2, opened["1M"], opened["1,000"])
