"""The table of a binary log: a row for each value, since every tag keeps its own pace."""

import pyarrow as pa

#: A row with `text` and no `value` is a setting of the run.
POINTS = pa.schema(
    {
        "wall_time": pa.float64(),
        "step": pa.int64(),
        "tag": pa.string(),
        "value": pa.float64(),
        "text": pa.string(),
    }
)
