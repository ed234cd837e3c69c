"""The one reader of chat messages, in the forms that model APIs and agent frameworks write."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from rl_core.transcripts.errors import UNEXPLAINED, is_set, parsed, returned_error
from rl_core.transcripts.events import FINE_EXITS, Message, as_messages, is_event
from rl_core.transcripts.transcript import Call, Turn

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "agent", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "toolresult"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_CALLS = (
    "tool_use",
    "server_tool_use",
    "tool_call",
    "toolCall",
    "function_call",
    "custom_tool_call",
)
_RESULTS = ("tool_result", "tool_call_response", "function_call_output", "custom_tool_call_output")
#: Gemini and Bedrock put a part under its kind.
_WRAPPED_CALLS = ("functionCall", "function_call", "toolUse")
_WRAPPED_RESULTS = ("functionResponse", "function_response", "toolResult")
#: Open models write a call into their text, in the template of Hermes or of Qwen's coder.
_WRITTEN_CALL = re.compile(
    r"<tool_call>\s*(\{(?:(?!<tool_call>).)*?)</tool_call>"
    r"|<function=([^>\s]{1,200})>((?:(?!<function=).)*?)</function>",
    re.S,
)
_WRITTEN_RESULT = re.compile(
    r"<tool_response>\s*((?:(?!<tool_response>).)*?)</tool_response>", re.S
)
_OF_ANSWERED_CALLS = frozenset(("result", "output", "success"))
_PLAIN_KEYS = frozenset(("role", "content", "name", "tool_calls", "tool_call_id"))
_MOST_WAITING = 200
_COMMAND = re.compile(r"```\w*bash\w*\n(.*?)\n```", re.S)
#: An exit code, as mini-swe-agent, Claude Code and Codex put it first, and others last.
_LEADING_CODE = re.compile(
    r'(?:<returncode>|\{\s*"returncode": |Exit code:? '
    r"|Chunk ID: .*\nWall time: .*\nProcess exited with code )(-?\d+)"
)
_CLOSING_CODE = re.compile(
    r"(?:\[(?:The c|C)ommand (?:completed|finished) with exit code "
    r'|"metadata":\{"exit_code":)(-?\d+)'
)
#: What a harness puts before a result that it passes on as text.
_RESULT_LABEL = re.compile(
    r"(?:(?:tool[ _])?result|tool[ _](?:output|response)|observation):\s"
    r"|EXECUTION RESULT of \[\w+\]:\s",
    re.IGNORECASE,
)
#: How the tools of common agents, and those that people write, say that they did not do the job.
_REFUSAL = re.compile(
    r"ERROR\b|[Ee]rror(?::| \w+ing\b)"
    r"|Failed to |<tool_use_error>|No replacement was performed"
    r"|Your proposed edit has introduced new syntax error"
    r"|(?:/bin/)?bash: .{1,200}: command not found"
)


def turns(cell: str | None, role: str) -> tuple[Turn, ...]:
    """The turns of a JSON list of messages or events. Any other text is one turn of `role`."""
    if not cell:
        return ()
    listed = parsed(cell) if cell[0] == "[" else cell
    if is_transcript(listed):
        return turns_of(listed)
    if isinstance(listed, list) and listed and all(isinstance(text, str) for text in listed):
        return tuple(Turn(role, text) for text in listed)
    return (Turn(role, cell, _written_calls(cell) if role == "assistant" else ()),)


def is_transcript(value: Any) -> bool:
    """Whether it is a list of messages, or of an agent's steps or events."""
    if not isinstance(value, list) or not value:
        return False
    fitting = [each for each in value[:10] if _is_message(_unwrapped(each)) or is_event(each)]
    # Records of calls alone, with nobody speaking, are a table of calls.
    kinds = [each.get("type") if isinstance(each, dict) else None for each in fitting]
    has_speech = any(kind not in (*_CALLS, *_RESULTS) for kind in kinds)
    return has_speech and 2 * len(fitting) > len(value[:10])


def turns_of(listed: Iterable[Any]) -> tuple[Turn, ...]:
    conversation = _Conversation()
    for each in listed:
        if type(each) is dict and "role" in each:
            if not (each.keys() <= _PLAIN_KEYS and conversation.add_plain(each)):
                conversation.add(each)
        elif is_event(each):
            for message in as_messages(each):
                conversation.add(message)
        elif _is_message(message := _unwrapped(each)):
            conversation.add(message)
    return tuple(conversation.turns)


