"""The chapter on arenas, which alone is a leaderboard to publish."""

from collections.abc import Sequence
from dataclasses import replace

from arena.audit.check import STATUS_WORDS
from arena.ranking.leaderboard import Leaderboard
from arena.ranking.wording import describe_control, describe_intervals
from plots.arena_views import matrix_heatmap
from plots.leaderboard import DRAWN_MODELS, rank_moves, rating_intervals
from rl_core.wording import count_text, listed
from rlboard.engine.project import Project
from rlboard.kinds.arena.exports import text_column_count, text_columns
from rlboard.kinds.arena.questions import ArenaAudit, ArenaLeaderboard, Selection, WinRates
from rlboard.kinds.arena.review import audit_findings
from rlboard.render.section import (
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

#: How the figures were worked out, for a reader who has never used rlboard.
_RATINGS = (
    "A battle is one comparison of two models. Ratings are those that make the results most "
    "likely under the Bradley-Terry model, with a tie as half a win, so the order of the battles "
    "does not matter. Only differences mean anything: a lead of 100 points is a 64% chance to "
    "win, and 400 points are odds of ten to one."
)
_INTERVALS = {
    "bootstrap": "A 95% interval from the bootstrap shows how far a rating moves when the fit is "
    "repeated many times with the battles weighted at random.",
    "sandwich": "A 95% interval from the sandwich estimator is worked out from how much the "
    "results scatter about what the ratings predict.",
}
_GROUPED = (
    "Battles that share a prompt or a voter are alike. Where a chart says that they were grouped, "
    "each group counts as one piece of evidence."
)
_RANKS = (
    "“Could rank” is the range of ranks that the battles allow, with 95% confidence for all models "
    "at once. Going down the table, a new tier starts at a model clearly below one in the current "
    "tier, so neighbours across a boundary may still be close."
)
_STATUSES = {
    "provisional": "A provisional model has no firm rating, as when it never lost or never won. "
    "Its place is a weak guess, its interval is open where the battles set no limit, and it moves "
    "no other rating.",
    "disconnected": "A disconnected model never met the ranked models, even through others. It has "
    "no rank, and its rating compares only with those of its own group.",
}
_FIXED = "A fixed rating was set beforehand, and the others are measured from it."
_CONTROL = (
    "Style control fits the effect of a trait such as length together with the ratings, which are "
    "then those at equal style. It removes whatever goes with that trait, real quality included."
)
_LIMITS = (
    "The intervals cover chance alone. They do not cover a biased judge, or prompts unlike those "
    "that you care about."
)


def arena_chapter(data: Project, selections: Sequence[Selection], audit: bool) -> Chapter | None:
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
    return Chapter("Arena", tuple(summary), sections, _method(boards), caveats)


def _leaderboard(data: Project, selection: Selection, audit: bool) -> Section:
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


def _win_rates(data: Project, selection: Selection) -> list[Block]:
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


def _audit(data: Project, selection: Selection) -> list[Block]:
    audit = data.ask(ArenaAudit(selection))
    found = tuple(replace(f, kind=title) for title, f in audit_findings(audit).items())
    rest = (check for check in audit.checks if check.status != "concern")
    rows = tuple((check.title, STATUS_WORDS[check.status], check.sentence) for check in rest)
    table = Table(("Check", "Result", "Evidence"), rows, left=3)
    opening = Text("Audit", "heading"), Text(audit.headline)
    return [*opening, Findings(found), table, Notes(audit.notes)]


def _method(boards: Sequence[Leaderboard]) -> tuple[str, ...]:
    """Only what applies to one of these leaderboards."""
    models = [model for board in boards for model in board.models]
    used = {board.ci.method for board in boards}
    intervals = [words for name, words in _INTERVALS.items() if name in used]
    grouped = [_GROUPED] * any(board.ci.clusters for board in boards)
    statuses = {model.status for model in models}
    return (
        _RATINGS,
        *([" ".join([*intervals, *grouped, _LIMITS]), _RANKS] if intervals else []),
        *(words for status, words in _STATUSES.items() if status in statuses),
        *[_FIXED] * any(model.fixed for model in models),
        *[_CONTROL] * any(board.controls for board in boards),
    )
