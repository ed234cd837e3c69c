"""What a kind of data tells the rest of rlboard, and the shapes that all kinds share."""

import hashlib
import inspect
import json
import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import StringConstraints

from rl_core.curves.wording import finding_name
from rl_core.finding import SEVERITIES, Finding, plain_finding
from rl_core.reading import Reading
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds import KINDS
from rlboard.render.section import Chapter

if TYPE_CHECKING:  # It brings in the store, which commands on plain files never use.
    from db.ingest.posted import Batch

MOST_POSTED = 50_000

Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$"
    ),
]


class Remarks(NamedTuple):
    """What reading a dataset assumed, and the records that it skipped: all, or the first."""

    notes: Sequence[str]
    skipped: Sequence[object]
    total: int | None = None
    reading: Reading | None = None


class Post(NamedTuple):
    """`POST /api/v1/<route>`. Its body is a pydantic model, of which `batch` makes a `Batch`."""

    route: str
    body: type
    batch: Callable[[Any], "Batch"]


@dataclass
class Reporting:
    """What a report is asked for, and what its chapters add to its last pages."""

    #: The `BuildReport` question.
    asked: Any
    left_out: list[str]
    sources: list[Entry] = field(default_factory=list)

    def answerable(self, project: Project, question: Question[Any]) -> bool:
        """One dataset that cannot be read must not cost the whole report."""
        try:
            project.ask(question)
        except ValueError as error:
            self.left_out.append(str(error))
            return False
        return True


def read_remarks(project: Project, entry: Entry) -> Remarks:
    dataset = project.dataset(entry)
    content = dataset.read()
    return Remarks(content.notes, content.skipped, reading=dataset.reading_of(content))


@dataclass(frozen=True)
class Kind:
    """A package in `rlboard.kinds` has one as `KIND` in its module `kind`.

    Its questions are found by themselves, and its commands are in `rlboard.cli.<package>`.
    """

    #: The first is its own, and names its part of the Overview.
    pages: tuple[str, ...]
    #: The `kind` of each of its formats in `db.readers.registry`. The first is its main one.
    formats: tuple[str, ...]
    #: What a page with no data says, and an example of a command.
    how: tuple[str, str]
    #: The key in its page's URL that selects one of its subjects.
    selector: str = ""
    #: Its subjects with their findings. It gives None for what raised `NotReady`.
    describe: Callable[[Project], Iterable["Described | None"]] = lambda _: ()
    #: The subjects in a dataset, each with what tells it from the others there. By default, itself.
    parts: Callable[[Project, Entry], Iterable["Named"]] = lambda _, entry: [Named.of(entry)]
    remarks: Callable[[Project, Entry], Remarks] = read_remarks
    #: One sentence on what a reader returned, for the form that corrects a reading.
    preview: Callable[[Any], str] = lambda _: ""
    chapter: Callable[[Project, Reporting], Chapter | None] = lambda *_: None
    posts: tuple[Post, ...] = ()
    #: Whether its pages have something to show, even with no dataset of its own formats.
    borrows: Callable[[Project], bool] = lambda _: False

    @property
    def page(self) -> str:
        return self.pages[0]


@cache
def every_kind() -> tuple[Kind, ...]:
    return tuple(import_module(f"{__package__}.{name}.kind").KIND for name in KINDS)


def kind_of(format_kind: str) -> Kind:
    return next(kind for kind in every_kind() if format_kind in kind.formats)


def every_question() -> list[type[Question[Any]]]:
    """Each gets a route, so that every page works on another server's data."""
    found = pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}.")
    return [
        kind
        for module in (import_module(each.name) for each in found)
        for kind in vars(module).values()
        if inspect.isclass(kind)
        and kind.__module__ == module.__name__
        and issubclass(kind, Question)
        and not inspect.isabstract(kind)
    ]


@dataclass(frozen=True)
class Named:
    """A source's name changes when it is renamed or moved, or a namesake arrives. Its id stays."""

    name: str
    id: str
    #: The names that it can have had, each behind all its folders, such as `/logs/a/train`.
    long_names: tuple[str, ...] = ()
    #: Those of the logs that were sources of their own until they joined this one.
    former_ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, entry: Entry, name: str | None = None, part: str | None = None) -> "Named":
        """A dataset, or the `part` of one that is called `name`."""
        name = name or entry.name
        # One database can be both the store and DATABASE_URL. Neither of those is ever renamed.
        part = ("" if entry.long_names else name) if part is None else part
        # A log's only run has the log's name, until a second run starts in the same file.
        endings = dict.fromkeys((name.removeprefix(entry.name), ""))
        long_names = tuple(long + ending for ending in endings for long in entry.long_names)
        homes = dict(entry.known_as).get(entry.home, (entry.home,))
        own, *former = (key_of(entry.kind, home, part)[:12] for home in homes)
        return cls(name, own, long_names, tuple(former))

    @property
    def possible_names(self) -> list[str]:
        parts = (name.split("/") for name in self.long_names)
        return ["/".join(each[start:]) for each in parts for start in range(len(each))]


