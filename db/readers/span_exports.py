"""Spans that a tracing tool exported, such as Langfuse or Phoenix, as the rows of posted spans."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from db.decoding.json_text import from_records, put_back
from db.decoding.table import Table, unique_names
from db.readers.spans import ROLES, USAGE_KEYS, Span, given, span_row
from rl_core.transcripts.errors import is_set, parsed

#: The columns that say what a span is, in lower case and without their punctuation.
_FIELDS = {
    "trace": ("contexttraceid", "traceid"),
    "id": ("contextspanid", "spanid", "observationid", "id"),
    "parent": ("parentid", "parentspanid", "parentobservationid", "parentrunid"),
    "name": ("name", "spanname"),
    "start": ("starttime", "starttimeunixnano", "timestamp"),
    "end": ("endtime", "endtimeunixnano"),
    "ms": ("latencyms", "durationms"),
    "status": ("statuscode", "statusstatuscode", "level", "status"),
    "message": ("statusmessage", "statusdescription"),
    "error": ("error", "errormessage"),
    "events": ("events",),
    "side": ("kind",),
    "release": ("release", "tracerelease", "resourceattributesserviceversion"),
    "version": ("version",),
}
#: The columns that stand for an attribute.
_ATTRIBUTES = {
    "openinference.span.kind": (
        *("attributesopeninferencespankind", "spankind", "type", "observationtype", "runtype"),
        *("attributesgenaioperationname", "kind"),
    ),
    "session.id": ("sessionid", "tracesessionid"),
    "task_id": ("taskid",),
    "rlboard.outcome": ("outcome",),
    "llm.model_name": ("model", "providedmodelname"),
    "llm.token_count.prompt": (
        *("inputusage", "prompttokens", "inputtokens", "usageinput", "usagedetailsinput"),
        "usageprompttokens",
    ),
    "llm.token_count.completion": (
        *("outputusage", "completiontokens", "outputtokens", "usageoutput", "usagedetailsoutput"),
        "usagecompletiontokens",
    ),
    "llm.cost.total": (
        "totalcost",
        "calculatedtotalcost",
        "costdetailstotal",
        "totalcostusd",
        "costusd",
        "cost",
    ),
}
_KIND = "openinference.span.kind"
_OTHER_KINDS = ("event", "retriever", "embedding", "guardrail", "evaluator", "reranker", "unknown")
#: A log with one of these, or with a status that no tracing tool has, is a table of calls.
_OF_OTHER_LOGS = {"toolname", "tool", "success", "succeeded", "ok", "iserror", "failed", "exitcode"}
_FAILED = ("error", "2")
_STATUSES = {*_FAILED, "", "unset", "0", "ok", "1", "default", "debug", "warning", "success"}
_WITHIN = re.compile(r"^(metadata\.)?(attributes|resourceAttributes)\.")
#: The tokens of a priority tier are counted among the others already.
_TOKEN_KINDS = {
    "input": re.compile(r"(?!.*priority)(\w*input\w*|cached_modality_\w+)"),
    "output": re.compile(r"(?!.*priority)\w*output\w*"),
}
_AMOUNT = re.compile(r"\d{1,12}(\.\d*)?")
_OF_AMOUNTS = re.compile(r"token|usage|cost|latency|duration", re.IGNORECASE)
#: These columns and attributes are looked up as they are spelled here.
_PACKED = ("attributes", "metadata", "usageDetails", "usage_details", "costDetails", "cost_details")
_CONTENT = ("input", "inputs", "output", "outputs")
_SPELLED_OUT = (
    "session.id",
    "tool.name",
    "input.value",
    "output.value",
    *chain(*USAGE_KEYS.values()),
)
_OF_TRACE = ("sessionId", "session_id", "release", "version")


def is_otlp(table: Table) -> bool:
    return not {"resourceSpans", "resource_spans", "scopeSpans", "scope_spans"}.isdisjoint(
        table.columns
    )


def is_export(table: Table) -> bool:
    if is_otlp(table):
        return True
    table = _observations(table, 20)
    names = _names(table)
    if not all(_columns(names, field) for field in ("trace", "name")):
        return False
    if names.keys() & _OF_OTHER_LOGS:
        return False
    if not any(_columns(names, field) for field in ("status", "parent")):
        return False
    head = table.head(2000)
    statuses = {_status(s) for column in _columns(names, "status") for s in head.codes(column)[1]}
    if not statuses <= {*_STATUSES, "pending"}:
        return False
    for column in _columns(names, _KIND):
        kinds = {kind.lower() for kind in head.codes(column)[1]} - {""}
        known = kinds & {*ROLES, *_OTHER_KINDS}
        if kinds & ROLES.keys() and 2 * len(known) > len(kinds):
            return True
    return False


def as_span_rows(export: Table) -> Table:
    table = _observations(export)
    problems, times = [*table.skipped] if table is not export else [], []
    table = _with_usual_names(table)
    names = _names(table)
    if "runtype" in names:  # LangSmith's session is the whole project.
        names.pop("sessionid", None)
    for field in ("start", "end"):
        seconds = np.zeros(len(table))
        for read in map(table.times, _columns(names, field)):
            problems += read.problems
            seconds = np.where(seconds > 0, seconds, np.nan_to_num(read.values))
        times.append([round(each * 1e6) * 1000 for each in np.maximum(seconds, 0).tolist()])
    columns = {field: _columns(names, field) for field in (*_FIELDS, *_ATTRIBUTES)}
    document = table.meta.get("document") or {}
    trace = document["trace"] if isinstance(document.get("trace"), dict) else document
    session, release = (trace.get(key) for key in ("sessionId", "release"))
    rows, unread = [], []
    amounts = _amounts(table)
    for row, cells in enumerate(records(table)):
        cells |= {name: str(own[row]) for name, own in amounts.items() if np.isfinite(own[row])}
        said = {field: _first(cells, *found) for field, found in columns.items()}
        said["session.id"] = said["session.id"] or (session and str(session))
        said["release"] = given(said["release"]) or (release and str(release))
        if _status(said["status"]) not in _STATUSES:
            unknown = f"its status is {said['status']!r:.60}, which is neither OK nor an error"
            problems.append(table.problem(row, unknown))
        elif said["trace"]:
            span = _span(said, cells, row, times[0][row], times[1][row])
            rows.append(span_row(span, True))
            unread += [(table.lines[row], cell) for cell in _unread_usage(span, rows[-1])]
        else:
            problems.append(table.problem(row, "the span has no trace id"))
    notes = []
    if unread:
        line, cell = unread[0]
        notes.append(
            f"costs or counts of tokens that cannot be read: {len(unread):,}, such as "
            f"{cell[:60]!r} on line {line}. The totals lack them."
        )
    spans = from_records(table.path, rows, {"syntax": "posted"})
    return replace(spans, skipped=tuple(problems), notes=tuple(notes))


def _with_usual_names(table: Table) -> Table:
    """Respell headers such as `Usage Details` or `ATTRIBUTES.TOOL.NAME` as the tools write them."""
    attributes = (f"attributes.{name}" for name in _SPELLED_OUT)
    usual = {
        _key(name): name
        for name in (*_PACKED, *_CONTENT, *chain(*USAGE_KEYS.values()), *attributes)
    }
    names = []
    for name in table.columns:
        first = re.split("[./]", name)[0]
        group, rest = usual.get(_key(first), first), name.removeprefix(first)
        if group in (*_CONTENT, "metadata"):  # Their keys are the user's own.
            respelled = group + rest
        elif group in _PACKED and first not in _PACKED:
            respelled = usual.get(_key(name), group + rest.lower())
        else:
            respelled = usual.get(_key(name), name)
        names.append(name if name in _PACKED or respelled in table.columns else respelled)
    return replace(table, cells=table.cells.rename_columns(unique_names(names)))


def _unread_usage(span: Span, row: Mapping[str, Any]) -> Iterator[str]:
    """The tokens and cost that a span states and its row lacks. A zero only means unknown."""
    for name, keys in USAGE_KEYS.items():
        if name in row and row[name] is None:
            written = given(span.attribute(*keys))
            if written and not re.fullmatch(r"[0.]+", written):
                yield written


def _amounts(table: Table) -> dict[str, np.ndarray]:
    """Tokens, costs and times in a spreadsheet's export, which may have `1,500` or `0,25`."""
    if "delimiter" not in table.meta:
        return {}
    return {name: table.numbers(name).values for name in filter(_OF_AMOUNTS.search, table.columns)}