def written_by_model(said: Iterable[Turn]) -> str:
    """What the model itself wrote, without the prompts and the tools' results between."""
    parts = []
    for turn in (turn for turn in said if turn.role == "assistant"):
        parts.append(turn.text)
        if not _written_calls(turn.text):
            parts += (f"{call.name} {call.arguments}" for call in turn.calls)
    return "\n".join(filter(None, parts))


def prose_of(said: Iterable[Turn]) -> str:
    """What the model wrote outside its calls."""
    return _WRITTEN_CALL.sub("", "\n".join(t.text for t in said if t.role == "assistant"))


def last_question(value: Any, depth: int = 0) -> str | None:
    """The user's last text in some messages, however deeply a framework has wrapped them."""
    message = _unwrapped(value)
    if _is_message(message):
        asked = (turn.text for turn in turns_of([message]) if turn.role == "user")
        return next(asked, None)
    if not isinstance(value, list | dict) or depth > 5:
        return None
    members = list(value.values()) if isinstance(value, dict) else value
    return next(filter(None, (last_question(each, depth + 1) for each in members[::-1])), None)


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("role"), str):
        return False
    return not value.keys().isdisjoint(("content", "parts", "tool_calls", "text", "message"))


def from_sharegpt(message: Message) -> Message:
    """With a `role` and `content` in place of `from` and `value`. Any other is given back."""
    if "role" in message or "from" not in message or "value" not in message:
        return message
    speaker = str(message["from"])
    if speaker == "function_call":
        return {"role": "assistant", "tool_calls": [message["value"]]}
    return {"role": _ROLES.get(speaker.lower(), speaker), "content": message["value"]}


def _unwrapped(value: Any) -> Any:
    """With a `role`, if it is a message in another form or inside a record about it."""
    if isinstance(value, list) and len(value) == 2 and str(value[0]) in _ROLES:
        return {"role": value[0], "content": value[1]}
    if not isinstance(value, dict) or "role" in value:
        return value
    kind = str(value.get("type"))
    if kind in _CALLS or kind in _RESULTS:
        return value | {"role": "assistant" if kind in _CALLS else "user", "content": [value]}
    if "from" in value and "value" in value:
        return from_sharegpt(value)
    for key in ("message", "payload", "kwargs", "data"):
        if isinstance(inner := value.get(key), dict):
            about = {"type": kind, "timestamp": value.get("timestamp")}
            if _is_message(message := _unwrapped(about | inner)):
                return message
    return value | {"role": kind} if kind in _ROLES else value


