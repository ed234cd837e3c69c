"""What a user says about how a file is read: by flags, on a page, or in `rlboard.toml`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from db.errors import InputError
from rl_core.vocabulary import Better
from rl_core.wording import listed

#: For each kind of source, its roles, with what a page calls each.
ROLES: dict[str, dict[str, str]] = {
    "runs": {
        "x": "Step",
        "metric": "Metric to judge",
        "evaluation": "Evaluation",
        "run": "Run",
        "phase": "Phase",
    },
    "evals": {
        "item": "Item",
        "model": "Model",
        "score": "Score",
        "benchmark": "Benchmark",
        "cluster": "Cluster",
        "prompt": "Prompt",
        "output": "Answer",
        "target": "Right answer",
        "error": "Error",
    },
    "rollouts": {
        "step": "Step",
        "prompt": "Prompt",
        "completion": "Completion",
        "reward": "Reward",
        "group": "Group",
    },
    "battles": {
        "a": "First side",
        "b": "Second side",
        "winner": "Winner",
        "item": "Prompt",
        "judge": "Judge",
        "count": "Number of battles",
        "pair": "Both sides in one",
        "score_a": "First side's score",
        "score_b": "Second side's score",
        "swapped": "Sides were swapped",
    },
    "calls": {
        "tool": "Tool",
        "session": "Session",
        "success": "Success",
        "error": "Error",
        "time_ms": "Milliseconds",
        "at": "Time",
        "outcome": "Session's outcome",
        "task": "Task",
        "release": "Release",
    },
}
#: For each kind, what a value can be said to mean.
MEANINGS: dict[str, tuple[str, ...]] = {
    "evals": ("pass", "fail", "error", "skip"),
    "battles": ("a", "b", "tie", "skip"),
    "calls": ("pass", "fail", "error", "skip"),
}
IGNORE = "ignore"
#: In place of a column's name, it says that no column has the role.
NONE = "none"

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Corrections:
    """Whatever is not said is found from the file."""

    kind: str | None = None
    records: str | None = None
    better: Better | None = None
    #: Roles and their columns. Several columns may together name a model, an item or a run.
    columns: Pairs = ()
    #: Values and their meanings.
    means: Pairs = ()
    #: The `rlboard.toml` that they come from, if any do.
    origin: str = ""
    #: Whether they were given for files of any kind, and so apply only to those that they fit.
    is_loose: bool = False

    def __bool__(self) -> bool:
        return bool(self.kind or self.records or self.better or self.columns or self.means)

    @classmethod
    def of(
        cls, said: Mapping[str, Any], origin: str = "", kinds: Sequence[str] = tuple(ROLES)
    ) -> "Corrections":
        """From the keys of a `[[source]]`. Raises `InputError` for what is not known."""
        unknown = said.keys() - {"kind", "records", "better", "columns", "means"}
        if unknown:
            raise InputError(
                f"the key {min(unknown)!r} is not known. The keys are match, kind, records, "
                "better, columns and means."
            )
        for key in ("kind", "records", "better"):
            if not isinstance(said.get(key) or "", str):
                raise InputError(f"{key} must be text.")
        columns, means = _pairs(said, "columns"), _pairs(said, "means")
        found = cls(
            said.get("kind"), said.get("records"), said.get("better"), columns, means, origin
        )
        return found.checked(kinds)

    def as_dict(self) -> dict[str, Any]:
        """What `of` takes."""
        named = {role: self.all_for(role) for role, _ in self.columns}
        columns = {role: names if names[1:] else names[0] for role, names in named.items()}
        said = {
            "kind": self.kind,
            "records": self.records,
            "better": self.better,
            "columns": columns,
            "means": dict(self.means),
        }
        return {key: value for key, value in said.items() if value}

    def checked(self, kinds: Sequence[str] = tuple(ROLES)) -> "Corrections":
        """Raises `InputError` unless every role and meaning is one of these kinds'."""
        if self.kind not in (None, IGNORE, *ROLES):
            raise InputError(f"the kind {self.kind!r} is not one of {', '.join([*ROLES, IGNORE])}.")
        if self.better not in (None, "higher", "lower"):
            raise InputError(f'better is "higher" or "lower", not {self.better!r}.')
        kinds = [self.kind] if self.kind in ROLES else kinds
        roles = list(dict.fromkeys(role for kind in kinds for role in ROLES[kind]))
        meanings = list(dict.fromkeys(each for kind in kinds for each in MEANINGS.get(kind, ())))
        for role, _ in self.columns:
            if role not in roles:
                raise InputError(f"there is no role {role!r}. The roles are {listed(roles, 40)}.")
        for value, meaning in self.means:
            if meaning not in meanings:
                known = f"It can mean {', '.join(meanings)}." if meanings else "Values are numbers."
                raise InputError(f"{value!r} cannot mean {meaning!r} here. {known}")
            others = {own for each, own in self.means if _spelling(each) == _spelling(value)}
            if len(others) > 1:
                raise InputError(f"{value!r} cannot mean both {listed(sorted(others))}.")
        return self

    def all_for(self, role: str) -> list[str]:
        return [name for own, name in self.columns if own == role]

    @property
    def named_columns(self) -> list[str]:
        return [name for _, name in self.columns if name.casefold() != NONE]

    def meaning_of(self, value: str) -> str | None:
        wanted = _spelling(value)
        return next((meaning for own, meaning in self.means if _spelling(own) == wanted), None)

    @property
    def kinds(self) -> list[str]:
        """The kinds of source that they can be about."""
        if self.kind:
            return [self.kind]
        roles = {role for role, _ in self.columns}
        meanings = {meaning for _, meaning in self.means}
        return [k for k in ROLES if roles <= ROLES[k].keys() and meanings <= {*MEANINGS.get(k, ())}]

    @property
    def says_kind(self) -> bool:
        """Whether they show what a file holds. A value's meaning alone does not."""
        return bool(self.kind or self.columns)

    def without(self, other: "Corrections") -> "Corrections":
        """What of these the `other` leave unsaid."""
        if other.says_kind and not set(other.kinds) & set(self.kinds):
            return NO_CORRECTIONS
        roles, values = dict(other.columns), {_spelling(value) for value, _ in other.means}
        return replace(
            self,
            records=None if other.records else self.records,
            better=None if other.better else self.better,
            columns=tuple(pair for pair in self.columns if pair[0] not in roles),
            means=tuple(pair for pair in self.means if _spelling(pair[0]) not in values),
        )

    def over(self, other: "Corrections") -> "Corrections":
        """These, and of the `other` what these leave unsaid."""
        rest = other.without(self)
        if not (self and rest):
            return self or rest
        return replace(
            self,
            kind=self.kind or rest.kind,
            records=self.records or rest.records,
            better=self.better or rest.better,
            columns=self.columns + rest.columns,
            means=self.means + rest.means,
            origin=self.origin or rest.origin,
        )

    def with_columns(self, **columns: str | None) -> "Corrections":
        """For a command's short flags, which give way to a role that is stated in full."""
        stated = dict(self.columns)
        more = tuple((role, name) for role, name in columns.items() if name and role not in stated)
        return replace(self, columns=self.columns + more)


NO_CORRECTIONS = Corrections()


def _pairs(said: Mapping[str, Any], key: str) -> Pairs:
    given = said.get(key) or {}
    if not isinstance(given, Mapping):
        raise InputError(f'{key} must be a table, such as {{ name = "value" }}.')
    pairs: list[tuple[str, str]] = []
    for name, value in given.items():
        several: Iterable[object] = value if isinstance(value, list | tuple) else [value]
        pairs += ((str(name), str(each)) for each in several)
    return tuple(pairs)


def _spelling(value: str) -> str:
    return value.strip().casefold().removesuffix(".0")