def _status(written: str | None) -> str:
    return re.sub(r"^status_?code[_.]", "", (written or "").lower())


def _span(
    said: Mapping[str, str | None], cells: Mapping[str, str], row: int, start: int, end: int
) -> Span:
    attributes = _attributes(cells)
    attributes = {key: value for key in _ATTRIBUTES if (value := said[key])} | attributes
    has_parent = said["parent"] not in (None, "None", "nan", "null")
    # Below the root, a version is that of a prompt or another component.
    release = said["release"] if has_parent else said["release"] or said["version"]
    get = partial(_first, attributes)
    status = _status(said["status"])
    error = said["error"] if is_set(said["error"]) else None
    failed = status in _FAILED or bool(error)
    if not end and start and _AMOUNT.fullmatch(said["ms"] or ""):
        end = start + round(float(said["ms"] or 0) * 1e6)
    side = (said["side"] or "").lower().removeprefix("spankind.")
    return Span(
        str(said["trace"]),
        f"/{said['id'] or f'row {row}'}",
        f"/{said['parent']}" if has_parent else None,
        said["name"] or "",
        start,
        end,
        failed or (status in ("", "unset", "0") and bool(get("error.type"))),
        said["message"] or error or _thrown(said["events"], "message") or get("error.type"),
        get,
        side if side in ("client", "server") else None,
        release,
        _thrown(said["events"], "stacktrace"),
    )


