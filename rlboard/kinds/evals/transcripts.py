"""The transcripts of an evaluation's samples, fetched by row, and what the failed ones do."""

from collections.abc import Callable, Iterator, Sequence
from math import isfinite
from pathlib import Path

import numpy as np

from db.decoding import inspect_log
from db.decoding.stretches import InMemory, LazyTable
from db.decoding.table import Table
from db.errors import InputError
from db.readers.samples.benchmarks import Gathered
from db.readers.samples.harbor import HARBOR
from db.readers.samples.results import Results
from db.readers.samples.tables import records_of
from rl_core.samples.scores import Scores
from rl_core.transcripts.errors import is_set
from rl_core.transcripts.messages import turns
from rl_core.transcripts.transcript import FailingAction, Transcript, Turn, calls_in, spans_of
from rl_core.typing import FloatArray, IntArray
from rlboard.engine.project import Entry, Project

#: Gives the project and the dataset that some results were read from.
SourceOf = Callable[[Results], tuple[Project, Entry]]
Record = dict[str, str]

_TRIED_FOR_CALLS = 8
#: Keys of a record that are no columns.
_LINE, _NOTE = "\0line", "\0note"
_AFTER = {
    "answer": "answer",
    "target": "target",
    "reference": "reference",
    "reason": "grader's reason",
}


def transcripts_of(
    data: Project, entry: Entry, part: Results, rows: IntArray, metric: str
) -> list[Transcript]:
    """One for each of the rows, which are in ascending order."""
    records = list(_records(data, entry, part, rows))
    if entry.format == HARBOR.name:
        conversations = list(_of_harbor(data, entry, records))
    else:
        conversations = [_conversation(part, record) for record in records]
    found = zip(records, conversations, _values(part, metric)[rows].tolist(), strict=True)
    return [_transcript(part, *each) for each in found]


def _values(part: Results, metric: str) -> FloatArray:
    """The score of each single try."""
    return part.scores.get(part.reduced.get(metric, metric), next(iter(part.scores.values())))


def _records(data: Project, entry: Entry, part: Results, rows: IntArray) -> Iterator[Record]:
    if part.records is not None:
        cells = LazyTable([InMemory(part.records)])
    elif part.is_nested:
        cells = LazyTable([InMemory(records_of(data.dataset(entry).tables[0]))])
    else:
        cells = data.cells(entry).of_file(part.path)
    for found in cells.rows(rows):
        table = part.as_samples(found) if part.as_samples else found
        records = _as_records(table)
        is_summary = not any(record.get("messages") for record in records)
        if table.meta.get("syntax") == inspect_log.SYNTAX and is_summary:
            records = _with_messages(part.path, records)
        yield from records


def _as_records(table: Table) -> list[Record]:
    """Each row's filled cells, and its place in the file."""
    return [
        {name: str(cell) for name, cell in row.items() if cell is not None} | {_LINE: str(line)}
        for row, line in zip(table.cells.to_pylist(), table.lines.tolist(), strict=True)
    ]


def _with_messages(path: Path, summaries: list[Record]) -> list[Record]:
    """The samples, with their messages.

    An Inspect log keeps each sample's messages apart from its summary.
    """
    try:
        if not path.is_absolute():
            raise InputError("Remove the log on the Data page, and upload it again.")
        whole = inspect_log.read_samples(path, [(own["id"], own["epoch"]) for own in summaries])
    except InputError as error:
        return [own | {_NOTE: f"The messages cannot be shown. {error}"} for own in summaries]
    pairs = zip(_as_records(whole), summaries, strict=True)
    return [sample | {_LINE: summary[_LINE]} for sample, summary in pairs]


def _conversation(part: Results, record: Record) -> tuple[Turn, ...]:
    answer = turns(record.get(part.texts.get("output", "")), "assistant")
    if any(turn.role in ("system", "user") for turn in answer[:1]):
        return answer
    return (*turns(record.get(part.texts.get("prompt", "")), "user"), *answer)


def _of_harbor(data: Project, job: Entry, trials: Sequence[Record]) -> Iterator[tuple[Turn, ...]]:
    """The turns of each Harbor trial.

    A trial's trajectory is a session of the agent that has the job's folder.
    """
    from rlboard.kinds.agent.questions import session_turns  # pandas is slow to import.

    agent = next((entry.name for entry in data.entries("agent") if entry.home == job.home), None)
    for trial in trials:
        yield session_turns(data, agent, Path(trial["file"]).parent.name) if agent else ()


def _transcript(part: Results, record: Record, said: tuple[Turn, ...], score: float) -> Transcript:
    texts = {role: record[name] for role, name in part.texts.items() if record.get(name)}
    after = [Turn(label, texts[role]) for role, label in _AFTER.items() if role in texts]
    if _NOTE in record:
        after.insert(0, Turn("note", record[_NOTE]))
    error, mark, stack = texts.get("error", "").partition("\nTraceback")
    stacks = (record.get(name) for name in ("stack", "traceback", "info/traceback"))
    return Transcript(
        turns=(*said, *after),
        spans=spans_of(said),
        score=score if isfinite(score) else None,
        error=error if is_set(error) else None,
        stack=(mark + stack).strip() or next(filter(None, stacks), None),
        place=f"{part.path.name}, record {record[_LINE]}",
    )


def actions_of_failures(
    of: Gathered, scores: Scores, source_of: SourceOf
) -> tuple[FailingAction, ...]:
    """What failed samples do that solved ones of the same item do not, if they call tools."""

    def calls_of(part: Results, rows: IntArray) -> list[list[tuple[str, str]]]:
        found = transcripts_of(*source_of(part), part, rows, scores.metric)
        return [[(call.name, call.arguments) for call in calls_in(own.turns)] for own in found]

    def calls_tools(part: Results) -> bool:
        if "output" not in part.texts and part.records is None:
            return False
        return any(calls_of(part, part.rows[:_TRIED_FOR_CALLS]))

    if not scores.is_pass_or_fail or scores.is_group or not any(map(calls_tools, of.parts[:2])):
        return ()
    from rl_core.transcripts.failing import failing_actions, telling_episodes

    parts = [(model, part) for model, own in enumerate(of.models.values()) for part in own]
    rows, ids, failed = [], [], []
    for _, part in parts:
        values = _values(part, scores.metric)
        judged = part.rows[np.isfinite(values[part.rows]) & ~part.errored[part.rows]]
        rows.append(judged)
        ids += part.ids.take(part.item[judged]).to_pylist()
        failed += (values[judged] == (0 if scores.sign > 0 else 1)).tolist()
    task, has_failed = np.unique(ids, return_inverse=True)[1], np.array(failed, bool)
    chosen = telling_episodes(task, has_failed)
    which = np.repeat(np.arange(len(parts)), list(map(len, rows)))[chosen]
    chosen_rows = np.concatenate(rows)[chosen]
    calls = [
        own for at in np.unique(which) for own in calls_of(parts[at][1], chosen_rows[which == at])
    ]
    owner = np.array([parts[at][0] for at in which], int)
    return failing_actions(calls, task[chosen], has_failed[chosen], owner)
