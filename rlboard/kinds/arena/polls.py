"""Polls: some answers, the arena in which the votes on them count, and how far voting has come."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonpath
from pathlib import Path

from arena.people.ballots import Pool
from arena.people.matchups import Matchups
from arena.people.panel import judges_of, rater_of
from arena.people.validation import LEAST_SHARED, Measured, agreement_of_people
from arena.ranking.selection import shown_names
from db.errors import InputError, NotFound
from db.ingest.editing import ArenaSettings
from db.ingest.voting import BOXES, box_path
from db.readers.dataset import is_upload
from rl_core.wording import counted
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.arena import answers
from rlboard.kinds.arena.counting import Count, tally
from rlboard.kinds.arena.logs import battle_log, is_sheet, stored_settings, with_sheets
from rlboard.kinds.arena.people import Sheet, sheet_of_pool
from rlboard.kinds.arena.selection import counted_once
from rlboard.kinds.base import Named, key_of
from rlboard.render.redaction import hidden_names

NO_ANSWERS = (
    "Voting needs two models' answers to the same prompts, and this arena has none. Add columns "
    "such as prompt, answer_a and answer_b to its log, or add a table of prompt, model and answer."
)


@dataclass(frozen=True)
class Poll:
    #: The name of the arena in which its votes count. That may exist only from the first vote on.
    arena: str
    #: The path of its ballot box.
    box: str
    sources: tuple[Entry, ...]
    read: Callable[[], Pool]
    benchmark: str | None = None

    @property
    def is_of_battles(self) -> bool:
        return self.benchmark is None and self.sources[0].kind == "battles"

    @property
    def homes(self) -> list[str]:
        """The sources that keep the box's path, so that it stays theirs when files move."""
        return [] if self.benchmark else [entry.home for entry in self.sources]


def table_polls(data: Project) -> Iterator[Poll]:
    taken = {entry.name for entry in data.entries("answers")}
    for entries in answers.answer_sets(data):
        name, homes = entries[0].name, [Path(entry.home) for entry in entries]
        if len(entries) > 1:
            folder = "uploads" if any(map(is_upload, homes)) else Path(commonpath(homes)).name
            name = name if folder in taken else folder
            taken.add(name)
        box, read = _box_of(data, entries), partial(answers.pool_of_tables, data, entries)
        yield Poll(_arena_at(data, box, name), box, tuple(entries), read)


def benchmark_polls(data: Project) -> Iterator[Poll]:
    for name, entries in answers.benchmarks_with_answers(data).items():
        box = box_path(key_of("samples", name)[:12])
        read = partial(answers.pool_of_benchmark, data, name)
        yield Poll(_arena_at(data, box, name), box, tuple(entries), read, name)


def _every_poll(data: Project) -> Iterator[Poll]:
    """Every poll of the project.

    Benchmarks come last, since listing them reads every evaluation.
    """

    def read(name: str) -> Pool:
        return answers.pool_of_battles(battle_log(data, name).battles)

    for entry in data.entries("battles"):
        if not is_sheet(entry):
            yield Poll(entry.name, _box_of(data, [entry]), (entry,), partial(read, entry.name))
    yield from table_polls(data)
    yield from benchmark_polls(data)


def _box_of(data: Project, entries: Sequence[Entry]) -> str:
    homes = {entry.home for entry in entries}
    kept = (ArenaSettings.of(file.mapping).sheets for file in data.files() if file.home in homes)
    boxes = (path for paths in kept for path in paths if path.startswith(BOXES))
    return next(boxes, box_path(Named.of(entries[0]).id))


def _arena_at(data: Project, box: str, source: str) -> str:
    own = (entry.name for entry in data.entries("battles") if entry.home == box)
    given = (file.alias or str(file.label) for file in data.files() if file.path == box)
    return next(own, None) or next(given, f"votes on {source}")


def find_poll(data: Project, arena: str | None = None, box: str | None = None) -> Poll:
    for poll in _every_poll(data):
        if poll.arena == arena or poll.box == box:
            return poll
    raise NotFound("The answers for this arena are not in the project, so nobody can vote on them.")


def pool_of(data: Project, poll: Poll) -> Pool:
    """Without the answers of hidden models. Raises `InputError` if no two can be compared."""
    hidden = hidden_names(stored_settings(data, [poll.arena]).models)

    def read() -> Pool:
        return Pool(
            replace(prompt, answers={m: a for m, a in prompt.answers.items() if m not in hidden})
            for prompt in poll.read().prompts
        )

    pool = data.remember(("pool", poll.box, *sorted(hidden)), poll.sources, read)
    if not pool.prompts:
        only_one = "Voting needs a second model's answers to the same prompts. Add its file."
        raise InputError(NO_ANSWERS if poll.is_of_battles else only_one)
    return pool


