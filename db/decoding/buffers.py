"""Bytes to hand to Arrow's threaded readers."""

import pyarrow as pa

#: Commands read a larger text file in pieces. A server takes it whole, and has no use for a copy.
_LARGEST_COPY = 32 << 20


def arrow_owned(data: bytes) -> pa.Buffer:
    """A reader's thread may let go of its input after the call returns. If Python owns that, the
    thread needs the interpreter, and aborts the process if it is already exiting.
    """
    if len(data) > _LARGEST_COPY:
        return pa.py_buffer(data)
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return copy
