"""Trajectories as the calls and episodes of an agent. Their text is fetched again when shown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from db.decoding.corrections import ROLES, Corrections
from db.decoding.numerals import parse_number
from db.decoding.stretches import LazyTable
from db.decoding.table import Table, concatenate
from db.decoding.transcripts import ONE_EVENT
from db.errors import InputError
from db.readers import trajectories
from db.readers.call_rows import in_order, with_calls, with_releases
from db.readers.dataset import Dataset
from db.readers.samples.harbor import read_trial
from db.readers.spans import LONGEST_ERROR, cut, given, outcome_of
from db.readers.trajectories import Trajectory, name_of, session_folder, trajectories_in
from rl_core.agent.log import COLUMNS, USAGE, AgentLog
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.transcripts.actions import LONGEST_ARGUMENTS
from rl_core.transcripts.errors import is_set
from rl_core.transcripts.transcript import Turn, calls_in

#: How SWE-agent and mini-swe-agent say that a session came to its own end.
_CLEAN_ENDING = re.compile(r"submitted|submit|finished|completed?|done|success|", re.IGNORECASE)
_LONGEST_QUERY = 500
_OF_CALLS = {
    "session_id": pa.large_string(),
    "tool_name": pa.large_string(),
    "arguments": pa.large_string(),
    "answered": pa.bool_(),
    "error": pa.large_string(),
    "at": pa.float64(),
    "execution_time_ms": pa.float64(),
}


class _Record(NamedTuple):
    """Enough of a session's latest record to tell whether the next one repeats it."""

    #: A hash of each turn.
    turns: tuple[int, ...]
    at: float | None
    #: Where its calls begin among the session's.
    start: int

    def goes_on_from(self, other: "_Record") -> bool:
        """A log of requests has the whole conversation so far in each of them."""
        shared = len(other.turns)
        return 0 < shared < len(self.turns) and self.turns[:shared] == other.turns


def _hash(turn: Turn) -> int:
    return hash((turn.text, *((call.name, call.arguments) for call in turn.calls)))


