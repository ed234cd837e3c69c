"""Arrow keeps the memory that it has freed for itself, though the fits that follow are NumPy's."""

import pyarrow as pa

#: Shorter work has freed too little to be worth asking for again.
_LONG_SECONDS = 1.0


def give_back(after_seconds: float = _LONG_SECONDS) -> None:
    """Call it after reading, with the time that took."""
    if after_seconds >= _LONG_SECONDS:
        pa.default_memory_pool().release_unused()
