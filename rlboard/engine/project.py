"""A question is a small frozen dataclass that knows how to answer itself beside the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, get_args, get_origin

from pydantic import TypeAdapter

from db.decoding.table import Table
from db.readers.dataset import Dataset, Kind

if TYPE_CHECKING:
    from db.store.alerts import AlertHistory
    from db.store.files import FileRecord

R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """A dataset that a project holds."""

    #: Unique among those of its kind. Questions refer to a dataset by it, but it can change.
    name: str
    kind: Kind
    format: str
    home: str
    #: Changes whenever its data does.
    version: str
    #: When one of its files last changed, in seconds since 1970.
    modified: float
    #: Its own name and the user's, each behind all its folders. Names are cut from these.
    long_names: tuple[str, ...] = ()
    #: Higher for a dataset that came to the project later.
    arrival: int = 0


class Project(Protocol):
    """What a question may look at."""

    def entries(self, kind: Kind) -> Sequence[Entry]:
        """In order of name."""

    def entry(self, kind: Kind, name: str) -> Entry:
        """Raises `InputError` if there is none."""

    def dataset(self, entry: Entry) -> Dataset:
        """Its decoded tables. Ask inside `remember`, so that they are loaded only on a change."""

    def sizes(self, entry: Entry) -> Sequence[int]:
        """How many records each of its tables has, without loading them."""

    def remember(self, key: Hashable, entries: Sequence[Entry], compute: Callable[[], T]) -> T:
        """`compute()`, shared by all viewers and repeated only when one of `entries` changes."""

    def carry(self, key: Hashable, entry: Entry, step: Callable[[T | None], T]) -> T:
        """As `remember`, but `step` is given its last result, if there is one, to build on."""

    def ask(self, question: "Question[T]") -> T:
        """The answer to another question, from the same cache as the pages use."""

    def table(self, record: "FileRecord") -> Table:
        """One file's decoded records, whether or not a format matched it."""

    def files(self) -> Sequence["FileRecord"]:
        """Every file of the project, those that could not be read included."""

    def ledger(self) -> "AlertHistory":
        """The history of its findings, for a question that sets `reads_ledger`."""


class Question(ABC, Generic[R]):
    """Subclass as a frozen dataclass with hashable fields. It and `R` must survive JSON."""

    #: The kind of data the answer depends on, or None for all of it.
    kind: ClassVar[Kind | None] = None
    reads_ledger: ClassVar[bool] = False
    #: False for a large answer that is wanted once, and would only fill the cache.
    kept: ClassVar[bool] = True

    def reads(self, entry: Entry) -> bool:
        """Whether the answer depends on a dataset. Narrow it to save needless work."""
        return self.kind in (None, entry.kind)

    @abstractmethod
    def answer(self, data: Project) -> R:
        """Raise `ValueError`, such as `InputError`, with words for the user if there is none."""


def result_type(question: type[Question[Any]]) -> Any:
    """The `R` of a class declared as `Question[R]`."""
    for ancestor in question.__mro__:
        for base in vars(ancestor).get("__orig_bases__", ()):
            origin = get_origin(base)
            if isinstance(origin, type) and issubclass(origin, Question):
                return get_args(base)[0]
    raise TypeError(f"{question.__name__} does not declare its result, as Question[Result].")


def to_json(value: Any, kind: Any = None) -> bytes:
    declared: Any = kind or type(value)
    return _adapter(declared).dump_json(value)


def from_json(kind: Any, text: bytes | str) -> Any:
    return _adapter(kind).validate_json(text)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Source(Protocol):
    def ask(self, question: Question[R]) -> R:
        """Raises `ValueError` or `StoreError`, worded for the user, if there is no answer."""

    def version(self, question: Question[Any]) -> str:
        """Cheap, and different whenever the answer may be."""

    def age(self, question: Question[Any]) -> float | None:
        """Seconds since the answer was worked out, if a newer one is on its way."""
