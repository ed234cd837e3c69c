"""Where a table holds an agent's trajectories: in a column, as its one record, or as its rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from db.decoding.cells import is_text
from db.decoding.evaluations import is_harbor_trial
from db.decoding.json_text import put_back
from db.decoding.table import Table
from db.decoding.transcripts import ONE_EVENT, WHOLE
from db.readers.dataset import file_label
from db.readers.roles import Roles
from db.readers.unnest import unnested
from rl_core.transcripts.errors import parsed
from rl_core.transcripts.messages import is_transcript, turns_of
from rl_core.transcripts.transcript import Turn, calls_in

_LOOKED_AT, _BATCH = 200, 500
_SESSIONS = (
    *("session_id", "conversation_id", "thread_id", "trace_id", "episode_id", "trajectory_id"),
    *("rollout_id", "session", "episode"),
)
#: For each role, the names of its column, the likeliest first.
_SPELLINGS = {
    "session": (*_SESSIONS, "run_id", "id", "uuid"),
    "task": ("task_id", "instance_id", "task_name", "problem_id", "question_id", "example_id"),
    "outcome": (
        *("outcome", "success", "resolved", "passed", "solved", "is_success", "is_correct"),
        *("correct", "report/resolved", "test_result/report/resolved", "task_success", "reward"),
        "score",
    ),
    "release": ("release", "agent_version", "service_version", "app_version"),
    "error": ("error", "error_message", "exception", "info/error"),
    "ending": ("info/exit_status", "exit_status"),
    "stack": ("traceback", "stack_trace", "info/traceback"),
    "at": ("created_at", "started_at", "start_time", "timestamp"),
    "input_tokens": (
        *("input_tokens", "prompt_tokens", "usage/input_tokens", "usage/prompt_tokens"),
        *("final_metrics/total_prompt_tokens", "info/model_stats/tokens_sent"),
        "metrics/accumulated_token_usage/prompt_tokens",
    ),
    "output_tokens": (
        *("output_tokens", "completion_tokens", "usage/output_tokens", "usage/completion_tokens"),
        *("final_metrics/total_completion_tokens", "info/model_stats/tokens_received"),
        "metrics/accumulated_token_usage/completion_tokens",
    ),
    "cost": (
        *("cost", "cost_usd", "total_cost_usd", "final_metrics/total_cost_usd"),
        *("info/model_stats/instance_cost", "metrics/accumulated_cost"),
    ),
}
#: A table has a row for each message or event if it has all the columns of one of these.
_OF_EVENTS = (
    {"role", "tool_calls"},
    {"role", "content"},
    {"role", "parts"},
    {"from", "value"},
    {"type", "data/tool_calls"},
    {"source", "step_id"},
    {"message/role", "message/content"},
    {"payload/role", "payload/call_id"},
    {"source", "action", "observation"},
    {"source", "kind", "tool_call_id"},
)
#: A file with such a name is known by its folder.
_PLAIN_NAME = re.compile(
    r"(trajectory|traj|transcript|messages|conversation|history|events|result)(\..*)?"
)
#: OpenHands writes a file for each event, and copies them into pages.
_PART_OF_SESSION = re.compile(r"(events/(\d+|event-\d+-[\w-]+)|event_cache/\d+-\d+)\.json")


@dataclass(frozen=True)
class Trajectory:
    """One session. `fields` has the cell of each role that the table has a column for."""

    #: Its row, or its first row.
    row: int
    fields: dict[str, Any]
    turns: tuple[Turn, ...]


def is_whole(table: Table) -> bool:
    return table.meta.get("records_key") == WHOLE


def is_trial_result(table: Table) -> bool:
    return is_harbor_trial(table.meta.get("document") or {})


def holds_one(table: Table) -> bool:
    """Whether the file is one session, of which others may lie beside it."""
    if is_whole(table):
        return True
    if not _is_of_events(table):
        return False
    session = _session_of_events(table)
    return session is None or len(set(table.codes(session)[1]) - {""}) < 2


def holds_several(table: Table) -> bool:
    """Whether its records are sessions in which tools were called, or their messages."""
    return not is_whole(table) and (_is_of_events(table) or _has_calls(records_of(table)))


def shows_an_agent(table: Table) -> bool:
    """A conversation with no call and no outcome could as well be a prompt."""
    if not is_whole(table) or table.find("schema_version", "trajectory_format", ONE_EVENT):
        return True
    return _has_calls(table) or "outcome" in roles_of(table).columns


def session_folder(path: Path) -> Path | None:
    """The folder that holds one session's files, if it has one."""
    if not _PLAIN_NAME.fullmatch(path.name) and name_of(path) != path.parent.name:
        return None
    if path.parent.name == "events":
        return path.parent.parent
    if path.parent.name != "agent":
        return path.parent
    # Harbor has `TRIAL/agent`, or `TRIAL/steps/STEP/agent` for a task of several steps.
    above = path.parent.parent
    return above.parent.parent if above.parent.name == "steps" else above


def home_of(path: Path) -> Path:
    is_part = _PART_OF_SESSION.fullmatch("/".join(path.parts[-2:]))
    return path.parent.parent.parent if is_part else (session_folder(path) or path).parent


def name_of(path: Path) -> str:
    return file_label(path).removesuffix(".traj")


def records_of(table: Table) -> Table:
    """The table whose rows are sessions or messages, at whatever depth they are."""
    is_json = str(table.meta.get("syntax")).startswith("json")
    if not is_json or is_whole(table) or _is_of_events(table) or _has_calls(table):
        return table
    return unnested(table, _has_calls)