@dataclass
class _Sessions:
    """What the trajectories so far have shown."""

    episodes: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Each session's calls, as rows of `_OF_CALLS`.
    calls: dict[str, list[tuple[Any, ...]]] = field(default_factory=dict)
    skipped: list[SkippedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _latest: dict[str, _Record] = field(default_factory=dict)

    def add(self, files: list[Path], found: Trajectory, id: str, fields: dict[str, Any]) -> None:
        """A record with the id of an earlier one is more of that session."""
        calls, earlier = self.calls.setdefault(id, []), self._latest.get(id)
        record = _Record(tuple(map(_hash, found.turns)), fields.get("at"), len(calls))
        fields = {name: value for name, value in fields.items() if value is not None}
        if earlier and earlier.goes_on_from(record):
            self.episodes[id] = fields | self.episodes[id]
            return
        if earlier and found.turns:
            is_same = (record.turns, record.at) == (earlier.turns, earlier.at)
            # A record of one step can be like the last, as when the agent loops.
            is_copy = is_same and found.turns[0].role != "assistant"
            if is_copy or record.goes_on_from(earlier):
                del calls[earlier.start :]
                self.episodes[id]["places"].pop()
        self._latest[id] = record._replace(start=len(calls))
        for call in calls_in(found.turns):
            arguments, is_answered = call.arguments[:LONGEST_ARGUMENTS], call.result is not None
            error = call.error and call.error[-LONGEST_ERROR:]
            calls.append((id, call.name, arguments, is_answered, error, call.at, call.ms))
        asked = next((turn.text for turn in found.turns if turn.role == "user"), None)
        episode = self.episodes.setdefault(id, {"places": [], "query": cut(asked, _LONGEST_QUERY)})
        episode["places"] += [(str(path), found.row) for path in files]
        episode |= fields


def read_trajectories(dataset: Dataset) -> AgentLog:
    sessions, reading = _Sessions(), None
    known: dict[tuple[str, ...], Reading] = {}
    for written, files in trajectories.with_events_joined(dataset.tables):
        if trajectories.is_trial_result(written):
            continue
        table = trajectories.records_of(written)
        header = tuple(table.columns)
        if header not in known:
            known[header] = trajectories.roles_of(table).reading(0, 0, "")
        reading = reading or known[header]
        _add_table(sessions, table, files, dict(known[header].columns))
    results = list(filter(trajectories.is_trial_result, dataset.tables))
    if results and not sessions.episodes:
        why = "none of its trials has an agent/trajectory.json, so their calls are not known."
        raise InputError(f"{dataset.home}: {why}", command="score")
    place = dataset.tables[0].path if len(dataset.tables) == 1 else dataset.home
    if not sessions.episodes:
        raise InputError(f"{place}: no record holds a list of messages or steps.")
    _add_trials(sessions, results)
    log = _as_log(sessions)
    own = reading or Reading("")
    columns = {role: name for role, name in own.columns.items() if role in ROLES["calls"]}
    log = replace(
        log,
        reading=replace(own, columns=columns, basis={role: own.basis[role] for role in columns}),
        skipped=(*dataset.skipped, *sessions.skipped),
        notes=(
            *dataset.notes,
            *(f"{place}: {note}" for note in dict.fromkeys(sessions.notes)),
        ),
        unread={"row": len(dataset.skipped) + log.unread["row"]},
    )
    return replace(log, reading=log.counted())


def _add_table(
    sessions: _Sessions, table: Table, files: list[Path], columns: dict[str, str]
) -> None:
    stated, is_one = table.conventions.corrections, trajectories.holds_one(table)
    folder = session_folder(table.path) if is_one else None
    session = columns.get("session")
    is_named = bool(stated.all_for("session")) or session not in ("id", "uuid", "run_id")
    # A plain `id` that recurs is that of a task, which was tried several times.
    is_task = not (is_named or is_one) and len(table.codes(str(session))[1]) < len(table)
    times = table.times(columns["at"]).values if "at" in columns else None
    is_scale = _is_on_a_scale(table, columns.get("outcome"))
    if is_scale:
        sessions.notes.append(
            f"{columns['outcome']} goes beyond 0 to 1, so it does not say which sessions succeeded."
        )
    for found in trajectories_in(table, columns):
        cells = {role: str(cell) for role, cell in found.fields.items() if cell not in (None, "")}
        if not found.turns and not is_one and "outcome" not in cells:
            sessions.skipped.append(table.problem(found.row, "it holds no messages"))
            continue
        id = None if is_task else cells.get("session")
        if is_one:
            id = folder.name if folder else name_of(table.path)
            if ".traj" in table.path.suffixes:
                cells.setdefault("task", name_of(table.path))
        elif is_task:
            cells.setdefault("task", cells.get("session", ""))
        fields = _fields(cells, stated, is_scale)
        if times is not None and np.isfinite(times[found.row]):
            fields["at"] = times[found.row]
        sessions.add(files, found, id or f"record {table.lines[found.row]}", fields)


def _is_on_a_scale(table: Table, column: str | None) -> bool:
    if column is None or table.conventions.corrections.means:
        return False
    numbers = (parse_number(str(cell)) for cell in set(table.cells[column].to_pylist()))
    return any(number < 0 or number > 1 for number in numbers if number is not None)


def _fields(cells: dict[str, str], stated: Corrections, is_scale: bool) -> dict[str, Any]:
    said = None if is_scale else cells.get("outcome")
    outcome = said and _outcome(said, stated)
    error = cells["error"] if is_set(cells.get("error")) else None
    if not _CLEAN_ENDING.fullmatch(cells.get("ending", "")):
        error = error or f"It ended with {cells['ending']}."
    has_ending = bool(error) or "ending" in cells
    return {
        "task_id": cut(given(cells.get("task")), 200),
        "release": cut(given(cells.get("release")), 200),
        "score": parse_number(cells.get("outcome", "")),
        "outcome": outcome,
        "is_unread": bool(said and not outcome),
        "raised": float(bool(error)) if has_ending else None,
        "error_message": cut(error, LONGEST_ERROR),
        "stack": cells.get("stack"),
        **{name: parse_number(cells[name]) or None for name in USAGE if name in cells},
    }


def _outcome(said: str, stated: Corrections) -> str | None:
    meaning, number = stated.meaning_of(said), parse_number(said)
    if meaning or number is None or np.isnan(number):
        return outcome_of(meaning or said)
    return "success" if number >= 1 else "partial" if number > 0 else "failure"


def _add_trials(sessions: _Sessions, results: Iterable[Table]) -> None:
    """Harbor's verdict on each session. One that its infrastructure broke has no outcome."""
    agents, broken = set(), 0
    for table in results:
        trial = read_trial(table.meta["document"])
        agents.add(trial.name)
        broken += trial.is_infrastructure_error
        judged = None if trial.reward is None else _outcome(str(trial.reward), Corrections())
        sessions.episodes.setdefault(table.path.parent.name, {"places": []}).update(
            task_id=trial.task,
            agent=trial.name,
            score=trial.reward,
            outcome=judged,
            raised=None if trial.is_infrastructure_error else float(bool(trial.error)),
            error_message=trial.error or None,
            stack=trial.stack_trace or None,
        )
    if silent := sum(not episode["places"] for episode in sessions.episodes.values()):
        sessions.notes.append(f"trials with no trajectory, whose calls are not known: {silent:,}.")
    if broken:
        sessions.notes.append(
            f"trials that the infrastructure broke, which count as neither solved nor failed: "
            f"{broken:,}."
        )
    if len(agents) > 1:
        sessions.notes.append(
            f"the trials of {len(agents):,} agents are counted together. To compare them, use "
            "their scores."
        )


_OF_EPISODES = (
    *("places", "query", "task_id", "release", "agent", "score", "outcome", "is_unread"),
    *("raised", "error_message", "stack", "at", *USAGE),
)


def _as_log(sessions: _Sessions) -> AgentLog:
    episodes = pd.DataFrame(sessions.episodes.values(), list(sessions.episodes), _OF_EPISODES)
    numbers = ("score", "raised", "at", *USAGE)
    episodes = episodes.rename_axis("session_id").astype(dict.fromkeys(numbers, float))
    calls, has_verdicts, lost = _calls(sessions, episodes["at"])
    latest = calls.groupby("session_id")["created_at"].max().reindex(episodes.index)
    episodes["created_at"] = latest.fillna(_moments(episodes.pop("at")))
    episodes["is_unread"] = episodes["is_unread"].eq(True)
    episodes["judged"] = episodes["outcome"].notna()
    has_crashed = (episodes["raised"] == 1) & ~episodes["judged"]
    episodes["outcome"] = episodes["outcome"].astype(object).mask(has_crashed, "failure")
    if episodes["raised"].isna().all():
        episodes = episodes.drop(columns="raised")
    if episodes["task_id"].isna().all():
        episodes = episodes.drop(columns="task_id")
    is_timed = bool(episodes["created_at"].notna().any())
    if is_timed:
        episodes = in_order(episodes.reset_index()).set_index("session_id")
        calls = in_order(calls).reset_index(drop=True)
    calls["id"] = np.arange(1, len(calls) + 1)
    episodes = with_calls(with_releases(episodes, episodes.reset_index(), sessions.notes), calls)
    return AgentLog(
        calls=calls[[*COLUMNS["calls"], "arguments"]],
        episodes=episodes.assign(episode_reward=episodes["score"]),
        origin="trajectories",
        has_verdicts=has_verdicts,
        is_in_order=is_timed,
        unread={"row": lost},
    )


def _calls(sessions: _Sessions, started: pd.Series) -> tuple[pd.DataFrame, bool, int]:
    """The calls, whether any has a result, and how many are left out for lack of one."""
    rows = [row for own in sessions.calls.values() for row in own]
    cells = {
        name: _column([row[place] for row in rows], kind)
        for place, (name, kind) in enumerate(_OF_CALLS.items())
    }
    calls = pa.table(cells).to_pandas()
    # A tool that never answers, such as `finish`, only ends its session.
    is_lost = ~calls["answered"] & calls.groupby("tool_name")["answered"].transform("any")
    has_verdicts, lost = bool(calls["answered"].any()), int(is_lost.sum())
    if lost:
        sessions.notes.append(f"calls that have no result, and are left out: {lost:,}.")
    if has_verdicts:
        sessions.notes.append(
            "a call counts as failed if its result is marked as an error, has an exit code other "
            "than 0, or begins as errors do. Any other counts as a success."
        )
    elif len(calls):
        sessions.notes.append("no call has a result, so there are no success rates.")
    if lost:
        calls = calls[~is_lost].reset_index(drop=True)
    at = calls["at"]
    if started.notna().any():
        at = at.fillna(calls["session_id"].map(started))
    errors = calls["error"].astype("str")
    return (
        calls.assign(
            success=errors.isna(),
            error_message=errors,
            created_at=_moments(at),
            user_rating=np.nan,
        ),
        has_verdicts,
        lost,
    )


def _column(cells: list[Any], kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(cells, kind)
    except UnicodeEncodeError:  # Half of an emoji, from text that was cut.
        return pa.array([cell and cell.encode(errors="replace") for cell in cells], kind)


def _moments(seconds: pd.Series) -> pd.Series:
    return pd.Series(np.round(seconds.to_numpy(float) * 1e6).astype("M8[us]"), seconds.index)


def turns_at(cells: LazyTable, places: Sequence[tuple[str, int]]) -> tuple[Turn, ...]:
    """The turns of a session, from its `places`. Only the rows that hold them are loaded."""
    said: list[Turn] = []
    events = []
    for path, row in places:
        own = cells.of_file(Path(path))
        table = next(own.rows(np.array([row])), None)
        if table is not None and ONE_EVENT in table.columns:
            events.append(table)
            continue
        if table is None or not trajectories.has_transcripts(table):
            # Its records are inside those of the file, or are single messages.
            table = trajectories.records_of(concatenate([part.load() for part in own.stretches]))
        else:
            row = 0
        found = (each for each in trajectories_in(table, {}) if each.row == row)
        said += next(found).turns
    for table, _ in trajectories.with_events_joined(events):
        said += next(trajectories_in(table, {})).turns
    return tuple(said)
