"""The rows of spans as tool calls, model calls and the episodes that they make up.

This is done on reading, so it does not matter in which order the spans came, or how often, and
spans that are already stored are read as new ones are.
"""

import re
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from db.decoding.cells import NOT_GIVEN
from db.decoding.table import Table
from db.readers.spans import LONGEST_ERROR, cut
from rl_core.agent.error_text import kind_and_code, without_personal
from rl_core.agent.log import USAGE
from rl_core.transcripts.errors import HINT, is_returned_text, parsed, returned_error
from rl_core.transcripts.messages import last_question
from rl_core.wording import counted

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

#: The role of a row that is no span, but an outcome or a rating that was posted later.
LATER = "later"
_TEXTS = (
    "session_id", "tool_name", "error_message", "call_id", "outcome", "query", "release",
    "task_id", "tool_arguments", "tool_result", "otel_trace", "otel_parent", "otel_role",
    "otel_outcome", "otel_name", "otel_side", "otel_call", "otel_input", "otel_rated",
    "otel_unread", "otel_content", "otel_stack", "otel_answer",
)  # fmt: skip
_TURN = ["session_id", "otel_trace"]


class Sessions(NamedTuple):
    calls: pd.DataFrame
    models: pd.DataFrame
    #: By session id, in the order in which they began.
    episodes: pd.DataFrame
    #: Every span, with the session that it is in.
    spans: pd.DataFrame
    notes: list[str]


def span_frame(table: Table) -> pd.DataFrame:
    """Each span once, as last sent. A call's `id` counts arrivals, so later ones leave it be."""

    def text(name: str) -> "pd.Series[str]":
        if name not in table.columns:
            return pd.Series(index=range(len(table)), dtype="str")
        cells: pd.Series[str] = table.text(name).to_pandas().astype("str")
        return cells.where(cells != "")

    def figures(name: str, read: Any = table.numbers) -> np.ndarray:
        return np.asarray(read(name).values if name in table.columns else [np.nan] * len(table))

    spans = pd.DataFrame({name: text(name) for name in _TEXTS})
    for name in ("release", "task_id"):
        spans[name] = spans[name].mask(spans[name].str.lower().isin(NOT_GIVEN))
    spans = spans.rename(columns={"tool_arguments": "arguments", "tool_result": "result"})
    spans = spans.assign(**{n: figures(n) for n in ("execution_time_ms", "user_rating", *USAGE)})
    is_tool = spans["otel_role"] == "tool"
    at = pd.Series(np.round(figures("created_at", table.times) * 1e6).astype("datetime64[us]"))
    lasted = np.round(spans["execution_time_ms"].fillna(0).to_numpy() * 1e3).astype("m8[us]")
    spans["created_at"] = at.where(is_tool, at - lasted)
    spans["end"] = spans["created_at"] + lasted
    spans["failed"] = (figures("success", table.flags) == 0) | (spans["outcome"] == "failure")
    spans["call_id"] = spans["call_id"].fillna(pd.Series(spans.index).astype("str"))
    spans["id"] = spans["call_id"].where(is_tool).factorize()[0] + 1
    spans = spans.drop_duplicates("call_id", keep="last").reset_index(drop=True)
    return _read_anew(_without_old_content(spans))


def _without_old_content(spans: pd.DataFrame) -> pd.DataFrame:
    """Earlier releases stored the whole of an error that a tool returned, even with content off."""
    kept = spans[["otel_content", "arguments", "result"]].notna().any(axis=1)
    errors = spans["error_message"][_is(spans, "tool") & ~kept].dropna()
    shown = {
        error: kind_and_code(error) if is_returned_text(error) else without_personal(error)
        for error in errors.unique()
    }
    spans.loc[errors.index, "error_message"] = errors.map(shown).astype("str")
    return spans


