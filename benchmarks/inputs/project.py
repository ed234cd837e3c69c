"""A team's project: many runs, a large arena and a busy agent."""

from pathlib import Path

from benchmarks.inputs.agents import write_agent_database
from benchmarks.inputs.battles import simulate, write_csv
from benchmarks.inputs.runs import write_run

RUNS, POINTS, BATTLES, MODELS, EXECUTIONS = 200, 2_000, 1_000_000, 130, 1_000_000


def write_large_project(folder: Path) -> Path:
    for run in range(RUNS):
        write_run(folder / "runs" / f"{'abcde'[run % 5]}_seed{run // 5}.csv", POINTS, seed=run)
    write_csv(simulate(BATTLES, MODELS), folder / "battles.csv")
    write_agent_database(folder / "agent.sqlite", EXECUTIONS)
    return folder