def _attributes(cells: Mapping[str, str]) -> dict[str, Any]:
    """Under their OpenTelemetry names, whether the export nests them, packs them or neither."""
    flat: dict[str, Any] = {}
    for name, cell in cells.items():
        is_packed = name in _PACKED or re.fullmatch(r"attributes\.[a-z_]+", name)
        _spread(name.replace("/", "."), parsed(cell) if is_packed else cell, flat)
    flat = {_WITHIN.sub("", name): value for name, value in flat.items()}
    for side, kind in (("input", "prompt"), ("output", "completion")):
        if used := _tokens(flat, side):
            flat.setdefault(f"llm.token_count.{kind}", used)
        whole = _first(cells, side, f"{side}s") or nested(cells, side) or nested(cells, f"{side}s")
        if whole:
            flat.setdefault(f"{side}.value", whole)
    if cost := _first(flat, "costDetails.total", "cost_details.total"):
        flat.setdefault("llm.cost.total", cost)
    return flat


def _tokens(flat: Mapping[str, Any], side: str) -> str | None:
    """Langfuse's `input` and `output` leave out kinds such as `input_cache_read`, which add up."""
    amounts = []
    for name, amount in flat.items():
        group, _, kind = name.partition(".")
        is_usage = group in ("usageDetails", "usage_details")
        if is_usage and _TOKEN_KINDS[side].fullmatch(kind) and _AMOUNT.fullmatch(str(amount)):
            amounts.append(float(amount))
    return str(round(sum(amounts))) if amounts else _first(flat, f"usageDetails.{side}")


def missing_pages(export: Table) -> str | None:
    """Why an answer of a tracing tool's API is not all that it has, if it says so."""
    about: dict[str, Any] = {}
    _spread("page", export.meta.get("document") or {}, about)
    pages = about.get("page.meta.totalPages")
    if isinstance(pages, int) and pages > 1:
        return f"{export.path.name} is only page {about.get('page.meta.page', 1)} of {pages:,}"
    if _first(about, "page.meta.cursor", "page.next_cursor", "page.cursors.next"):
        return f"{export.path.name} is one page of an export, and says that more pages follow"
    return None


def _spread(name: str, value: Any, into: dict[str, Any], depth: int = 0) -> None:
    if isinstance(value, dict) and depth < 8:
        for key, inner in value.items():
            _spread(f"{name}.{key}", inner, into, depth + 1)
    elif value is not None:
        into[name] = value


def nested(cells: Mapping[str, str], name: str) -> str | None:
    """As JSON again, an object whose keys the decoder made columns of."""
    whole: dict[str, Any] = {}
    for column, cell in cells.items():
        if column.startswith(f"{name}/"):
            put_back(whole, column.removeprefix(f"{name}/"), parsed(cell))
    return json.dumps(whole, ensure_ascii=False) if whole else None


def _thrown(events: str | None, part: str) -> str | None:
    listed = parsed(events)
    for event in reversed(listed) if isinstance(listed, list) else ():
        flat: dict[str, Any] = {}
        _spread("event", event, flat)
        if said := _first(flat, f"event.attributes.exception.{part}"):
            return said
    return None


def _observations(table: Table, most: int | None = None) -> Table:
    """Langfuse's traces hold their observations. Any other table is given back."""
    if "observations" not in table.columns or "id" not in table.columns:
        return table
    found, lines, problems = [], [], []
    for row, trace in enumerate(records(table.head(most))):
        listed = parsed(trace.get("observations", "[]"))
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            problems.append(table.problem(row, "its observations are not listed in full"))
            continue
        shared = {key: trace[key] for key in (*_OF_TRACE, "metadata/task_id") if key in trace}
        found += [{"traceId": trace.get("id")} | each | shared for each in listed]
        lines += [table.lines[row]] * len(listed)
    spans = from_records(table.path, found, {"syntax": "json"})
    places = np.array(lines, np.int64)[spans.lines - 1]
    return replace(spans, lines=places, skipped=(*spans.skipped, *problems))


def records(table: Table) -> Iterator[dict[str, str]]:
    """Each row's filled cells."""
    for start in range(0, table.cells.num_rows, 5000):
        part = replace(table, cells=table.cells.slice(start, 5000))
        for cells in zip(*(part.text(name).to_pylist() for name in table.columns), strict=True):
            yield {name: cell for name, cell in zip(table.columns, cells, strict=True) if cell}


def _names(table: Table) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in table.columns:
        names.setdefault(_key(name), []).append(name)
    return names


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _columns(names: Mapping[str, list[str]], field: str) -> list[str]:
    return [column for name in (_FIELDS | _ATTRIBUTES)[field] for column in names.get(name, ())]


def _first(values: Mapping[str, Any], *keys: str) -> str | None:
    value = next((values[key] for key in keys if values.get(key) not in (None, "")), None)
    return value if value is None or isinstance(value, str) else json.dumps(value)
