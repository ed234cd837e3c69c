"""A question is a small frozen dataclass that knows how to answer itself beside the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, TypeVar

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


class ProjectData(Protocol):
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
    def answer(self, data: ProjectData) -> R:
        """Raise `ValueError`, such as `InputError`, with words for the user if there is none."""
