"""What is said of an arena: its leaderboard, its audit and its plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from arena.audit.check import STATUS_WORDS, Check, figures_frame, measured_columns
from arena.ranking.leaderboard import Leaderboard, Standing
from arena.ranking.planning import OUTLOOKS, Plan
from arena.ranking.wording import (
    describe_control,
    describe_intervals,
    explain_overlap,
    interval_text,
    move_text,
    rank_range_text,
    readable_frame,
    status_text,
)
from plots.arena_views import DRAWN_ROWS, check_figures, next_battles
from plots.leaderboard import DRAWN_MODELS, rank_moves, rating_intervals
from plots.theme import PlotlyFigure
from rl_core.finding import Finding
from rl_core.reading import read_as
from rl_core.wording import count_text, counted, listed
from rlboard.render.intervals import Interval
from rlboard.render.section import Block, Chart, Findings, Notes, Section, Table, Text
from rlboard.render.shown import Shown
from rlboard.render.text import inert_csv, stating

if TYPE_CHECKING:  # It needs much of SciPy, which a plain ranking does not.
    from arena.audit.report import Audit

_MOST_FIGURES = 10
#: The leaderboard's columns that a page sorts as numbers, and their formats.
_NUMBERS = {"Rank": "d", "Rating": ".0f", "Tier": "d"}
_NUMBERS |= dict.fromkeys(["Wins", "Losses", "Ties"], ",.10g")


@dataclass(frozen=True, eq=False, repr=False)
class ShownLeaderboard(Shown, Leaderboard):
    """What `rlboard.rank` returns."""

    def _pointers(self) -> tuple[str, ...]:
        return ()

    def plot(self, top: int | None = None) -> PlotlyFigure:
        """The Arena page's chart of ratings and intervals: of all models, or of the `top` best."""
        if top is not None and top < 1:
            raise ValueError(f"top is the number of models to draw, and cannot be {top}.")
        return rating_intervals(self, top)

    def __repr__(self) -> str:
        return f"<Leaderboard of {counted(len(self.models), 'model')}: {self.headline}>"

    def section(self) -> Section:
        return leaderboard_section(self, getattr(self, "audit", None))

    def _repr_html_(self) -> str:
        from rlboard.render.html import notebook_html

        return notebook_html(self.section().followed_by(Notes(self._pointers())))


def leaderboard_section(
    board: Leaderboard, audit: "Audit | None" = None, in_full: bool = False
) -> Section:
    """A leaderboard's table and notes.

    `in_full` is for a page or a report, which has whole ratings and room for the tiers.
    """
    if not board.models:  # A blind sheet was drawn from answers alone.
        return Section("Leaderboard", board.headline, (Notes(board.notes),))
    columns = _text_columns(board, in_full)
    words = sum(header in columns for header in ("Rank", "Model", "Organisation"))
    has_bounds = board.ci.method != "none"
    intervals = (_interval(model, has_bounds) for model in board.models)
    frame, numbers = pd.DataFrame(columns), readable_frame(board)
    frame = frame.assign(**{name: numbers[name] for name in _NUMBERS if name in frame})
    table = Table.of(columns, words).drawing(intervals, after="Rating")
    about = describe_intervals(board.ci)
    if in_full and board.ci.seed is not None and board.ci.rounds:
        about += f" The seed is {board.ci.seed}."
    if "Tier" in columns:
        about += " Models in one tier cannot be told apart."
    blocks: list[Block] = [
        table.sorting_as(frame, formats=_NUMBERS),
        Text(about, "caption"),
        Notes(tuple(note for note in board.notes if note not in board.conditions)),
    ]
    if board.conditions:
        blocks.insert(0, Text(" ".join(board.conditions)))
    if board.controls:
        title = "How style control moves the ranks"
        worth = " ".join(map(describe_control, board.controls))
        moves = Chart.of(title, rank_moves, board, DRAWN_MODELS, caption=worth, instead=worth)
        blocks += [Text(title, "heading"), moves]
    said = (board.headline, audit_warning(audit), explain_overlap(board.models))
    headline = " ".join(filter(None, said))
    return Section("Leaderboard", headline, tuple(blocks), readings=board.readings)


