"""Which columns of a log of tool calls mean what, and which of its events are calls."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from db.decoding.table import Table
from db.readers.roles import Profile, Roles
from rl_core.spelling import column_key
from rl_core.vocabulary import ERRORS, verdict_of, word_set, words

#: The columns that play each role. A log may use several, each in some of its rows.
ByRole = dict[str, list[str]]

_DURATIONS = ("execution_time", "duration", "latency", "elapsed", "elapsed_time", "response_time")
_RESULTS = ("tool_result", "tool_output", "tool_response", "result", "output", "response")
_SPELLINGS = {
    "session_id": (
        *("session_id", "session", "conversation_id", "trace_id", "thread_id", "run_id"),
        "episode_id",
    ),
    "tool_name": ("tool_name", "tool", "function_name", "tool_call_name"),
    # The tool, in a row whose kind says that it is about one.
    "name": ("name", "function"),
    "kind": (
        "event",
        "event_type",
        "type",
        "kind",
        "event_name",
        "hook_event_name",
        "phase",
        "role",
    ),
    "success": ("success", "succeeded", "ok", "is_success", "successful"),
    "is_error": ("is_error", "failed", "has_error", "errored"),
    "status": ("status", "status_code", "tool_status", "result_status_code", "http_status"),
    "exit_code": ("exit_code", "return_code"),
    "level": ("level", "level_name", "severity"),
    "error_message": (
        *ERRORS,
        *("tool_error", "errors", "error_type", "error_name", "error_code"),
        *("error_text", "error_detail", "error_details", "error_reason", "failure_reason"),
    ),
    "execution_time_ms": (*(f"{name}_ms" for name in _DURATIONS), "time_ms", "took_ms", "ms"),
    "seconds": tuple(f"{name}_{unit}" for name in _DURATIONS for unit in ("s", "sec", "seconds")),
    "no_unit": _DURATIONS,
    "created_at": ("created_at", "timestamp", "started_at", "start_time", "ts", "@timestamp"),
    "user_rating": ("user_rating", "rating"),
    "task_id": ("task_id", "task"),
    "query": ("query", "user_query"),
    "outcome": ("outcome",),
    "call_id": ("call_id", "tool_call_id", "tool_use_id"),
    "arguments": ("tool_arguments", "tool_input", "arguments", "args", "input"),
    "result": (*_RESULTS, "content"),
    "release": ("release", "service_version", "agent_version", "app_version", "version"),
    "model": ("model", "model_name"),
    "input_tokens": ("input_tokens", "prompt_tokens", "usage_input_tokens", "usage_prompt_tokens"),
    "output_tokens": (
        *("output_tokens", "completion_tokens", "usage_output_tokens", "usage_completion_tokens"),
    ),
    "cost": ("cost", "cost_usd"),
}
#: For these, two columns are two things and not two spellings.
_ONLY_ONE = ("session_id", "task_id", "release")
_ENVELOPES = ("data", "payload", "attributes", "properties", "extra", "fields", "details", "event")
FLAGS = ("success", "is_error", "status", "exit_code")

#: Words in the kind of an event, in lower case and with spaces between them.
TOOL_EVENT = r"\b(?:tool|function call)"
MODEL_EVENT = r"\b(?:llm|model|generation|chat|assistant)\b"
START_EVENT = r"\b(?:start|started|starting|begin|pre|before|requested)\b"
END_EVENT = (
    r"\b(?:end|ended|result|response|output|return|returned|completed?|finish|finished|done|post"
    r"|after|success|succeeded)\b"
)
ERROR_EVENT = r"\b(?:error|errored|failed|failure|exception|timeout)\b"
SESSION_END_EVENT = (
    rf"\b(?:session|episode|conversation|run|agent|task) (?:{END_EVENT}|{ERROR_EVENT})"
)


#: What users call the roles that they can state.
_STATED = {
    "tool": "tool_name",
    "session": "session_id",
    "success": "success",
    "error": "error_message",
    "time_ms": "execution_time_ms",
    "at": "created_at",
    "outcome": "outcome",
    "task": "task_id",
    "release": "release",
}
_OF_TOOLS = word_set("tool function func fn")
_OF_ACTIONS = word_set("action operation op endpoint api command call skill")
_OF_SESSIONS = word_set("session conversation conv thread trace episode trajectory chat run job")
_RESULT_WORDS = (("result",), ("output",), ("response",), ("observation",))
_NO_TOOL = word_set("id count num number arg argument input output result model agent user llm")
_IDENTIFIER = re.compile(r"[A-Za-z][\w.:/-]{1,80}")
#: A counter or a hash.
_ID = re.compile(r"\S*\d\S*")
#: A graded answer passes or is correct. A request is ok.
_OF_REQUESTS = re.compile(r"ok|suc+[eè]\w+|éxito|erfolg|成功|completed?|done|2\d\d", re.IGNORECASE)


class CallColumns(NamedTuple):
    by_role: ByRole
    #: The roles as users know them, with the basis for each.
    roles: Roles


def find_columns(table: Table, by_values: bool = True) -> CallColumns:
    """What is stated comes first, then what is named, and then what the values show."""
    roles, found = Roles(table), _named(table)
    roles.reserve_stated("calls")
    found = {role: [n for n in names if n not in roles.taken] for role, names in found.items()}
    for role, own in _STATED.items():
        if roles.is_stated(role):
            for other in FLAGS if role == "success" else ():
                found.pop(other, None)
            found[own] = roles.stated_for(role)
    is_worded = any(not roles[name].is_flag for name in roles.stated_for("success"))
    if found.get("success") and (is_worded or roles.stated.means):
        found["status"] = [*found.pop("success"), *found.get("status", ())]
    found = {role: names for role, names in found.items() if names}
    roles.taken.update(name for names in found.values() for name in names)
    shown = dict(found, success=[name for role in FLAGS for name in found.get(role, ())])
    shown.setdefault("execution_time_ms", found.get("seconds", []))
    for role, own in _STATED.items():
        roles.take(role, shown.get(own, ()), "name")
    is_hinted = any(not profile.words.isdisjoint(_OF_TOOLS) for profile in roles.free())
    if by_values or is_hinted or has_tool_events(table, found):
        _add_by_values(roles, found)
    return CallColumns(found, roles)


def _add_by_values(roles: Roles, found: ByRole) -> None:
    def add(role: str, own: str, fitting: Sequence[Profile]) -> None:
        if fitting and role not in roles.columns and not roles.is_stated(role):
            found[own] = [fitting[0].name]
            roles.take(role, fitting[0].name, "values")

    add("success", "status", roles.free(_is_status))
    if "tool_name" not in found and not has_tool_events(roles.table, found):
        roles.taken.difference_update(found.get("name", ()))
        add("tool", "tool_name", _tools(roles, has_status="status" in found))
    elif not found.keys() & {"tool_name", "name"}:
        add("tool", "tool_name", _named_by_events(roles, found["kind"]))
    if "tool_name" not in found:
        return
    add("session", "session_id", _sessions(roles))
    add("at", "created_at", roles.free(lambda profile: profile.holds == "times"))
    add("time_ms", "execution_time_ms", roles.free(lambda p: _is_duration(p, "ms", "millis")))
    add("time_ms", "seconds", roles.free(lambda p: _is_duration(p, "s", "sec", "second")))
    said = roles.free(lambda p: p.holds != "numbers" and words(p.name)[:1] in _RESULT_WORDS)
    if said and not found.keys() & {"result", "result_fields"}:
        found["result"] = [said[0].name]


def _is_status(profile: Profile) -> bool:
    if profile.holds != "labels" or profile.is_flag or len(profile.seen) > 12:
        return False
    meaning = profile.table.conventions.corrections.meaning_of
    is_known = profile.share(lambda v: meaning(v) or verdict_of(v) or _OF_REQUESTS.fullmatch(v))
    has_success = any(_OF_REQUESTS.fullmatch(v) or meaning(v) == "pass" for v in profile.seen)
    return is_known > 0.8 and has_success


def _is_duration(profile: Profile, *units: str) -> bool:
    is_named = len(profile.words) > 1 and words(profile.name)[-1] in units
    is_other = not profile.words.isdisjoint({"timeout", "limit", "max", "start", "end", "per"})
    return is_named and not is_other and profile.holds == "numbers" and not profile.advances


def _may_name_tools(profile: Profile) -> bool:
    return profile.holds == "labels" and not (profile.is_verdict or profile.words & _NO_TOOL)


def _tools(roles: Roles, has_status: bool) -> list[Profile]:
    """A tool's name is an identifier that recurs, and is no id. A name's hint comes first."""
    fitting = roles.free(lambda p: _may_name_tools(p) and p.share(_ID.fullmatch) < 0.5)
    for hints in (_OF_TOOLS, _OF_ACTIONS if has_status else frozenset()):
        if hinted := [profile for profile in fitting if profile.words & hints]:
            return hinted
    fitting = [profile for profile in fitting if profile.share(_IDENTIFIER.fullmatch) > 0.6]
    recurring = [p for p in fitting if 1 < len(p.seen) <= max(10, len(p.sample) / 2)]
    verbs = [p for p in recurring if p.share(lambda name: len(words(name)) > 1) > 0.5]
    outer = [profile for profile in verbs if "/" not in profile.name] or verbs
    return outer if has_status and len(outer) == 1 else []


def _named_by_events(roles: Roles, kinds: Sequence[str]) -> list[Profile]:
    """The one column that has an identifier in most events of tools, if there is only one."""
    is_tool = np.zeros(len(roles.table), bool)
    for kind in (roles[name] for name in kinds):
        named = [bool(re.search(TOOL_EVENT, event_words(value[:100]))) for value in kind.values]
        is_tool |= np.array(named)[kind.codes]

    def fits(profile: Profile) -> bool:
        if not _may_name_tools(profile):
            return False
        cells = [profile.values[code] for code in profile.codes[is_tool][:1000]]
        names = set(cells) - {""}
        if cells.count("") > len(cells) / 4:
            return False
        are_names = all(_IDENTIFIER.fullmatch(name) and not _ID.fullmatch(name) for name in names)
        return are_names and len(names) > 1 and any(len(words(name)) > 1 for name in names)

    fitting = roles.free(fits)
    return fitting if len(fitting) == 1 else []


def _sessions(roles: Roles) -> list[Profile]:
    """A session's id is on a few calls, which mostly follow each other."""

    def fits(profile: Profile) -> bool:
        if not profile.can_name or profile.is_verdict or profile.filled < 0.5:
            return False
        if words(profile.name)[0] in _OF_SESSIONS and not profile.words & {
            "type",
            "status",
            "step",
        }:
            return profile.holds == "labels" or "id" in profile.words or len(profile.words) == 1
        if profile.holds != "labels" or profile.words & _NO_TOOL - {"id"}:
            return False
        changes = int(np.count_nonzero(np.diff(profile.codes))) + 1
        is_grouped = 2 < profile.distinct <= 0.8 * len(profile.table)
        return (
            is_grouped and changes <= 1.25 * profile.distinct and profile.share(_ID.fullmatch) > 0.9
        )

    fitting = roles.free(lambda profile: bool(profile.words) and fits(profile))
    return sorted(fitting, key=lambda p: (p.words.isdisjoint(_OF_SESSIONS), -p.distinct))


