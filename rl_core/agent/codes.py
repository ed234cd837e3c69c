"""Group calls by whole numbers, since hashing a million names takes longer than the sums."""

import numpy as np
import pandas as pd

#: Columns that a frame of calls may have: equal for equal texts, and -1 for none.
CODES = {"tool_name": "tool_code", "session_id": "session_code"}


def codes(calls: pd.DataFrame, column: str) -> np.ndarray:
    if CODES[column] in calls:
        return calls[CODES[column]].to_numpy()
    return pd.factorize(calls[column])[0]


def rows_by_tool(calls: pd.DataFrame) -> dict[str, np.ndarray]:
    """The positions of each tool's calls, with the tools in order of name."""
    tools = codes(calls, "tool_name") + 1
    # The narrowest type gets a radix sort.
    order = np.argsort(tools.astype(np.min_scalar_type(tools.max(initial=0))), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(tools, minlength=1)))[1:]
    names = calls["tool_name"].array
    return dict(sorted((str(names[rows[0]]), rows) for rows in parts if len(rows)))
