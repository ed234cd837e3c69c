"""Results kept by data version, so that twenty viewers cost one computation."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pyarrow as pa

from rlboard.engine.workers import give_way

#: Shorter work has freed too little to be worth asking for again.
_LONG_SECONDS = 1.0


def give_back(after_seconds: float = _LONG_SECONDS) -> None:
    """Call it after reading, with the time that took."""
    if after_seconds >= _LONG_SECONDS:
        pa.default_memory_pool().release_unused()


T = TypeVar("T")


@dataclass(frozen=True)
class Kept:
    version: object
    value: Any
    #: The user's mistakes are kept too, so that they are not worked out again at every refresh.
    error: ValueError | None
    seconds: float
    finished: float

    def result(self) -> Any:
        if self.error is not None:
            raise self.error.with_traceback(None)
        return self.value


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: Kept | None = None


class Memo:
    """Holds the latest version for each key, and forgets the keys least recently used."""

    def __init__(self, most: int = 2000, slow_seconds: float = 1.5) -> None:
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._most, self._slow_seconds = most, slow_seconds

    def get(self, key: Hashable, version: object, compute: Callable[[], T]) -> T:
        slot = self._slot(key)
        with slot.lock:
            if slot.kept is None or slot.kept.version != version:
                slot.kept = _computed(version, compute)
            result: T = slot.kept.result()
            return result

    def get_without_waiting(self, key: Hashable, version: object, compute: Callable[[], T]) -> T:
        """As `get`, but work known to be slow runs behind the last result."""
        slot = self._slot(key)
        kept = slot.kept
        if kept is None or kept.version == version or not self.is_slow(kept):
            return self.get(key, version, compute)

        def refresh() -> None:
            with suppress(ValueError):  # It is kept, and raised when next asked for.
                self.get(key, version, compute)

        if not slot.lock.locked():
            threading.Thread(target=refresh, daemon=True).start()
        result: T = kept.result()
        return result

    def is_slow(self, kept: Kept) -> bool:
        return kept.seconds >= self._slow_seconds

    def peek(self, key: Hashable) -> Kept | None:
        return self._slot(key).kept

    def _slot(self, key: Hashable) -> _Slot:
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > self._most:
                self._slots.popitem(last=False)
            return slot


def _computed(version: object, compute: Callable[[], Any]) -> Kept:
    give_way()
    start = time.time()
    try:
        value, error = compute(), None
    except ValueError as mistake:
        value, error = None, mistake
    give_back(time.time() - start)
    return Kept(version, value, error, time.time() - start, time.time())