def audit_warning(audit: "Audit | None") -> str:
    """What must stand beside the headline: the concerns that would open an alert, if any."""
    checks = audit.checks if audit else ()
    failed = [c.title.lower() for c in checks if c.status == "concern" and c.settled]
    if not failed:
        return ""
    return f"The audit failed on {listed(failed, 8)}, so treat this order with care."


def _interval(model: Standing, has_bounds: bool) -> Interval | None:
    """A disconnected model shares no scale with the others."""
    if model.rank is None:
        return None
    is_firm = model.status == "ok"
    return Interval(
        model.rating, model.ci_lower, model.ci_upper, has_bounds and not model.fixed, is_firm
    )


def leaderboard_csv(board: Leaderboard, audit: "Audit | None" = None, source: str = "") -> bytes:
    """What the ratings rest on is in the last columns, where it disturbs no program."""
    said = (source, *board.conditions, board.disagreement, audit_warning(audit))
    frame = stating(readable_frame(board), {"Conditions": " ".join(filter(None, said))})
    rest = (note for note in board.notes if note not in board.conditions)
    if notes := " ".join(filter(None, (read_as(board.readings), *rest))):
        frame.loc[0, "Notes"] = notes
    return inert_csv(frame)


def _text_columns(board: Leaderboard, in_full: bool) -> dict[str, list[str]]:
    """The table as text, by column, without the columns that would be empty."""
    models, digits = board.models, 0 if in_full else 1
    columns = {
        "Rank": [str(model.rank or "") for model in models],
        "Model": [model.name for model in models],
        "Organisation": [model.organisation or "" for model in models],
        "Rating": [f"{model.rating:.{digits}f}" for model in models],
        "95% interval": [interval_text(model) for model in models],
        "Could rank": [rank_range_text(model) for model in models],
        "Tier": [str(model.tier or "") for model in models if in_full],
        "Without control": [_uncontrolled(model) for model in models],
        "Moved": [move_text(model) for model in models],
        "Wins": [count_text(model.wins) for model in models],
        "Losses": [count_text(model.losses) for model in models],
        "Ties": [count_text(model.ties) for model in models],
        "Status": [status_text(model) for model in models],
    }
    return {header: cells for header, cells in columns.items() if any(cells)}


def _uncontrolled(model: Standing) -> str:
    if model.uncontrolled_rating is None:
        return ""
    rank = f" (rank {model.uncontrolled_rank})" if model.uncontrolled_rank else ""
    return f"{model.uncontrolled_rating:.1f}{rank}"


def audit_section(audit: "Audit", with_figures: bool = False) -> Section:
    """Every verdict, and `with_figures` the judges, pairs or models behind each concern."""
    found = tuple(replace(f, kind=title) for title, f in audit_findings(audit).items())
    rest = (check for check in audit.checks if check.status != "concern")
    rows = tuple((check.title, STATUS_WORDS[check.status], check.sentence) for check in rest)
    blocks: list[Block] = [
        Findings(found),
        Table(("Check", "Result", "Evidence"), rows, 3),
        Notes(audit.notes),
    ]
    for check in audit.checks:
        if (
            with_figures
            and check.figures
            and (check.status == "concern" or check.key == "position")
        ):
            blocks += _figures(check)
    return Section("Audit", audit.headline, tuple(blocks))


def audit_findings(audited: "Audit") -> dict[str, Finding]:
    """Each concern, by its title. One that is not settled is a remark, and opens no alert."""
    return {
        c.title: Finding(c.key, c.sentence, severity="warning" if c.settled else "info")
        for c in audited.checks
        if c.status == "concern"
    }