def _named(table: Table) -> ByRole:
    """Case and punctuation do not count. Fields may be in an envelope with the tool or result."""
    keys = {name: column_key(name).replace(".", "/") for name in table.columns}
    tools = {_bare(name) for name in _SPELLINGS["tool_name"]}
    has_tool = any(_bare(key) in tools for key in keys.values())
    parts = (key.split("/") for key in keys.values() if "/" in key)
    wrapped = [(outer, inner) for outer, *inner in parts if outer in _ENVELOPES]
    envelopes = [f"{outer}/" for outer, inner in wrapped if _bare("".join(inner)) in tools]
    if not (envelopes or has_tool):
        envelopes = [f"{outer}/" for outer, inner in wrapped if _bare(inner[0]) in _BARE]
    if envelopes:
        keys = {name: key.removeprefix(envelopes[0]) for name, key in keys.items()}
    columns: ByRole = {}
    for name, key in keys.items():
        columns.setdefault(_bare(key), []).append(name)
    roles = {
        role: [column for name in names for column in columns.get(_bare(name), ())]
        for role, names in _SPELLINGS.items()
    }
    inside = (name for name, key in keys.items() if key.startswith(("error/", "exception/")))
    roles["error_message"] = list(dict.fromkeys([*roles["error_message"], *inside]))
    roles["result_fields"] = [
        name
        for name, key in keys.items()
        if "/" in name and "/" in key and _bare(key.split("/")[0]) in _BARE
    ]
    return {
        role: found[: 1 if role in _ONLY_ONE else None] for role, found in roles.items() if found
    }


def _bare(name: str) -> str:
    return name.replace("_", "").replace("/", "")


_BARE = frozenset(map(_bare, _RESULTS))


def result_of(field: str) -> str:
    """The object that one of the `result_fields` is in: `data/output` for `data/output/error`."""
    first, second, *_ = field.split("/")
    return first if _bare(column_key(first)) in _BARE else f"{first}/{second}"


def event_words(kind: str) -> str:
    """`PostToolUse` and `post_tool.use` are both `post tool use`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", kind).lower()


def has_tool_events(table: Table, roles: ByRole) -> bool:
    head = table.head(5000)
    kinds = (kind for column in roles.get("kind", ()) for kind in head.codes(column)[1])
    return any(re.search(TOOL_EVENT, event_words(kind[:100])) for kind in kinds)
