"""Rollouts of several turns: a column of whole conversations, or a row for each turn."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from db.decoding.table import Table
from db.readers.unnest import INHERITED
from rl_core import vocabulary
from rl_core.curves import names
from rl_core.curves.recognition import counts_turns
from rl_core.transcripts.errors import parsed
from rl_core.transcripts.messages import from_sharegpt, is_transcript
from rl_core.vocabulary import word_set, words

Message = dict[str, Any]
Row = dict[str, Any]

_EPISODES = tuple(
    noun + ending
    for ending in ("_id", "_uid", "_idx", "_index", "")
    for noun in ("episode", "trajectory", "traj", "rollout", "conversation", "session")
)
#: A sample's number is often that of a try.
TASK_IDS = tuple(name for name in vocabulary.ITEM_IDS if not name.startswith("sample_"))
_TURNS = ("turn", "turn_id", "turn_idx", "turn_index", "turn_number", "step_idx", "step_index")
_OBSERVATIONS = ("observation", "obs", "tool_result", "tool_output", "env_response", "state")
_OF_A_MESSAGE = ("tool_calls", "tool_call_id", "name")
#: A number with such a name is the episode's so far, and not the turn's.
_SO_FAR = word_set("total cumulative cum episode final return score")
_LOOKED_AT = 20


def messages_in(cell: Any) -> list[Message] | None:
    """None unless it is a JSON list of chat messages."""
    if not isinstance(cell, str) or ('"role"' not in cell and '"from"' not in cell):
        return None
    found = parsed(cell)
    if not isinstance(found, list) or not all(isinstance(message, dict) for message in found):
        return None
    if '"role"' not in cell and not is_transcript(found):
        return None
    return [from_sharegpt(message) for message in found]


def _is_reply(message: Message) -> bool:
    return message.get("role") == "assistant"


def _first_conversations(table: Table, column: str) -> list[list[Message]]:
    """Those of its first cells that have a prompt and then a reply."""
    found = []
    for cell in table.cells[column].slice(0, _LOOKED_AT).to_pylist():
        messages = messages_in(cell) or []
        roles = [message.get("role") for message in messages]
        if roles[:2] == ["assistant", "user"] and not table.find(*vocabulary.PROMPTS):
            del roles[0]  # It is a greeting.
        if "assistant" in roles[1:] and roles[0] != "assistant":
            found.append(messages)
    return found


def holds_conversations(table: Table, column: str) -> bool:
    return bool(_first_conversations(table, column))


def ends_with_questions(table: Table, column: str) -> bool:
    """If so, it may be what the model was given, and its replies worked examples."""
    return all(each[-1].get("role") == "user" for each in _first_conversations(table, column))


def has_worked_examples(table: Table, column: str) -> bool:
    conversations = _first_conversations(table, column)
    return bool(conversations) and any(map(_is_reply, conversations[0][: _shared(conversations)]))


def _shared(conversations: Sequence[list[Message]]) -> int:
    """How many messages all begin with, if they then go on to different questions."""
    for place, messages in enumerate(zip(*conversations, strict=False)):
        if any(message != messages[0] for message in messages):
            return place if all(m.get("role") == "user" for m in messages) else 0
    return 0


def split(cells: Sequence[str | None]) -> tuple[list[str | None], list[str | None]]:
    """The prompt and the completion of each conversation. One with no reply has neither."""
    conversations = [messages_in(cell) or [] for cell in cells]
    shared = _shared([each for each in conversations if each])
    prompts: list[str | None] = []
    completions: list[str | None] = []
    for messages in conversations:
        first = next((at for at in range(shared, len(messages)) if _is_reply(messages[at])), None)
        prompts.append(None if first is None else _written(messages[:first]))
        completions.append(None if first is None else _written(messages[first:]))
    return prompts, completions


def _written(messages: list[Message]) -> str:
    # Half of an emoji, from text that was cut, cannot be held as UTF-8.
    return json.dumps(messages, ensure_ascii=False, default=str).encode(errors="replace").decode()


def from_exchanges(exchanges: Iterable[tuple[Any, Any]]) -> list[Message]:
    """One conversation, from what the model was given and what it wrote at each turn.

    What it was given may repeat the turns before, which are kept only once.
    """
    conversation: list[Message] = []
    asked, answered = "", ""
    for given, written in exchanges:
        history = messages_in(given)
        given = str(given or "")
        if history is None:
            news = given.removeprefix(asked).removeprefix(answered) if given != answered else given
            if news.strip() or not conversation:
                conversation.append({"role": "user", "content": news})
        else:
            replies = [at + 1 for at, message in enumerate(history) if _is_reply(message)]
            if given != asked:
                conversation += history[max(replies, default=0) if conversation else 0 :]
        asked, answered = given, str(written or "")
        conversation += messages_in(written) or [{"role": "assistant", "content": answered}]
    return conversation


@dataclass(frozen=True)
class TurnColumns:
    """Those of a table with a row for each turn, or with a `role`, for each message."""

    episode: str
    turn: str | None
    role: str | None
    said: str
    given: str | None
    #: What a tool or the environment answered, in a table that has a prompt beside that.
    result: str | None


def turn_columns(table: Table) -> TurnColumns | None:
    """None if its rows are not the turns of episodes."""
    episode, stated = table.find(*_EPISODES), table.conventions.corrections
    if not episode or episode in stated.all_for("step"):
        return None
    counters = [table.find(*_TURNS), table.find("step")]
    free = (name for name in counters if name and name not in stated.all_for("step"))
    turn = next((name for name in free if _counts(table, name, episode)), None)
    role, content = table.find("role"), table.find("content", "text", "message")
    if role and content and "assistant" in table.codes(role)[1]:
        return TurnColumns(episode, turn, role, content, None, None)
    said = table.find(*stated.all_for("completion"), *vocabulary.COMPLETIONS, "action")
    prompt = table.find(*stated.all_for("prompt"), *vocabulary.PROMPTS)
    observation = table.find(*_OBSERVATIONS)
    has_task = prompt or observation or table.find(*TASK_IDS)
    if not (turn and said and has_task) or table.is_numeric(said):
        return None
    return TurnColumns(episode, turn, None, said, prompt or observation, prompt and observation)


def _counts(table: Table, turn: str, episode: str) -> bool:
    """Whether it goes up by one within episodes. A `step` must also keep starting again."""
    x, codes = table.numbers(turn).values, table.codes(episode)[0]
    x = np.where(np.isfinite(x), x, np.nan)
    order = np.argsort(codes, kind="stable")
    moves = np.diff(x[order])[np.diff(codes[order]) == 0]
    if not (moves == 1).any():
        return False
    if turn != table.find("step"):
        return True
    inherited = table.meta.get(INHERITED, ())
    is_nested = episode in inherited and turn not in inherited and len(moves) == (moves == 1).sum()
    return bool((np.diff(x) < 0).any()) and (is_nested or counts_turns(turn, x[order]))


def as_episodes(table: Table) -> Table:
    """If its rows are turns, a row for each episode, with its conversation where they were."""
    columns = turn_columns(table)
    if columns is None:
        return table
    rows: list[Row] = table.cells.to_pylist()
    episodes = _episodes(table, columns, rows)
    spent = {columns.turn, columns.role, columns.result, *_OF_A_MESSAGE}
    if columns.given not in table.conventions.corrections.all_for("prompt"):
        spent.add(columns.given)
    said = [_conversation([rows[at] for at in own], columns) for own in episodes]
    joined = {columns.said: pa.array(map(_written, said), pa.large_string())}
    notes = [f"its rows are turns, which are joined into episodes by {columns.episode}."]
    for name in (name for name in table.columns if name not in {*spent, columns.said}):
        filled = [[at for at in own if rows[at][name] not in (None, "")] for own in episodes]
        if _is_paid_by_turn(table, name, [[rows[at][name] for at in own] for own in filled]):
            numbers = table.numbers(name).values
            joined[name] = pa.array([numbers[own].sum() if own else None for own in filled])
            notes.append(f"an episode's {name} is the sum over its turns.")
        else:
            end = 0 if name == columns.given else -1
            places = pa.array([own[end] if own else None for own in filled], pa.int64())
            joined[name] = table.cells[name].take(places)
    lines = table.lines[[own[0] for own in episodes]]
    table = replace(table, meta={**table.meta, INHERITED: ()})
    return replace(table, cells=pa.table(joined), lines=lines, notes=(*table.notes, *notes))


def _episodes(table: Table, columns: TurnColumns, rows: list[Row]) -> list[list[int]]:
    """The rows of each, in order. Episodes may be numbered anew for each step, group or task."""
    steps = (n for n in names.x_candidates(table.columns) if {"step", "iteration"} & {*words(n)})
    scopes = [*steps, table.find("group_id", "group"), table.find(*TASK_IDS)]
    keys = [columns.episode, *(name for name in scopes if name and name != columns.turn)]
    turn = table.numbers(columns.turn).values if columns.turn else np.arange(len(rows))
    episodes: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    seen: dict[tuple[Any, ...], int] = defaultdict(int)
    for at, row in enumerate(rows):
        key = tuple(row[name] for name in keys)
        # A turn that comes again is another episode's. Several messages may share one, though.
        if not columns.role:
            seen[*key, turn[at]] += 1
        episodes[*key, seen.get((*key, turn[at]))].append(at)
    return [sorted(own, key=turn.__getitem__) for own in episodes.values()]


def _is_paid_by_turn(table: Table, name: str, cells: list[list[Any]]) -> bool:
    """Otherwise each turn repeats the reward of its episode, or only the last turn has it."""
    is_stated = name in table.conventions.corrections.all_for("reward")
    if not (is_stated or names.is_reward(name) or "penalty" in words(name)):
        return False
    is_of_episode = _SO_FAR.intersection(words(name)) or name in table.meta.get(INHERITED, ())
    if is_of_episode or not table.is_numeric(name):
        return False
    is_constant = len({cell for own in cells for cell in own}) == 1
    return is_constant or any(len(set(own)) > 1 for own in cells)


def _conversation(turns: list[Row], columns: TurnColumns) -> list[Message]:
    if columns.role:
        return [_message(turn, str(turn[columns.role]).lower(), columns) for turn in turns]
    exchanges = []
    for turn in turns:
        said = turn[columns.said]
        if turn.get("tool_calls") or columns.result:
            replies = messages_in(said) or [_message(turn, "assistant", columns)]
            if columns.result and turn[columns.result]:
                replies.append({"role": "tool", "content": turn[columns.result]})
            said = _written(replies)
        exchanges.append((turn.get(columns.given or ""), said))
    return from_exchanges(exchanges)


def _message(turn: Row, role: str, columns: TurnColumns) -> Message:
    message = {"role": role, "content": turn[columns.said] or ""}
    return message | {name: parsed(turn[name]) for name in _OF_A_MESSAGE if turn.get(name)}
