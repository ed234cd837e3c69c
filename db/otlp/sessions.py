"""Give tool calls the session, query and outcome of the spans above them.

This is done on reading, so it does not matter in which order the spans came, or how often.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def in_sessions(spans: pd.DataFrame) -> pd.DataFrame:
    """The tool calls, and a row with the outcome of each session that has both."""
    spans = spans.drop_duplicates("call_id", keep="last")
    spans = spans.sort_values(["created_at", "call_id"], ignore_index=True)
    parents = pd.Index(spans["call_id"]).get_indexer(pd.Index(spans["otel_parent"]))
    traces = spans["otel_trace"]
    named = spans["session_id"].where(spans["session_id"] != traces)
    # Some libraries name the conversation only on the model's spans, beside the tool's.
    by_trace = named.groupby(traces)
    only = by_trace.transform("first").where(by_trace.transform("nunique") == 1)
    spans["session_id"] = _inherited(named, parents).fillna(only).fillna(traces)
    spans["query"] = _inherited(spans["query"], parents)
    calls = spans[spans["otel_role"] == "tool"]
    endings = _endings(spans, parents)
    endings = endings[endings["session_id"].isin(calls["session_id"])]
    # An outcome may be stated on a tool's span, which must not count as a second call.
    blank = pd.Series(index=endings.index, dtype="str")
    return pd.concat([calls, endings.assign(tool_name=blank, call_id=blank)], ignore_index=True)


def _endings(spans: pd.DataFrame, parents: Rows) -> pd.DataFrame:
    """In a trace, a stated outcome beats an agent's status, which beats the root's.

    A sub-agent's status does not count. Of a conversation's traces, the last does.
    """
    agents = spans["session_id"].where(spans["otel_role"] == "agent")
    above = _at(_inherited(agents, parents), parents)
    stated = spans["otel_outcome"]
    endings = spans.assign(
        outcome=stated.fillna(spans["outcome"].where(agents != above)),
        weight=2 * stated.notna() + (stated.isna() & agents.notna()),
    ).dropna(subset="outcome")
    endings = endings.sort_values("weight", kind="stable")
    endings = endings.drop_duplicates(["session_id", "otel_trace"], keep="last")
    return endings.sort_index().drop_duplicates("session_id", keep="last")


def _inherited(values: "pd.Series[str]", parents: Rows) -> "pd.Series[str]":
    """Each span's own value, or else that of its nearest ancestor with one."""
    source = np.where(values.notna() | (parents < 0), np.arange(len(values)), parents)
    # Each round doubles the reach. They are counted, since spans may claim each other as parents.
    for _ in range(len(values).bit_length()):
        source = source[source]
    return _at(values, source)


def _at(values: "pd.Series[str]", rows: Rows) -> "pd.Series[str]":
    return values.iloc[rows].reset_index(drop=True).where(rows >= 0)