def find_by_name(sources: Sequence[Named], name: str) -> Named | None:
    """The source that has the name, or else the oldest that can have had it."""
    having = next((source for source in sources if source.name == name), None)
    return having or next((source for source in sources if name in source.possible_names), None)


@dataclass(frozen=True, kw_only=True)
class Located(Finding):
    """A finding, with the page and the query that show it."""

    #: The same for as long as the finding is about the same thing, whatever its figures.
    key: str
    page: str
    subject: str
    title: str
    query: dict[str, str] = field(default_factory=dict)
    #: That of its subject.
    headline: str = ""


@dataclass(frozen=True)
class Subject:
    """A run, an arena, an agent or the like, with its findings."""

    page: str
    name: str
    headline: str
    #: Its values, battles or calls. None while it cannot be read.
    size: float | None
    #: When its files last changed, in seconds since 1970.
    modified: float
    findings: tuple[Located, ...] = ()
    #: It is a run that is known to have ended as it was meant to.
    finished: bool = False
    #: It stays when the name changes.
    id: str = ""
    #: It is a run that is known to have more to log.
    unfinished: bool = False

    @cached_property
    def key(self) -> str:
        return key_of(f"{self.page} id", self.id or self.name)

    def finding_key(self, kind: str, about: str) -> str:
        return key_of(f"{self.page} id", self.id, kind, about)

    @property
    def query(self) -> dict[str, str]:
        key = _selector(self.page)
        return {key: self.name} | ({id_key(key): self.id} if self.id else {})

    def locate(self, finding: Finding, about: str = "", title: str = "", **view: str) -> Located:
        """`about` tells it from other findings of its kind. `view` adds to the page's query."""
        return Located(
            **vars(plain_finding(finding)),
            key=self.finding_key(finding.kind, about),
            page=self.page,
            subject=self.name,
            title=title or finding_name(finding.kind),
            query=self.query | view,
            headline=self.headline,
        )


@dataclass(eq=False)
class Described:
    """What a kind says of one subject. Each finding comes with its arguments for `locate`."""

    entry: Entry
    named: Named
    headline: str
    size: float | None
    findings: Sequence[tuple[Finding, Mapping[str, str]]] = ()
    finished: bool = False
    #: What a finding about the judged metric was about in each of the logs that joined.
    rewards: Sequence[str] = ()
    unfinished: bool = False
    #: All that a run logged, any of which a finding can be about.
    metrics: Sequence[str] = ()

    @classmethod
    def unreadable(cls, entry: Entry, error: ValueError) -> "Described":
        found = (Finding("unreadable", str(error)), {"title": "Cannot be read"})
        return cls(entry, Named.of(entry), str(error), None, [found])

    @cached_property
    def subject(self) -> Subject:
        subject = Subject(
            page=kind_of(self.entry.kind).page,
            name=self.named.name,
            headline=self.headline,
            size=self.size,
            modified=self.entry.modified,
            finished=self.finished,
            id=self.named.id,
            unfinished=self.unfinished,
        )
        worst_first = sorted(self.findings, key=lambda pair: SEVERITIES.index(pair[0].severity))
        located = (subject.locate(finding, **where) for finding, where in worst_first)
        return replace(subject, findings=tuple(_distinct(located)))

    @property
    def has_former_keys(self) -> bool:
        """Whether other logs have joined it, or it has had another id."""
        return bool(self.entry.joined or self.named.former_ids)

    def former_metrics(self, metric: str) -> list[str]:
        """What a metric can have been called in one of the logs that joined."""
        # Event files put `train/` before the Trainer's names, and `add_scalars` lines gain an end.
        names = [metric, f"train/{metric}", metric.rpartition("/")[0] or metric]
        if metric in self.rewards[:1]:
            names += self.rewards
        return names


def _distinct(found: Iterable[Located]) -> Iterator[Located]:
    """A tool can break twice. The worse of the two keeps the key."""
    seen: Counter[str] = Counter()
    for finding in found:
        turn = seen[finding.key]
        seen[finding.key] += 1
        yield replace(finding, key=f"{finding.key}-{turn}") if turn else finding


def each_dataset(
    format_kind: str,
    describe: Callable[[Project, Entry], Described],
    subjects: Callable[[Project], Sequence[Entry]] | None = None,
) -> Callable[[Project], Iterator[Described | None]]:
    """A `Kind.describe` for a kind in which each dataset is one subject, or those given."""

    def every(project: Project) -> Iterator[Described | None]:
        for entry in subjects(project) if subjects else project.entries(format_kind):
            try:
                yield describe(project, entry)
            except NotReady:
                yield None
            except ValueError as error:
                yield Described.unreadable(entry, error)

    return every


def id_key(key: str) -> str:
    """The key in a URL that holds the id of the source that `key` names."""
    return f"{key}-id"


def source_id(finding: Mapping[str, Any]) -> str | None:
    """That of a stored finding's subject. It has none if its subject was gone at an upgrade."""
    found: str | None = finding["query"].get(id_key(_selector(finding["page"])))
    return found


def key_of(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _selector(page: str) -> str:
    return next(kind.selector for kind in every_kind() if kind.page == page)