def _read_anew(spans: pd.DataFrame) -> pd.DataFrame:
    """The first release stored content as it came, and no span's name."""
    old = spans["otel_name"].isna()
    doubtful = old & ~spans["failed"] & spans["result"].str.contains(HINT)
    errors = spans["result"][doubtful].map(lambda r: cut(returned_error(r), LONGEST_ERROR)).dropna()
    spans.loc[errors.index, "failed"] = True
    spans["error_message"] = spans["error_message"].fillna(errors.astype("str"))
    asked = spans["query"][old].dropna().map(parsed).map(last_question).astype("str")
    spans["query"] = asked.reindex(spans.index).fillna(spans["query"])
    spans["otel_input"] = spans["otel_input"].fillna(spans["arguments"].where(old))
    return spans


def handed_over(services: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Each service's spans, with what a tool server did for a call given to the caller.

    The column `service` says which of them sent a span.
    """
    spans = pd.concat([f.assign(service=n) for n, f in services.items()], ignore_index=True)
    sender = spans["service"]
    parents = _places(sender + spans["call_id"], sender + spans["otel_parent"])
    parents = np.where(parents < 0, _places(spans["call_id"], spans["otel_parent"]), parents)
    parents[_is(spans, "agent", "chain")] = -1  # An agent that another calls stays its own.
    owner = sender.to_numpy()[_top(_above(_is(spans, "tool"), parents))]
    moved = owner != sender
    spans["session_id"] = spans["session_id"].mask(moved, spans["otel_trace"])
    spans["release"] = spans["release"].mask(moved)
    spans["otel_side"] = spans["otel_side"].mask(moved & spans["otel_side"].isna(), "mcp")
    ids = [-1 - zlib.crc32(call.encode()) // 2 for call in spans["call_id"][moved]]
    spans.loc[moved, "id"] = np.array(ids, np.int64)
    return {name: spans[owner == name].drop_duplicates("call_id") for name in services}


def in_sessions(spans: pd.DataFrame) -> Sessions:
    later, spans = spans[_is(spans, LATER)], spans[~_is(spans, LATER)]
    spans = spans.sort_values(["created_at", "call_id"], ignore_index=True)
    parents = _places(spans["call_id"], spans["otel_parent"])
    traces = spans["otel_trace"]
    named = spans["session_id"].where(spans["session_id"] != traces)
    # Some libraries name the conversation only on the model's spans, beside the tool's.
    by_trace = named.groupby(traces)
    only = by_trace.transform("first").where(by_trace.transform("nunique") == 1)
    spans["session_id"] = _inherited(named, parents).fillna(only).fillna(traces)
    for name in USAGE:  # A wrapper repeats, or adds up, the figures of the spans below it.
        spans[name] = spans[name].mask(_has_below(spans[name].notna().to_numpy(), parents))
    is_model = _is(spans, "model")
    episodes = _episodes(spans, parents, named.notna().to_numpy(), later)
    spans["query"] = _query(spans, parents)
    calls = _calls(spans, parents)
    notes = []
    if old := int(spans["otel_name"].isna().sum()):
        notes.append(
            f"An earlier rlboard stored {counted(old, 'span')} without releases, tokens or model "
            "calls. In those, an error that a tool returned shows only if its result was kept."
        )
    models = spans[is_model & ~_has_below(is_model, parents)]
    models = models.assign(model=models["otel_name"], success=~models["failed"])
    return Sessions(_rated(calls, later, episodes), models, episodes, spans, notes)


def _query(spans: pd.DataFrame, parents: Rows) -> "pd.Series[str]":
    """That of the nearest agent, or else the first of the turn. A chain's input is often state."""
    own = spans["query"].where(_is(spans, "agent") | (parents < 0))
    return _inherited(own, parents).fillna(spans.groupby(_TURN)["query"].transform("first"))


# One call can have a span in the agent, in the MCP client and in the MCP server.


def _calls(spans: pd.DataFrame, parents: Rows) -> pd.DataFrame:
    """A call's outermost span. It failed if the last try below it did."""
    is_tool = _is(spans, "tool")
    holder = _above(_is(spans, "tool", "agent", "model"), parents)
    inner = np.flatnonzero(is_tool & (holder >= 0) & is_tool[holder])
    marks = spans[["tool_name", "otel_side", "otel_call", "otel_input"]].fillna("")
    pairs = (marks.iloc[rows].to_numpy().tolist() for rows in (holder[inner], inner))
    inner = inner[np.fromiter(map(_is_same_call, *pairs), bool, len(inner))]
    outer = np.full(len(spans), -1)
    outer[inner] = holder[inner]
    outer[outer[_top(outer)] >= 0] = -1  # Spans that claim each other as parents.
    last = np.full(len(spans), -1)
    last[outer[outer >= 0]] = np.flatnonzero(outer >= 0)
    failed = _nearest(spans["failed"].to_numpy(bool), last) >= 0
    errors = _inherited(spans["error_message"], last).where(failed)
    return spans.assign(success=~failed, error_message=errors)[is_tool & (outer < 0)]


def _is_same_call(outer: list[str], inner: list[str]) -> bool:
    (name, side, *marks), (inner_name, inner_side, *inner_marks) = outer, inner
    if side == "server" and inner_side == "client":
        return False
    if inner_side:  # An agent may put the server's name before the tool's.
        return name == inner_name or bool(re.search(rf"[_.:/-]{re.escape(inner_name)}$", name))
    told_apart = next((a != b for a, b in zip(marks, inner_marks, strict=True) if a and b), False)
    return name == inner_name and not told_apart


def _rated(calls: pd.DataFrame, later: pd.DataFrame, episodes: pd.DataFrame) -> pd.DataFrame:
    """A session's rating goes to its last call, unless that has its own."""
    own = calls["call_id"].map(later.groupby("otel_rated")["user_rating"].last())
    is_last = ~calls["session_id"].duplicated(keep="last")
    whole = calls["session_id"].map(episodes["user_rating"]).where(is_last)
    return calls.assign(user_rating=own.astype(float).fillna(whole.astype(float)))


# How each session ended. A turn is the part of a session that is in one trace.


def _episodes(
    spans: pd.DataFrame, parents: Rows, is_named: Mask, later: pd.DataFrame
) -> pd.DataFrame:
    works, fatal, closes = _is(spans, "tool", "model", "agent", "chain"), *_endings(spans, parents)
    opens = _is(spans, "root") & (is_named | spans["query"].notna())
    marked = spans.assign(
        works=works,
        counts=works | opens | spans["otel_outcome"].notna(),
        unread=spans["otel_unread"].notna(),
        fatal=fatal,
        closes=closes,
        error=spans["error_message"].where(fatal),
    )
    turns = marked.groupby(_TURN, sort=False).agg(
        **{name: (name, "any") for name in ("works", "counts", "fatal", "closes", "unread")},
        start=("created_at", "min"),
        end=("end", "max"),
        stated=("otel_outcome", "last"),
        error=("error", "last"),
    )
    turns = turns[turns["counts"] | turns["unread"]].reset_index().sort_values("end", kind="stable")
    # A trace that only judges a session, or fetches it, is no part of its time or its ending.
    worked = turns[turns["works"] | ~turns.groupby("session_id")["works"].transform("any")]
    final = worked.drop_duplicates("session_id", keep="last")
    is_crash = turns.index.isin(final.index[final["fatal"]]) & turns["stated"].isna()
    deciding = turns[turns["stated"].notna() | is_crash].drop_duplicates("session_id", keep="last")
    final = final.set_index("session_id")
    by_session = spans.groupby("session_id", sort=False)
    episodes = by_session[["release", "task_id", "query"]].first()
    episodes = episodes.join(by_session[list(USAGE)].sum(min_count=1))
    episodes = episodes[episodes.index.isin(final.index)]
    posted = later[later["otel_rated"].isna()].groupby("session_id")
    stated = posted["otel_outcome"].last().reindex(episodes.index)
    # An outcome ends a session, unless another turn comes after it.
    judgments = turns[turns["stated"].notna() | turns["unread"]].groupby("session_id")["end"].max()
    is_closed = stated.notna() | (
        judgments.reindex(stated.index) >= final["end"].reindex(stated.index)
    )
    stated = stated.fillna(deciding.set_index("session_id")["stated"])
    raised = final["fatal"].astype(float).where(final["fatal"] | final["closes"])
    raised = raised.reindex(episodes.index)
    ms = pd.Series(
        (worked["end"] - worked["start"]).to_numpy() / np.timedelta64(1, "ms"), worked.index
    )
    return episodes.assign(
        outcome=stated.mask(stated.isna() & (raised == 1), "failure"),
        judged=stated.notna(),
        has_ended=is_closed | raised.notna(),
        is_unread=stated.isna() & (raised != 1) & stated.index.isin(judgments.index),
        raised=raised,
        error_message=final["error"].reindex(episodes.index),
        time_ms=ms.where(ms > 0)
        .groupby(worked["session_id"])
        .sum(min_count=1)
        .reindex(raised.index),
        created_at=final["end"].reindex(episodes.index),
        user_rating=posted["user_rating"].last().reindex(episodes.index),
    )


def _endings(spans: pd.DataFrame, parents: Rows) -> tuple[Mask, Mask]:
    """The spans whose failure ended their turn, and those whose arrival shows that it is over.

    A failure ends a turn, whatever the spans around it say, unless other work begins after it.
    """
    is_root = spans["otel_parent"].isna().to_numpy() & ~_is(spans, "tool")
    is_free = _above(_is(spans, "tool"), parents) < 0
    outermost = is_free & (_above(_is(spans, "agent", "chain", "model"), parents) < 0)
    closes = is_root | (outermost & _is(spans, "agent", "chain"))
    bare_model = outermost & _is(spans, "model") & is_root[_top(parents)]
    broken = (closes | bare_model | (is_free & _is(spans, "agent"))) & spans["failed"].to_numpy()
    apart = (_nearest(broken, parents) < 0) & ~_has_below(broken, parents)
    begun = spans["created_at"].where(apart & _is(spans, "tool", "model", "agent", "chain"))
    latest = begun.groupby([spans[name] for name in _TURN]).transform("max")
    went_on = (latest >= spans["end"]) & (latest > spans["created_at"])
    return broken & ~went_on.to_numpy(), closes


# Walks over the forest of spans. `parents` holds the row of each span's parent, or -1.


def _is(spans: pd.DataFrame, *roles: str) -> Mask:
    return spans["otel_role"].isin(roles).to_numpy()


def _places(ids: "pd.Series[str]", wanted: "pd.Series[str]") -> Rows:
    first = np.flatnonzero(~ids.duplicated())
    found = pd.Index(ids.iloc[first]).get_indexer(pd.Index(wanted))
    return np.where(found < 0, -1, first[found])


def _top(parents: Rows) -> Rows:
    top = np.where(parents < 0, np.arange(len(parents)), parents)
    # Each round doubles the reach. They are counted, since spans may claim each other as parents.
    for _ in range(len(parents).bit_length()):
        top = top[top]
    return top


def _nearest(marked: Mask, parents: Rows) -> Rows:
    """Each span itself if it is marked, or else its nearest ancestor that is, or -1."""
    found = _top(np.where(marked, -1, parents))
    return np.where(marked[found], found, -1)


def _above(marked: Mask, parents: Rows) -> Rows:
    return np.where(parents < 0, -1, _nearest(marked, parents)[parents])


def _has_below(marked: Mask, parents: Rows) -> Mask:
    found, rows = np.zeros(len(parents), bool), parents[marked]
    while len(rows := np.unique(rows[(rows >= 0) & ~found[rows]])):
        found[rows], rows = True, parents[rows]
    return found


def _inherited(values: "pd.Series[str]", parents: Rows) -> "pd.Series[str]":
    rows = _nearest(values.notna().to_numpy(), parents)
    return values.iloc[rows].reset_index(drop=True).where(rows >= 0)
