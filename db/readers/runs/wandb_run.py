"""The `.wandb` file that W&B keeps of a run, online or offline."""

from dataclasses import replace

from db.decoding.table import Table
from db.decoding.wandb_file import EXIT_CODE, RUN_NAME, SYNTAX
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog
from db.readers.runs.tagged import assemble_tags


def matches(table: Table) -> bool:
    return table.meta.get("syntax") == SYNTAX


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    cells = dataset.tables[0].cells
    settings = cells.filter(cells["text"].is_valid())
    config = dict(zip(settings["tag"].to_pylist(), settings["text"].to_pylist(), strict=True))
    name = f"{dataset.name} {config.pop(RUN_NAME, '')}".strip()
    closed = config.pop(EXIT_CODE, None) == "0"
    log = assemble_tags(replace(dataset, name=name), config, x, by)
    return replace(log, runs=tuple(replace(run, closed=closed) for run in log.runs))


WANDB_RUN = Format("W&B run file", "runs", matches, read)