class _Conversation:
    """Joins each result to its call: by its id, or else to the first call that still waits."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._waiting: list[tuple[Any, Call]] = []
        #: Whether the last calls were written as text, so that their results come as the user's.
        self._is_answered_by_user = False

    def add_plain(self, message: Message) -> bool:
        """As `add`, three times as fast, for one call in OpenAI's form or its result.

        Most messages are those. For any other, it does nothing and returns False.
        """
        text, waiting = message.get("content") or "", self._waiting
        if type(text) is not str:
            return False
        if message["role"] == "tool":
            if len(waiting) != 1 or waiting[0][0] != message.get("tool_call_id"):
                return False
            call = waiting.pop()[1]
            call.result, call.error = text, _error_in(text)
            return True
        try:
            (written,) = message["tool_calls"]
            id, function = written["id"], written["function"]
            name, arguments = function["name"], function["arguments"]
        except (LookupError, TypeError, ValueError):
            return False
        if waiting or len(written) > 3 or type(name) is not str or type(arguments) is not str:
            return False
        call = Call(name, arguments)
        waiting.append((id, call))
        self.turns.append(Turn("assistant", text, (call,)))
        self._is_answered_by_user = False
        return True

    def add(self, message: Message) -> None:
        role = str(message["role"])
        role = _ROLES.get(role) or _ROLES.get(role.lower(), role)
        content = message.get("content") or message.get("parts") or _plain_content(message)
        if message.get("is_demo"):
            return
        calls: list[Call] = []
        is_result = role == "tool" and not _has_results(content)
        if is_result or type(content) is str:
            text = _text(content)
        else:
            text = self._parts(content, calls, message)
        if role == "assistant":
            self._speak(message, text, calls)
        elif is_result or (role == "user" and text and self._is_result(text)):
            for result in _WRITTEN_RESULT.findall(text) or [text]:
                self._answer(message, result, message)
        elif text:
            self.turns.append(Turn(role, text))

    def _speak(self, message: Message, text: str, calls: list[Call]) -> None:
        listed = message.get("tool_calls") or message.get("function_call")
        if listed:
            listed = parsed(listed)
            calls += [
                self._call(c, message) for c in (listed if type(listed) is list else [listed])
            ]
        self._is_answered_by_user = not calls
        if not calls:
            calls += _written_calls(text) or _typed_command(message)
            self._waiting = [(None, call) for call in calls] or self._waiting
            self._is_answered_by_user = bool(calls)
        if thought := message.get("reasoning_content"):
            text = f"{thought}\n{text}".strip()
        self.turns.append(Turn("assistant", text, tuple(calls)))

    def _is_result(self, text: str) -> bool:
        last = self.turns[-1] if self.turns else None
        if last and not last.calls and text.startswith("<returncode>"):  # As mini-swe-agent has it.
            last.calls = tuple(Call("bash", command) for command in _COMMAND.findall(last.text)[:1])
            self._waiting = [(None, call) for call in last.calls]
            return bool(last.calls)
        return self._is_answered_by_user and bool(self._waiting)

    def _parts(self, content: Any, calls: list[Call], message: Message) -> str:
        """The text of the parts that are neither calls nor results."""
        texts = []
        for part in content if isinstance(content, list) else [content]:
            call = _part_of(part, _CALLS, _WRAPPED_CALLS)
            result = _part_of(part, _RESULTS, _WRAPPED_RESULTS)
            if call is not None:
                if not message.get("tool_calls"):  # Some converters write each call both ways.
                    calls.append(self._call(call, message))
            elif result is not None:
                keys = ("content", "output", "response", "result")
                said = next((result[key] for key in keys if key in result), "")
                self._answer(result, _text(said), message)
            else:
                texts.append(_text(part))
        return "\n".join(filter(None, texts))

    def _call(self, written: Any, message: Message) -> Call:
        if type(written) is not dict:
            written = parsed(written)
            if not isinstance(written, dict):
                written = {"arguments": written}
        call = _as_call(written)
        if "timestamp" in message:
            call.at = _seconds(message["timestamp"])
        if not written.keys().isdisjoint(_OF_ANSWERED_CALLS):
            call.result = _text(written.get("result", written.get("output")))
            call.error = _error(written, call.result)
            return call
        del self._waiting[:-_MOST_WAITING]
        self._waiting.append((written.get("call_id") or written.get("id") or _id(written), call))
        return call

    def _answer(self, result: Message, text: str, message: Message) -> None:
        call = self._waiting_call(_id(result), result.get("name"))
        if call is None:
            self.turns.append(Turn("tool", text))
            return
        call.result, call.error = text, _error(result, text)
        if isinstance(result.get("ms"), int | float):
            call.ms = result["ms"]
        ended = None if call.at is None else _seconds(message.get("timestamp"))
        if call.at is not None and ended is not None and ended > call.at:
            call.ms = 1000 * (ended - call.at)

    def _waiting_call(self, id: Any, name: Any) -> Call | None:
        waiting = self._waiting
        if len(waiting) == 1 and (id is None or waiting[0][0] in (id, None)):
            return waiting.pop()[1]
        # Ids may be used again, and a call that was never answered must not take a later result.
        latest = self.turns[-1].calls if self.turns else ()
        fitting = [at for at, (own, _) in enumerate(waiting) if id is not None and own == id]
        if not fitting:
            fitting = [
                at
                for at, (own, call) in enumerate(waiting)
                if (id is None or own is None) and name in (None, call.name)
            ]
        recent = [at for at in fitting if any(waiting[at][1] is call for call in latest)]
        return waiting.pop((recent or fitting)[0])[1] if fitting else None


def _plain_content(message: Message) -> Any:
    return message.get("text") or message.get("message") or ""


def _id(message: Message) -> Any:
    for key in ("tool_call_id", "tool_use_id", "call_id", "toolUseId", "toolCallId"):
        if key in message:
            return message[key]
    listed = message.get("tool_call_ids")
    if isinstance(listed, list) and listed:
        return listed[0]
    return None if "role" in message else message.get("id")


def _has_results(content: Any) -> bool:
    parts = content if type(content) is list else ()
    return any(_part_of(part, _RESULTS, _WRAPPED_RESULTS) is not None for part in parts)


def _part_of(part: Any, kinds: tuple[str, ...], wrappers: tuple[str, ...]) -> Message | None:
    if not isinstance(part, dict):
        return None
    if part.get("type") in kinds:
        return part
    return next((part[key] for key in wrappers if isinstance(part.get(key), dict)), None)


def _as_call(written: Message) -> Call:
    function = written.get("function")
    inner = function if type(function) is dict else written
    name = inner.get("name") or function or inner.get("tool_name") or inner.get("tool")
    given = inner.get("arguments")
    if given is None:
        given = inner.get("input") or inner.get("args") or inner.get("parameters") or ""
    return Call(name if isinstance(name, str) else "unnamed tool", _written(given))


def _written_calls(text: str) -> tuple[Call, ...]:
    if "</tool_call>" not in text and "</function>" not in text:
        return _bare_call(text)
    calls = []
    for whole, name, arguments in _WRITTEN_CALL.findall(text):
        written = parsed(whole)
        if name:
            calls.append(Call(name, arguments.strip()))
        elif isinstance(written, dict):
            calls.append(_as_call(written))
    return tuple(calls)


def _bare_call(text: str) -> tuple[Call, ...]:
    """A reply that is nothing but a tool's name and its arguments, as JSON that may be fenced."""
    written = parsed(text.removeprefix("```json").strip("` \n"))
    if not isinstance(written, dict):
        return ()
    is_named = any(isinstance(written.get(key), str) for key in ("name", "tool_name", "tool"))
    has_arguments = any(
        isinstance(written.get(key), dict) for key in ("arguments", "args", "parameters")
    )
    return (_as_call(written),) if is_named and has_arguments else ()


