"""Long work in steps. It says how far it is, if a caller is listening."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
#: Is given what is being done, outermost step first.
Listener = Callable[[tuple[str, ...]], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_doing: ContextVar[tuple[str, ...]] = ContextVar("doing", default=())
#: What this thread does wherever its work can be interrupted.
at_breaks: ContextVar[Callable[[], None]] = ContextVar("at_breaks", default=lambda: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Whoever was listening already goes on hearing."""
    outer = _listener.get()

    def both(steps: tuple[str, ...]) -> None:
        listener(steps)
        if outer is not None:
            outer(steps)

    heard, doing = _listener.set(both), _doing.set(())
    try:
        yield
    finally:
        _listener.reset(heard)
        _doing.reset(doing)


def stepping(doing: str, items: Sequence[T]) -> Iterator[T]:
    """The items, with a report of the share that is done before each."""
    listener, outer = _listener.get(), _doing.get()
    if listener is None or len(items) < 2:
        yield from items
        return
    try:
        for done, item in enumerate(items):
            _doing.set((*outer, f"{doing} {done / len(items):.0%}"))
            listener(_doing.get())
            yield item
    finally:
        _doing.set(outer)
        listener(outer)


def with_breaks(items: Iterable[T]) -> Iterator[T]:
    """For steps that are too short to report, but that a page should not wait for all of."""
    take_break = at_breaks.get()
    for item in items:
        take_break()
        yield item


def relay(steps: tuple[str, ...]) -> None:
    """Report the steps of work that is done elsewhere."""
    if listener := _listener.get():
        listener(steps)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, none of them None. A second core makes the next while the caller uses one."""
    with ThreadPoolExecutor(1) as pool:
        item = next(items, None)
        while item is not None:
            following = pool.submit(next, items, None)
            yield item
            item = following.result()
