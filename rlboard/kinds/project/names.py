"""A source's name changes when a user renames it or a namesake arrives. Its id never does."""

from collections.abc import Sequence
from dataclasses import dataclass

from db.readers.dataset import Kind
from rl_core.curves.run import Run
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.base import digest
from rlboard.kinds.training.logs import every_run


@dataclass(frozen=True)
class Named:
    name: str
    id: str
    #: The names that it can have had, each behind all its folders, such as `/logs/a/train`.
    long_names: tuple[str, ...] = ()

    @property
    def possible_names(self) -> list[str]:
        parts = (name.split("/") for name in self.long_names)
        return ["/".join(each[start:]) for each in parts for start in range(len(each))]


@dataclass(frozen=True)
class SourceNames(Question[tuple[Named, ...]]):
    """The runs, arenas, agents or score tables of a project, oldest first."""

    of: Kind

    def reads(self, entry: Entry) -> bool:
        return entry.kind == self.of

    def answer(self, data: Project) -> tuple[Named, ...]:
        found: Sequence[tuple[Entry, Run | None]] = [
            (entry, None) for entry in data.entries(self.of)
        ]
        found = every_run(data) if self.of == "runs" else found
        return tuple(_named(*pair) for pair in sorted(found, key=lambda pair: pair[0].arrival))


def find_by_name(sources: Sequence[Named], name: str) -> Named | None:
    """The source that has the name, or else the oldest that can have had it."""
    having = next((source for source in sources if source.name == name), None)
    return having or next((source for source in sources if name in source.possible_names), None)


def _named(entry: Entry, run: Run | None) -> Named:
    name = run.name if run else entry.name
    # One database can be both the store and DATABASE_URL. Neither of those is ever renamed.
    part = run.part if run else "" if entry.long_names else name
    # A log's only run has the log's name, until a second run starts in the same file.
    endings = dict.fromkeys((name.removeprefix(entry.name), ""))
    long_names = tuple(long + ending for ending in endings for long in entry.long_names)
    return Named(name, digest(entry.kind, entry.home, part)[:12], long_names)
