"""The chapter on arenas, which alone is a leaderboard to publish."""

from collections.abc import Sequence
from dataclasses import replace

from arena.audit.check import STATUS_WORDS
from arena.ranking.leaderboard import Leaderboard
from arena.ranking.wording import describe_control, describe_intervals
from plots.arena_views import matrix_heatmap
from plots.leaderboard import DRAWN_MODELS, rank_moves, rating_intervals
from rl_core.wording import count_text, listed
from rlboard.exports import text_column_count, text_columns
from rlboard.questions.arena_views import WinRates
from rlboard.questions.arenas import ArenaLeaderboard, Selection
from rlboard.questions.audits import ArenaAudit
from rlboard.questions.base import ProjectData
from rlboard.report import method
from rlboard.report.document import (
    Block,
    Chapter,
    Chart,
    Figures,
    Findings,
    Notes,
    Section,
    Table,
    Text,
)
from rlboard.review import audit_findings


def arena_chapter(
    data: ProjectData, selections: Sequence[Selection], audit: bool
) -> Chapter | None:
    sections = tuple(_leaderboard(data, selection, audit) for selection in selections)
    if not sections:
        return None
    boards = [data.ask(ArenaLeaderboard(selection)) for selection in selections]
    summary = (f"{s.title}: {s.headline}" if len(sections) > 1 else s.headline for s in sections)
    assumed = [
        f"{section.title}: {note}" if len(sections) > 1 else note
        for section, board in zip(sections, boards, strict=True)
        for note in board.notes
    ]
    caveats = Notes.of(assumed, "Notes on the ranking")
    return Chapter("Arena", tuple(summary), sections, method.arena(boards), caveats)


def _leaderboard(data: ProjectData, selection: Selection, audit: bool) -> Section:
    board = data.ask(ArenaLeaderboard(selection))
    columns = text_columns(board) | {"Rating": [f"{model.rating:.0f}" for model in board.models]}
    blocks = [
        Figures((("Models", f"{len(board.models):,}"), ("Battles", count_text(board.battles)))),
        *_conditions(selection),
        *_ratings(board),
        Table.of(columns, text_column_count(columns)),
        Notes(board.notes),
        *_style(board),
        *_win_rates(data, selection),
        *(_audit(data, selection) if audit else ()),
    ]
    return Section(listed(selection.arenas), board.headline, tuple(blocks))


def _conditions(selection: Selection) -> list[Block]:
    """The leaderboard's own notes give every other option."""
    values: dict[str, list[str]] = {}
    for column, value in selection.options.where:
        values.setdefault(column, []).append(value)
    said = " and ".join(f"{column} is {' or '.join(each)}" for column, each in values.items())
    return [Text(f"Only battles where {said} count.")] if said else []


def _ratings(board: Leaderboard) -> list[Block]:
    ranked = sum(model.rank is not None for model in board.models)
    caption = describe_intervals(board.ci)
    if board.ci.seed is not None and board.ci.rounds:
        caption += f" The seed is {board.ci.seed}."
    if any(model.tier for model in board.models):
        caption += " Models in one tier cannot be told apart."
    if ranked <= DRAWN_MODELS:
        return [Chart.of("Ratings", rating_intervals(board), caption)]
    caption = f"The top {DRAWN_MODELS} of {ranked:,} ranked models. {caption}"
    return [
        Chart.of("Ratings of the top models", rating_intervals(board, DRAWN_MODELS), caption),
        Chart.of(f"Chart of all {ranked:,} models", rating_intervals(board), place="folded"),
    ]


def _style(board: Leaderboard) -> list[Block]:
    if not board.controls:
        return []
    title, worth = "How style control moves the ranks", map(describe_control, board.controls)
    chart = Chart.of(title, rank_moves(board, DRAWN_MODELS), " ".join(worth))
    return [Text(title, "heading"), chart]


def _win_rates(data: ProjectData, selection: Selection) -> list[Block]:
    matrix, board = data.ask(WinRates(selection)), data.ask(ArenaLeaderboard(selection))
    if len(matrix.models) < 2:
        return []
    is_whole = len(matrix.models) == sum(model.rank is not None for model in board.models)
    title = "Win rates" if is_whole else f"Win rates of the top {len(matrix.models)}"
    caption = (
        "How often the row beat the column, with a tie as half a win. "
        f"A blank is a pair that never met. {matrix.headline}"
    )
    return [Text(title, "heading"), Chart.of(title, matrix_heatmap(matrix, "observed"), caption)]


def _audit(data: ProjectData, selection: Selection) -> list[Block]:
    audit = data.ask(ArenaAudit(selection))
    found = tuple(replace(f, kind=title) for title, f in audit_findings(audit).items())
    rest = (check for check in audit.checks if check.status != "concern")
    rows = tuple((check.title, STATUS_WORDS[check.status], check.sentence) for check in rest)
    table = Table(("Check", "Result", "Evidence"), rows, left=3)
    opening = Text("Audit", "heading"), Text(audit.headline)
    return [*opening, Findings(found), table, Notes(audit.notes)]
