"""Results kept by the version of their data, so that twenty viewers cost one computation."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakSet, WeakValueDictionary

import pyarrow as pa
from cachetools import LRUCache

from rlboard.engine.workers import Workers, give_way, holding

T = TypeVar("T")

#: Work that takes this long is repeated in the background, while a page shows the last result.
SLOW_SECONDS = 1.5
_LARGE_BYTES, _SAMPLE, _DEPTH = 1 << 20, 12, 8


class NotReady(Exception):
    """Within `at_once`, a result that has never been worked out. A worker is now doing so."""


@dataclass(frozen=True, eq=False)
class Kept:
    version: object
    value: Any
    #: The user's mistakes are kept too, so that they are not worked out again at every refresh.
    error: ValueError | None
    seconds: float
    finished: float
    size: int
    #: The ids of the large arrays that count towards its size.
    arrays: frozenset[int]

    @property
    def is_slow(self) -> bool:
        return self.seconds >= SLOW_SECONDS

    def result(self) -> Any:
        if self.error is not None:
            raise self.error.with_traceback(None)
        return self.value


_at_once: ContextVar[bool] = ContextVar("at_once", default=False)


@contextmanager
def at_once(wanted: bool = True) -> Iterator[None]:
    """In here nothing is computed: `Cache.get` gives the last result, or raises `NotReady`."""
    token = _at_once.set(wanted)
    try:
        yield
    finally:
        _at_once.reset(token)


class Cache:
    """Holds the latest version for each key. Past its size, it forgets those least recently used.

    A result counts as half the size at most, so that one huge dataset is not read again and again.
    """

    def __init__(self, most_bytes: int = 1 << 30) -> None:
        self.workers = Workers()
        self._lock = threading.Lock()
        self._computing: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._failures: dict[Hashable, Exception] = {}
        self._with_arrays: WeakSet[Kept] = WeakSet()
        self.resize(most_bytes)

    def resize(self, most_bytes: int) -> None:
        """This empties it."""
        self._kept: LRUCache[Hashable, Kept] = LRUCache(
            most_bytes, lambda kept: min(kept.size, most_bytes // 2)
        )

    @property
    def size(self) -> int:
        return int(self._kept.currsize)

    def get(
        self, key: Hashable, version: object, compute: Callable[[], T], lane: Hashable = ""
    ) -> T:
        """`lane` says which worker computes it, if one does."""
        give_way()
        kept = self.peek(key)
        if kept is not None and kept.version == version:
            return kept.result()  # type: ignore[no-any-return]
        if _at_once.get():
            if failure := self._failures.pop(key, None):
                raise failure
            self.workers.submit(
                lane, key, partial(self._refresh, key, version, compute), bool(kept)
            )
            if kept is None:
                raise NotReady
            return kept.result()  # type: ignore[no-any-return]
        with self._lock:
            turn = self._computing.setdefault(key, threading.RLock())
        with holding(turn):
            kept = self.peek(key)
            if kept is None or kept.version != version:
                kept = self._compute(key, version, compute)
        return kept.result()  # type: ignore[no-any-return]

    def peek(self, key: Hashable) -> Kept | None:
        with self._lock:
            return self._kept.get(key)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._kept.pop(key, None)

    def _refresh(self, key: Hashable, version: object, compute: Callable[[], Any]) -> None:
        try:
            with suppress(ValueError):  # It is kept, and raised when next asked for.
                self.get(key, version, compute)
        except Exception as error:  # It is raised once, and the work is then tried again.
            self._failures[key] = error

    def _compute(self, key: Hashable, version: object, compute: Callable[[], Any]) -> Kept:
        start = time.time()
        try:
            value, error = compute(), None
        except ValueError as mistake:
            value, error = None, mistake
        seconds = time.time() - start
        give_back(seconds)
        arrays: dict[int, int] = {}
        size = 1000 + _weigh(value, arrays, _DEPTH) + _weigh(version, arrays, _DEPTH)
        with self._lock:
            last = self._kept.get(key)
            own = arrays.keys() - {i for k in self._with_arrays if k is not last for i in k.arrays}
            size += sum(arrays[i] for i in own)
            kept = Kept(version, value, error, seconds, time.time(), size, frozenset(own))
            self._kept[key] = kept
            if own:
                self._with_arrays.add(kept)
        return kept


#: The one cache of a server's process: for answers, for figures, and for other servers' answers.
SERVER_CACHE = Cache()


def _weigh(value: Any, arrays: dict[int, int], depth: int) -> int:
    """Its bytes, from a sample of each collection. Large arrays, often shared, go in `arrays`."""
    if value is None or isinstance(value, str | bytes | int | float) or callable(value):
        return sys.getsizeof(value)
    if isinstance(value, tuple | list | set | frozenset | Mapping):
        items = value.values() if isinstance(value, Mapping) else value
        sample = [_weigh(item, arrays, depth - 1) for item in islice(items, _SAMPLE) if depth]
        return sys.getsizeof(value) + sum(sample) * len(value) // max(1, len(sample))
    if hasattr(type(value), "nbytes") or hasattr(type(value), "memory_usage"):
        size = int(value.nbytes if hasattr(type(value), "nbytes") else value.memory_usage().sum())
        if size < _LARGE_BYTES:
            return size
        arrays[id(value)] = size
        return 0
    is_own = depth and not hasattr(value, "pool")  # All results share the store's engine.
    parts = list(getattr(value, "__dict__", {}).values()) if is_own else []
    return 200 + sum(_weigh(part, arrays, depth - 1) for part in parts)


def give_back(after_seconds: float = 1.0) -> None:
    """Arrow and glibc keep the memory they have freed. Short work has freed little."""
    if after_seconds >= 1.0:
        pa.default_memory_pool().release_unused()
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
        if trim:
            trim(0)