def count_votes(data: Project, poll: Poll) -> Count:
    pool, people = pool_of(data, poll), stored_settings(data, [poll.arena]).people
    names = with_sheets(data, [poll.arena]) if data.find("battles", poll.arena) else []
    entries = [data.entry("battles", name) for name in names]

    def count() -> Count:
        logs = counted_once({name: battle_log(data, name) for name in names})
        return tally([logs[name].battles for name in sorted(logs)], pool, people)

    return data.remember(("count", poll.box), [*poll.sources, *entries], count)


@dataclass(frozen=True)
class VotingProgress:
    """If nobody can vote, `is_open` is false and the headline says why."""

    headline: str
    is_open: bool = False
    #: Whether the votes join battles that the arena already has.
    is_of_battles: bool = False
    agreement: str = ""
    #: Each rater's name and number of votes.
    raters: tuple[tuple[str, int], ...] = ()


class _AboutPolls:
    def reads(self, entry: Entry) -> bool:
        return entry.kind in ("battles", "answers", "samples")


@dataclass(frozen=True)
class ArenasToStart(_AboutPolls, Question[dict[str, str]]):
    """The arenas that a first vote would start, and the path of each one's answers."""

    with_benchmarks: bool = False

    def answer(self, data: Project) -> dict[str, str]:
        polls = list(table_polls(data))
        if self.with_benchmarks:
            polls += benchmark_polls(data)
        return {p.arena: p.sources[0].home for p in polls if not data.find("battles", p.arena)}


@dataclass(frozen=True)
class ArenaOfBenchmark(_AboutPolls, Question[str | None]):
    """The arena for votes on a benchmark's transcripts, if two models have those."""

    benchmark: str

    def answer(self, data: Project) -> str | None:
        return next((p.arena for p in benchmark_polls(data) if p.benchmark == self.benchmark), None)


@dataclass(frozen=True)
class HowVotingStands(_AboutPolls, Question[VotingProgress]):
    """Whether enough votes by people are in, and how well the raters agree."""

    arena: str

    def answer(self, data: Project) -> VotingProgress:
        try:
            poll = find_poll(data, self.arena)
            pool, count = pool_of(data, poll), count_votes(data, poll)
        except (InputError, NotFound) as error:
            return VotingProgress(str(error))
        shown = shown_names(stored_settings(data, [poll.arena]).models)
        spelled = {name.casefold(): name for name in map(rater_of, judges_of(count.votes))}
        raters = ((spelled[name], len(own)) for name, own in count.by_rater.items())
        return VotingProgress(
            headline=_headline(pool, count, shown.get(count.outlook.leader or "")),
            is_open=True,
            is_of_battles=poll.is_of_battles,
            agreement=_agreement(count),
            raters=tuple(sorted(raters, key=lambda rater: -rater[1])),
        )


def _headline(pool: Pool, count: Count, alias: str | None) -> str:
    votes = counted(len(count.votes), "vote")
    if not len(count.votes):
        prompts = counted(len({prompt.id for prompt in pool.prompts}), "prompt")
        return f"{len(pool.models):,} models answered {prompts}: vote to see which is best."
    if count.outlook.leader:
        leader = alias or count.outlook.leader
        return f"Enough votes are in: after {votes}, people put {leader} first."
    if len(count.turnout.raters) >= pool.size:
        return (
            f"Every battle has a vote, and {votes} have not settled the leader. Answers to more "
            "prompts would help most."
        )
    return f"More votes are needed: after {votes} by people, the leader is not settled."


def _agreement(count: Count) -> str:
    found: Measured | None = None
    if count.turnout.shared >= LEAST_SHARED:
        found = agreement_of_people(Matchups.of(count.votes, count.votes.models, ["*"]))
    if found is None:
        return (
            f"The raters' agreement is shown once {LEAST_SHARED} battles have had a second rater. "
            f"So far: {count.turnout.shared}."
        )
    return (
        f"Two raters give the same verdict {found.value:.0%} of the time (95% interval "
        f"{found.low:.0%} to {found.high:.0%}), on {counted(count.turnout.shared, 'battle')}."
    )


@dataclass(frozen=True)
class SheetToVoteOn(_AboutPolls, Question[Sheet]):
    """A blind sheet of the battles that the voting page would show next."""

    kept = False

    arena: str

    def answer(self, data: Project) -> Sheet:
        try:
            poll = find_poll(data, self.arena)
            pool, count = pool_of(data, poll), count_votes(data, poll)
        except (InputError, NotFound) as error:
            return Sheet((), (), (str(error),))
        return sheet_of_pool(pool, count.outlook, count.turnout, len(count.votes))
