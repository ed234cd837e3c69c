"""Battles, as a kind."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, ConfigDict, Field

from arena.battles.log import LOSS, TIE, WIN
from arena.errors import RankingError
from arena.ranking.leaderboard import Leaderboard
from arena.ranking.standings import tally
from arena.ranking.wording import FEW_BATTLES
from db.errors import InputError
from db.ingest.posted import Batch
from db.readers.answers import AnswerLog
from db.readers.battles.layout import find_layout
from db.readers.battles.tables import BATTLE_TABLE, BattleLog, battles_in
from rl_core.finding import Finding
from rl_core.spelling import alike_names_note
from rl_core.wording import count_text, counted, listed
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project
from rlboard.kinds.arena.answers import answer_log
from rlboard.kinds.arena.auditing import ArenaAudit
from rlboard.kinds.arena.exploring import WinRates
from rlboard.kinds.arena.logs import arenas, contents, stored_settings, with_sheets
from rlboard.kinds.arena.people import validation_section
from rlboard.kinds.arena.polls import HowVotingStands, table_polls
from rlboard.kinds.arena.questions import ArenaLeaderboard, Selection
from rlboard.kinds.arena.section import (
    audit_findings,
    audit_section,
    leaderboard_section,
    method,
)
from rlboard.kinds.arena.views import win_rate_section
from rlboard.kinds.base import (
    MOST_POSTED,
    Described,
    Kind,
    Name,
    Named,
    Post,
    Remarks,
    Reporting,
    each_dataset,
)
from rlboard.render.redaction import without_hidden
from rlboard.render.section import Chapter, Figures, Notes, Section


class PostedBattle(BaseModel):
    """`winner` is model_a, model_b, tie or a model's name. Further keys are kept as columns."""

    model_config = ConfigDict(extra="allow")

    model_a: Name
    model_b: Name
    winner: Name


class PostedBattles(BaseModel, extra="forbid"):
    arena: Name
    battles: list[PostedBattle] = Field(max_length=MOST_POSTED)


def _batch(sent: PostedBattles) -> Batch:
    """Add battles to an arena. One that cannot be counted refuses the whole batch."""
    batch = Batch(BATTLE_TABLE, sent.arena, [battle.model_dump() for battle in sent.battles])
    if sent.battles and (unusable := battles_in(find_layout(batch.table())).skipped):
        raise InputError(f"Battle {unusable[0].line}: {unusable[0].reason}. Nothing was stored.")
    return batch


def _describe(project: Project, entry: Entry) -> Described:
    selection = Selection((entry.name,))
    board, audit = project.ask(ArenaLeaderboard(selection)), project.ask(ArenaAudit(selection))
    found = [(f, {"title": title, "tab": "Audit"}) for title, f in audit_findings(audit).items()]
    if finding := _disconnected(board):
        found.append((finding, {"title": "Disconnected models"}))
    return Described(entry, Named.of(entry), board.headline, board.battles, found)


def _describe_all(project: Project) -> Iterator[Described | None]:
    """The arenas, and then the answers on which nobody has voted yet."""
    yield from each_dataset("battles", _describe, arenas)(project)
    try:
        for poll in table_polls(project):
            if not project.find("battles", poll.arena):
                headline, entry = project.ask(HowVotingStands(poll.arena)).headline, poll.sources[0]
                yield Described(entry, Named(poll.arena, ""), headline, 0)
    except NotReady:
        yield None


def _disconnected(board: Leaderboard) -> Finding | None:
    """The finding that some models are disconnected, if any are.

    In a young arena, models are apart by chance. It is a remark until one has fought a while.
    """
    apart = [model for model in board.models if model.status == "disconnected"]
    if not apart:
        return None
    is_lasting = any(model.wins + model.losses + model.ties >= FEW_BATTLES for model in apart)
    return Finding(
        "disconnected",
        f"{len(apart):,} of {len(board.models):,} models have no chain of battles to the rest.",
        advice="Have one of them battle a ranked model.",
        severity="warning" if is_lasting else "info",
    )


def _remarks(project: Project, entry: Entry) -> Remarks:
    if entry.kind == "answers":
        log = answer_log(project, entry)
        return Remarks(log.notes, log.skipped, reading=log.reading)
    found = contents(project, entry.name)
    notes = (*found.notes, *alike_names_note(found.models))
    models = stored_settings(project, [entry.name]).models
    return Remarks(
        *without_hidden((notes, found.skipped_rows), models, ()),
        found.skipped,
        without_hidden(found.reading, models, ()),
    )


def _preview(log: BattleLog | AnswerLog) -> str:
    if isinstance(log, AnswerLog):
        return "People can vote on these answers, on the Arena page."
    battles = log.battles
    first, second, tied = (
        count_text(tally(battles.weight[battles.outcome == outcome].sum()))
        for outcome in (WIN, LOSS, TIE)
    )
    among = counted(len(battles.models), "model")
    return f"Among {among}, the first side won {first}, the second won {second}, and {tied} tied."


def _chapter(project: Project, report: Reporting) -> Chapter | None:
    asked = report.asked
    wanted = asked.selections(project)
    ranked = [each for each in wanted if report.answerable(project, ArenaLeaderboard(each))]
    report.sources += (
        project.entry("battles", name)
        for each in ranked
        for name in with_sheets(project, each.arenas)
    )
    # A leaderboard alone is for publishing. Beside runs or agents it is for the team.
    for_team = not asked.arenas_only and bool(project.entries("runs") or project.entries("agent"))
    boards = [project.ask(ArenaLeaderboard(selection)) for selection in ranked]
    sections = [_section(project, selection, asked.audit or for_team) for selection in ranked]
    assumed = [
        f"{section.title}: {note}" if len(sections) > 1 else note
        for section, board in zip(sections, boards, strict=True)
        for note in board.notes
    ]
    return Chapter.of("Arena", sections, method(boards), Notes.of(assumed, "Notes on the ranking"))


def _section(project: Project, selection: Selection, with_audit: bool) -> Section:
    board = project.ask(ArenaLeaderboard(selection))
    audit = None
    with suppress(RankingError):  # As when no two listed models have met.
        audit = project.ask(ArenaAudit(selection))
    ranked = leaderboard_section(board, audit, in_full=True)
    blocks = [
        Figures.of({"Models": f"{len(board.models):,}", "Battles": count_text(board.battles)}),
        *ranked.blocks,
    ]
    matrix = project.ask(WinRates(selection))
    if len(matrix.models) > 1:
        with_rank = sum(model.rank is not None for model in board.models)
        blocks += win_rate_section(matrix, with_rank, with_table=False).as_blocks()
    if audit and with_audit:
        blocks += audit_section(audit).as_blocks()
    if audit and (with_audit or selection.options.people):
        for each in map(validation_section, audit.validation):
            blocks += each.as_blocks()
    return Section(listed(selection.arenas), ranked.headline, tuple(blocks))


KIND = Kind(
    pages=("arena",),
    formats=("battles", "answers"),
    how=(
        "This project has no battles. A table with `model_a`, `model_b` and `winner` will do, "
        "as will a genarena `pk_logs` folder. To collect votes, bring a table with `prompt`, "
        "`model` and `answer`.",
        "rlboard battles.csv",
    ),
    selector="arena",
    describe=_describe_all,
    remarks=_remarks,
    preview=_preview,
    chapter=_chapter,
    posts=(Post("battles", PostedBattles, _batch),),
)