def roles_of(table: Table) -> Roles:
    roles = Roles(table)
    roles.reserve_stated("calls")
    for role, spellings in _SPELLINGS.items():
        if roles.is_stated(role):
            roles.take(role, roles.stated_for(role)[:1], "stated")
        else:
            named = [name for name in roles.spelled(spellings, False) if name not in roles.taken]
            roles.take(role, named[:1], "name")
    return roles


def trajectories_in(table: Table, columns: dict[str, str]) -> Iterator[Trajectory]:
    """Those of a table of `records_of`. `columns` has the column of each role."""
    if _is_of_events(table):
        yield from _of_events(table, columns)
        return
    listed = _transcript_columns(table)
    for start in range(0, len(table), _BATCH):
        part = table.cells.slice(start, _BATCH)
        cells = {role: part[name].to_pylist() for role, name in columns.items()}
        for at, own in enumerate(zip(*(part[name].to_pylist() for name in listed), strict=True)):
            fields = {role: values[at] for role, values in cells.items()}
            yield Trajectory(start + at, fields, _as_one([_turns(cell) for cell in own]))


def _turns(cell: str | None) -> tuple[Turn, ...]:
    listed = parsed(cell)
    return turns_of(listed) if isinstance(listed, list) else ()


def _as_one(versions: Sequence[tuple[Turn, ...]]) -> tuple[Turn, ...]:
    """A record may have its prompt apart, or its calls a second time with more about them."""
    if len(versions) == 1:
        return versions[0]
    whole = max(versions, key=lambda own: (len(list(calls_in(own))), len(own)))
    calls = list(calls_in(whole))
    for other in (own for own in versions if own and own is not whole):
        again = list(calls_in(other))
        if not again and whole[0].role == "assistant":
            whole = (*other, *whole)
        for call, twin in zip(calls, again, strict=True) if len(again) == len(calls) else ():
            call.ms = call.ms or twin.ms
            if call.result is None:
                call.result, call.error = twin.result, twin.error
    return whole


def _transcript_columns(table: Table) -> list[str]:
    found = []
    for name in table.columns:
        column = table.cells[name]
        if is_text(column.type):
            cells = (cell.as_py() for cell in column.slice(0, _LOOKED_AT).drop_null())
            first = next((cell for cell in cells if cell not in ("", "[]")), "")
            if first.startswith("[") and is_transcript(parsed(first)):
                found.append(name)
    return found


def has_transcripts(table: Table) -> bool:
    return bool(_transcript_columns(table))


def _has_calls(table: Table) -> bool:
    for name in _transcript_columns(table):
        cells = (cell.as_py() for cell in table.cells[name].slice(0, _LOOKED_AT))
        if any(turn.calls for cell in cells for turn in _turns(cell)):
            return True
    return False


# A file for each event


def with_events_joined(tables: Iterable[Table]) -> Iterator[tuple[Table, list[Path]]]:
    """Each table with its files. The events of one folder become one table, named after it."""
    events: dict[Path, list[Table]] = defaultdict(list)
    others = []
    for table in tables:
        if ONE_EVENT in table.columns:
            events[table.path.parent].append(table)
        else:
            others.append(table)
    for table in others:
        folder = table.path.parent
        if folder.name != "event_cache" or folder.parent / "events" not in events:
            yield table, [table.path]
    for folder, own in events.items():
        own.sort(key=lambda table: [int(n) for n in re.findall(r"\d+", table.path.name)])
        listed = ",".join(table.cells[ONE_EVENT][0].as_py()[1:-1] for table in own)
        cells = pa.table({"events": [f"[{listed}]"]})
        yield replace(own[0], path=folder / "events.json", cells=cells), [t.path for t in own]


# A row for each message or event


def _is_of_events(table: Table) -> bool:
    if not any(names.issubset(table.columns) for names in _OF_EVENTS):
        return False
    first = table.head(_LOOKED_AT)
    return any(turn.calls for turn in turns_of(_events(first)))


def _session_of_events(table: Table) -> str | None:
    roles = Roles(table)
    return next(iter(roles.stated_for("session") or roles.spelled(_SESSIONS, False)), None)


def _of_events(table: Table, columns: dict[str, str]) -> Iterator[Trajectory]:
    """An event with no session belongs to that of the event before it."""
    session = _session_of_events(table)
    ids = table.text(session).to_pylist() if session else [""] * len(table)
    rows: dict[str, list[int]] = {}
    current = next(filter(None, ids), "")
    for row, id in enumerate(ids):
        current = id or current
        rows.setdefault(current, []).append(row)
    events = list(_events(table))
    # The error, the id and the usage in a row are those of one message.
    of_session: dict[str, str] = {
        role: columns[role] for role in ("task", "release", "at") if role in columns
    }
    outcome = columns.get("outcome")
    if outcome and (table.conventions.corrections.all_for("outcome") or outcome == "outcome"):
        of_session["outcome"] = outcome
    cells = {role: table.text(name).to_pylist() for role, name in of_session.items()}
    for id, own in rows.items():
        fields = {
            role: next((values[row] for row in reversed(own) if values[row]), None)
            for role, values in cells.items()
        }
        yield Trajectory(own[0], fields | {"session": id}, turns_of(events[row] for row in own))


def _events(table: Table) -> Iterator[dict[str, Any]]:
    """Each row as the object that it was before its keys were made columns."""
    for batch in table.cells.to_batches(_BATCH):
        for row in batch.to_pylist():
            event: dict[str, Any] = {}
            for column, cell in row.items():
                if cell not in (None, ""):
                    is_list = isinstance(cell, str) and cell.startswith("[")
                    put_back(event, column, parsed(cell) if is_list else cell)
            yield event
