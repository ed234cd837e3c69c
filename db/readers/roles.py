"""What each column of a table holds, and which role it is given.

Values decide which columns can play a role, and names choose among those. What the user has stated
comes before either.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from db.decoding.cells import BLANKS
from db.decoding.corrections import NONE, ROLES
from db.decoding.quoting import columns_sentence, quotable_columns
from db.decoding.table import Table
from db.errors import InputError
from db.readers.unnest import place_of
from rl_core.curves.recognition import counts
from rl_core.reading import Basis, Doubt, Reading
from rl_core.spelling import column_key
from rl_core.typing import FloatArray, IntArray
from rl_core.vocabulary import verdict_of, words

Holds = Literal["nothing", "numbers", "times", "lists", "labels", "text"]

_LONGEST_LABEL, _MOST_WORDS = 100, 4
_MOST_MEANINGS, _MOST_VERDICTS = 30, 50
_TIME = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?|\d\d?:\d\d.*")


@lru_cache(maxsize=20_000)
def letters(name: str) -> str:
    """`questionId`, `Question ID` and `question_id` are one spelling."""
    return re.sub(r"[\W_]", "", column_key(name))


@dataclass(frozen=True, eq=False)
class Profile:
    """One column. `codes`, `values` and `distinct` are of the whole table, the rest of a sample."""

    name: str
    table: Table
    sample: Table

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self.name))

    @cached_property
    def _coded(self) -> tuple[NDArray[np.integer[Any]], list[str]]:
        return self.table.codes(self.name)

    @property
    def codes(self) -> NDArray[np.integer[Any]]:
        return self._coded[0]

    @property
    def values(self) -> list[str]:
        return self._coded[1]

    @property
    def distinct(self) -> int:
        return len(self.values)

    @cached_property
    def common(self) -> int:
        """How many values it has, without strays such as a misspelling or a row of totals."""
        counts = np.bincount(self.codes)
        return int(np.count_nonzero(counts >= 0.1 * counts.max()))

    @cached_property
    def seen(self) -> dict[str, int]:
        """How often each value occurs in the sample, without the empty ones."""
        codes, values = self._coded if self.sample is self.table else self.sample.codes(self.name)
        found = zip(values, np.bincount(codes, minlength=len(values)).tolist(), strict=True)
        return {value: count for value, count in found if value.casefold() not in BLANKS}

    @cached_property
    def cells(self) -> NDArray[np.str_]:
        """The text of each row of the sample, cut short."""
        return np.array([cell[:200] for cell in self.sample.text(self.name).to_pylist()], np.str_)

    def share(self, test: Callable[[str], object]) -> float:
        """Of the filled cells of the sample, those that pass the test."""
        passing = sum(count for value, count in self.seen.items() if test(value))
        return passing / max(1, sum(self.seen.values()))

    @property
    def filled(self) -> float:
        return sum(self.seen.values()) / max(1, len(self.sample))

    @cached_property
    def holds(self) -> Holds:
        if self.sample.is_numeric(self.name):
            return "numbers"
        if not self.seen:
            return "nothing"
        if self.share(_TIME.fullmatch) > 0.5:
            return "times"
        if (
            self.share(lambda value: value[0] in "[{" and value[-1] in "]}" and value[1] != "[")
            > 0.5
        ):
            return "lists"
        is_prose = self.share(lambda v: len(v) > _LONGEST_LABEL or v.count(" ") >= _MOST_WORDS)
        return "text" if is_prose > 0.3 else "labels"

    @cached_property
    def numbers(self) -> FloatArray:
        """The finite ones in the sample."""
        found = self.sample.numbers(self.name).values if self.holds == "numbers" else np.empty(0)
        return found[np.isfinite(found)]

    @cached_property
    def is_whole(self) -> bool:
        return bool(len(self.numbers)) and not (self.numbers % 1).any()

    @property
    def advances(self) -> bool:
        return len(self.seen) > 1 and bool(len(self.numbers)) and counts(self.numbers)

    @property
    def can_name(self) -> bool:
        """Whether its values can name things, such as models, items or sessions."""
        return self.holds in ("labels", "text") or self.is_whole

    @cached_property
    def is_verdict(self) -> bool:
        """Whether it says pass or fail: in words, as true and false, or as 1 and 0."""
        # Counting numbers is far quicker than listing their texts, and most columns end here.
        if len(np.unique(self.numbers)) >= _MOST_VERDICTS or len(self.seen) >= _MOST_VERDICTS:
            return False
        stated = self.table.conventions.corrections
        return self.share(lambda v: stated.meaning_of(v) or verdict_of(v)) > 0.9

    @property
    def is_flag(self) -> bool:
        """Whether it is only true or false, which does not say what is good."""
        return self.is_verdict and self.share(lambda v: _IS_FLAG.fullmatch(v.casefold())) > 0.5


_IS_FLAG = re.compile(r"true|false|yes|no|[a-z]|[01]([.,]0)?")


@dataclass(frozen=True)
class Role:
    name: str
    #: Whole names for it, the likeliest first.
    spellings: Sequence[str] = ()
    #: Whether a column's values can play it.
    fits: Callable[[Profile], bool] = lambda _: True
    #: A name with one of these words will do, if no column has one of the spellings.
    hints: frozenset[str] = frozenset()


class Roles:
    """The roles that the columns of one table have been given so far, and the doubts."""

    def __init__(self, table: Table) -> None:
        self.table, self.stated = table, table.conventions.corrections
        self.profiles = {name: Profile(name, table, table.sample) for name in table.columns}
        self.columns: dict[str, str] = {}
        self.basis: dict[str, Basis] = {}
        self.doubts: list[Doubt] = []
        #: What was assumed, in sentences that do not name the file.
        self.notes: list[str] = []
        #: Those that play a role, or a part of one.
        self.taken: set[str] = set()

    def on(self, table: Table) -> "Roles":
        """The same roles, for the table with more columns or other rows."""
        moved = Roles(table)
        moved.columns, moved.basis = self.columns, self.basis
        moved.doubts, moved.notes, moved.taken = self.doubts, self.notes, self.taken
        return moved

    def __getitem__(self, column: str) -> Profile:
        return self.profiles[column]

    @cached_property
    def _spelled(self) -> list[dict[str, str]]:
        """By its letters, each column's whole name, and then its last part."""
        columns = self.table.columns[::-1]
        ends = {letters(re.split(r"[/.]", name)[-1]): name for name in columns}
        return [{letters(name): name for name in columns}, ends]

    def free(self, fits: Callable[[Profile], bool] = lambda _: True) -> list[Profile]:
        return [p for name, p in self.profiles.items() if name not in self.taken and fits(p)]

    def spelled(self, spellings: Iterable[str], nested: bool = True) -> list[str]:
        """The columns with these names, in their order. `nested` finds `data/NAME` too, last."""
        keys = [letters(name) for name in spellings]
        found = (known.get(key) for known in self._spelled[: 1 + nested] for key in keys)
        return list(dict.fromkeys(filter(None, found)))

    def column(self, name: str) -> str | None:
        """The one that a user means by this name."""
        return self.table.find(name) or next(iter(self.spelled([name])), None)

    def is_stated(self, role: str) -> bool:
        return bool(self.stated.all_for(role))

    def stated_for(self, role: str) -> list[str]:
        """Raises `InputError` if the table lacks one. The word `none` gives no column."""
        columns = []
        for name in self.stated.all_for(role):
            if column := self.column(name):
                columns.append(column)
            elif name.casefold() != NONE:
                by = f", which {self.stated.origin} names" if self.stated.origin else ""
                raise self.refusal(
                    f"there is no column {name!r}{by}. {columns_sentence(self.table)}"
                )
        return columns

    def named(self, role: Role, nested: bool = True) -> list[str]:
        """The free columns that fit a role and are named like it, the likeliest first."""
        hinted = [p.name for p in self.profiles.values() if p.words & role.hints]
        names = dict.fromkeys([*self.spelled(role.spellings, nested), *hinted])
        return [name for name in names if name not in self.taken and role.fits(self[name])]

    def find(self, role: Role, nested: bool = True) -> str | None:
        """Give a role to the column that is stated for it, or else to the likeliest by name."""
        if role.name in self.columns:
            return self.columns[role.name]
        if self.is_stated(role.name):
            return self.take(role.name, self.stated_for(role.name), "stated")
        return self.take(role.name, self.named(role, nested)[:1], "name")

    def reserve_stated(self, kind: str) -> None:
        """So that no column is found for one role when it was stated for another."""
        for role in ROLES[kind]:
            self.taken.update(self.stated_for(role))

    def take(self, role: str, columns: str | Sequence[str], basis: Basis) -> str | None:
        """Returns the first of the columns, which may be none."""
        names = [columns] if isinstance(columns, str) else list(columns)
        if not names:
            return None
        self.columns[role] = " + ".join(names)
        self.basis[role] = "stated" if self.is_stated(role) else basis
        self.taken.update(names)
        return names[0]

    def columns_of(self, role: str) -> list[str]:
        joint = self.columns.get(role)
        return [] if joint is None else [joint] if joint in self.profiles else joint.split(" + ")

    def doubt(self, message: str, *flags: str) -> None:
        self.doubts.append(Doubt(message, flags))

    def refusal(self, message: str, *flags: str) -> InputError:
        error = InputError(f"{self.table.path}: {message}", flags)
        error.reading = self.reading(len(self.table), len(self.table), "")
        return error

    def lacking(self, message: str, flags: Sequence[str]) -> InputError:
        """A refusal that goes on to list the columns."""
        return self.refusal(f"{message} {columns_sentence(self.table)}", *self.quotable(flags))

    def quotable(self, flags: Sequence[str]) -> Sequence[str]:
        """None of them, for a file whose first line may be a secret and no header."""
        names = quotable_columns(self.table, len(self.profiles))
        named = (flag.partition("=")[2] for flag in flags if "=" in flag)
        return flags if all(name in names for name in named) else ()

    @property
    def remarks(self) -> list[str]:
        return [*self.notes, *(doubt.message for doubt in self.doubts)]

    def reading(
        self, rows: int, left_out: int, summary: str, means: Mapping[str, str] | None = None
    ) -> Reading:
        """The dataset adds its name and its format."""
        return Reading(
            name="",
            rows=rows,
            left_out=left_out,
            columns=dict(self.columns),
            basis=dict(self.basis),
            better=self.stated.better,
            doubts=tuple(self.doubts),
            means=dict(islice((means or {}).items(), _MOST_MEANINGS)),
            records=place_of(self.table) or None,
            summary=summary,
        )


def column_flags(**columns: str) -> tuple[str, ...]:
    """What states these roles on the command line."""
    return tuple(part for role, name in columns.items() for part in ("--column", f"{role}={name}"))


class Codes(Protocol):
    @property
    def codes(self) -> NDArray[np.integer[Any]]: ...
    @property
    def values(self) -> Sequence[str]: ...


def combined(*columns: Codes) -> tuple[IntArray, int]:
    """A number for each row that is equal where all the columns are, and a bound on those."""
    key, size = np.zeros(len(columns[0].codes), np.int64), 1
    for column in (column for column in columns if len(column.values) > 1):
        key, size = key * len(column.values) + column.codes, size * len(column.values)
        if size > 8 * len(key):
            kinds, key = np.unique(key, return_inverse=True)
            size = len(kinds)
    return key, size


def combinations(*columns: Codes) -> int:
    """How many combinations of their values occur."""
    key, size = combined(*columns)
    seen = np.zeros(size, bool)
    seen[key] = True
    return int(np.count_nonzero(seen))