def _typed_command(message: Message) -> tuple[Call, ...]:
    """The call that a message types, if any.

    SWE-agent's action is a command line, whose first word is the tool.
    """
    action = message.get("action")
    words = action.split(None, 1) if isinstance(action, str) else []
    return (Call(words[0], "".join(words[1:]).strip()),) if words else ()


def _error(result: Message, text: str) -> str | None:
    """A flag, a status or an exit code decides. With none of those, the text may tell."""
    said = result.get("error")
    if said and is_set(said):
        return _text(said.get("message", said) if isinstance(said, dict) else said)
    flag = result.get("is_error", result.get("isError"))
    if flag is None and "success" in result:
        flag = not is_set(result["success"])
    if flag is None and "status" in result:
        flag = result["status"] == "error" or None
    if flag is None:
        return _error_in(text)
    return (text or UNEXPLAINED) if is_set(flag) else None


def _error_in(text: str) -> str | None:
    code = _LEADING_CODE.match(text)
    if code is None and text[-1:] in "]}":
        code = _CLOSING_CODE.search(text[-300:])
    if code is not None:
        return None if code[1] in FINE_EXITS else text
    label = _RESULT_LABEL.match(text)
    said = text[label.end() :] if label else text
    return text if _REFUSAL.match(said) else returned_error(said)


def _text(content: Any, depth: int = 0) -> str:
    if isinstance(content, str):
        return content
    if content is None or depth > 6:
        return ""
    if isinstance(content, list) and all(map(_is_part, content)):
        return "\n".join(filter(None, (_text(part, depth + 1) for part in content)))
    if not _is_part(content):
        return _written(content)
    keys = ("text", "reasoning", "thinking", "content", "json")
    said = next((content[key] for key in keys if content.get(key) is not None), None)
    return f"({content['type']})" if said is None and "type" in content else _text(said, depth + 1)


def _is_part(value: Any) -> bool:
    """Whether it is a piece of a message, and not a tool's result that happens to be JSON."""
    if not isinstance(value, dict):
        return isinstance(value, str)
    kind = re.search("text|image|audio|file|document|thinking|reasoning", str(value.get("type")))
    return bool(kind) or (bool(value) and value.keys() - {"type"} <= {"text", "json", "thought"})


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _seconds(moment: Any) -> float | None:
    """Since 1970. A time with no zone is taken for UTC, and a large number for milliseconds."""
    if isinstance(moment, int | float) and 1e8 < moment < 1e13:
        return float(moment if moment < 1e10 else moment / 1000)
    with suppress(ValueError, TypeError, OverflowError):
        read = datetime.fromisoformat(moment)
        return (read if read.tzinfo else read.replace(tzinfo=UTC)).timestamp()
    return None