def _figures(check: Check) -> list[Block]:
    blocks: list[Block] = [Text(check.title, "heading"), check_table(check, _MOST_FIGURES)]
    more = len(check.figures) - _MOST_FIGURES
    if more > 0:
        blocks.append(Text(f"... and {more:,} more, which the JSON lists.", "caption"))
    return blocks


def check_table(check: Check, most: int | None = None) -> Table:
    form = {"share": ".1%", "points": ".0f", "whole": ",.10g"}[check.legend.unit]
    formats = {str(check.legend.count): ",.10g"} | dict.fromkeys(measured_columns(check), form)
    return Table.of_frame(figures_frame(check)[:most], f"audit-{check.key}", formats)


def check_chart(check: Check) -> Chart:
    caption = ""
    if len(check.figures) > DRAWN_ROWS:
        caption = f"The first {DRAWN_ROWS} of {len(check.figures)} are drawn."
    return Chart.of(check.title, check_figures, check, caption=caption)


def plan_section(plan: Plan) -> Section:
    if not plan.pairs:
        return Section("Next battles", plan.headline, (Notes(plan.notes),))
    pairs = pd.DataFrame(
        [(pair.a, pair.b, pair.battles, pair.met, pair.win_chance) for pair in plan.pairs],
        columns=["Model", "Against", "Battles to run", "Met so far", "Chance to win"],
    )
    neighbours = pd.DataFrame(
        [(n.upper, n.lower, n.gap, n.battles, OUTLOOKS[n.outlook]) for n in plan.neighbours],
        columns=["Model", "Next below", "Gap", "More battles", "Outlook"],
    ).astype({"More battles": "Int64"})
    formats = dict.fromkeys(["Battles to run", "Met so far", "More battles"], ",.0f")
    formats |= {"Gap": ".0f", "Chance to win": ".1%"}
    best = f"The best use of the next {plan.budget:,} battles:"
    some = ""
    if len(pairs) > DRAWN_ROWS:
        some = f"The {DRAWN_ROWS} most useful of {len(pairs)} pairs are drawn."
    blocks = (
        Text(best, "caption"),
        Chart.of("Next battles", next_battles, plan, caption=some),
        Table.of_frame(pairs, "next-battles", formats),
        Text("Battles needed to tell neighbours apart", "heading"),
        Table.of_frame(neighbours, "neighbours", formats),
        Notes(plan.notes),
    )
    return Section("Next battles", plan.headline, blocks)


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
    "Battles that share a prompt or a voter are alike. Where a caption says that they were "
    "grouped, each group counts as one piece of evidence."
)
_RANKS = (
    "“Could rank” is the range of ranks that the battles allow, with 95% confidence for all models "
    "at once, unless a note says otherwise. Going down the table, a new tier starts at a model "
    "clearly below one in the current tier, so neighbours across a boundary may still be close."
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
    "Style control fits the effect of a trait such as length together with the ratings, so the "
    "ratings compare models as if their answers were equal in that trait. It removes whatever "
    "goes with that trait, real quality included."
)
_LIMITS = (
    "The intervals cover chance alone. They do not cover a biased judge, or prompts unlike those "
    "that you care about."
)


def method(boards: Sequence[Leaderboard]) -> tuple[str, ...]:
    """How the figures were worked out. Only what applies to one of these leaderboards."""
    models = [model for board in boards for model in board.models]
    used = {board.ci.method for board in boards}
    intervals = [words for name, words in _INTERVALS.items() if name in used]
    statuses = {model.status for model in models}
    said = [_RATINGS]
    if intervals:
        if any(board.ci.clusters for board in boards):
            intervals.append(_GROUPED)
        said += [" ".join([*intervals, _LIMITS]), _RANKS]
    said += (words for status, words in _STATUSES.items() if status in statuses)
    if any(model.fixed for model in models):
        said.append(_FIXED)
    if any(board.controls for board in boards):
        said.append(_CONTROL)
    return tuple(said)
