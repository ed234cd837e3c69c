"""prime-rl's episodes, which are records of the verifiers library."""

import json
from collections.abc import Iterator
from pathlib import Path

from db.decoding.table import Table
from db.readers.samples.trainers.dump import Dump, Row, each_row
from db.readers.samples.verifiers_trace import read_trace

STEP = "run/work/step"
_COLUMNS = ("traces", "group/id", "env/id", "task/key", STEP, "run/work/type")
_TRACES = ("monitors", "file", "traces")
_LIMITS = frozenset(
    {"max_turns", "max_input_tokens", "max_output_tokens", "max_total_tokens", "compaction_failed"}
)


def stream_folder(path: Path) -> Path | None:
    """The run's `monitors/file/traces`, if the path is that or lies within."""
    return next((p for p in (path, *path.parents[:3]) if p.parts[-3:] == _TRACES), None)


def _matches(table: Table) -> bool:
    return "traces" in table.columns and "group/id" in table.columns


def _rollouts(table: Table) -> Table:
    # Before it had one stream, it wrote the episodes that it trained on a second time.
    if table.path.parent.name == "effective":
        table = table.head(0)
    return each_row(table, _COLUMNS, _of_episode)


def _of_episode(episode: Row) -> Iterator[Row]:
    """A rollout for each trace of an agent that is trained. Agents are not compared."""
    shared = {"step": episode[STEP]} if STEP in episode else {}
    if episode.get("run/work/type"):
        shared["is_evaluation"] = episode["run/work/type"] == "eval"
    for trace in json.loads(episode["traces"]):
        agent = trace.get("agent") or {}
        if not agent.get("trainable", True):
            continue
        rollout = shared | _conversation(trace["nodes"]) | _rewards(trace)
        rollout["group"] = f"{episode['group/id']} {agent.get('name')}"
        rollout["truncated"] = _is_truncated(trace)
        if episode.get("task/key"):
            rollout["task"] = f"{episode.get('env/id')} {episode['task/key']}"
        yield rollout


def _conversation(nodes: list[Row]) -> Row:
    """The prompt ends where the model first spoke, which is after any worked examples."""
    messages = [node["message"] | {"provider_state": None} for node in nodes]
    if any("sampled" in node for node in nodes):
        own = [bool(node.get("sampled")) for node in nodes]
    else:
        own = [message["role"] == "assistant" for message in messages]
    if not any(own):
        return {"completion": None}
    first = own.index(True)
    # A branch repeats earlier replies, which the model did not write again.
    said = zip(messages[first:], own[first:], strict=True)
    completion = [message for message, is_own in said if is_own or message["role"] != "assistant"]
    return {"prompt": messages[:first], "completion": completion}


def _rewards(trace: Row) -> Row:
    read = read_trace(trace)
    parts = {f"rewards/{name}": score for name, score in read.rewards.items()}
    return parts | {"reward": read.reward} if parts else {}


def _is_truncated(trace: Row) -> bool:
    """As verifiers counts it."""
    answered = [call for call in trace.get("calls") or () if not call.get("error")]
    ran_out = bool(answered) and answered[-1].get("finish_reason") == "length"
    return ran_out or trace.get("stop_condition") in _LIMITS


PRIME_RL = Dump(_matches, _rollouts)
