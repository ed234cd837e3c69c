"""What is said of an arena's pairs, groups and history."""

from arena.views.groups import MOST_GROUPS, RatingTracks, SideBySide
from arena.views.head_to_head import Duel, WinMatrix, chance_text
from plots.arena_views import MatrixCells, gap_interval, matrix_heatmap, rank_grid, rating_history
from rl_core.wording import count_text, formatted
from rlboard.render.section import Block, Chart, Figures, Section, Table, Text

_CELLS: dict[MatrixCells, str] = {
    "observed": "How often the row beat the column, with a tie as half a win. "
    "A blank is a pair that never met.",
    "predicted": "How often the ratings expect the row to beat the column.",
    "battles": "How many times the two met.",
}


def win_rate_section(
    matrix: WinMatrix, ranked: int, shown: MatrixCells = "observed", with_table: bool = True
) -> Section:
    """The heatmap of win rates. `ranked` is how many models have a rank."""
    size = len(matrix.models)
    title = "Win rates" if size == ranked else f"Win rates of the top {size}"
    heatmap = Chart.of("Win rates", matrix_heatmap, matrix, shown, caption=_CELLS[shown])
    blocks: list[Block] = [heatmap]
    if with_table:
        formats = {"Battles": ",.10g", "Observed": ".1%", "Predicted": ".1%"}
        blocks.append(Table.of_frame(matrix.to_frame(), "pairs", formats))
    return Section(title, matrix.headline, tuple(blocks))


def duel_section(duel: Duel) -> Section:
    record = duel.records[0]
    results = record.wins, record.losses, record.ties
    figures = {
        "Chance it is better": None
        if duel.chance_better is None
        else chance_text(duel.chance_better),
        "Rating difference": formatted(duel.gap, "+.0f"),
        "Chance to win a battle": formatted(duel.win_chance, ".0%"),
        "Won, lost, tied": " / ".join(map(count_text, results)) if any(results) else "Never met",
    }
    about = (
        f"These figures are those of {duel.a.name}, with a tie as half a win. The difference "
        "comes from all their battles, against any model. The leaderboard is stricter, because "
        "it compares all pairs at once."
    )
    blocks: list[Block] = [Figures.of(figures), Text(about, "caption")]
    if duel.gap is not None:
        blocks.insert(0, Chart.of("Gap", gap_interval, duel))
    if len(duel.records) > 1:
        formats = dict.fromkeys(["Wins", "Losses", "Ties"], ",.10g")
        blocks.append(Table.of_frame(duel.to_frame(), "head-to-head", formats))
    return Section("Head to head", duel.headline, tuple(blocks))


def groups_section(ranks: SideBySide) -> Section:
    caption = (
        "Each cell is a model's rank in a group. In brackets are the best and worst rank that it "
        f"could have. The top {len(ranks.models)} models are shown, in up to {MOST_GROUPS} of the "
        "largest groups. Each heading gives the group's number of battles."
    )
    if ranks.unranked:
        caption += f" These could not be ranked on their own: {', '.join(ranks.unranked)}."
    blocks = (
        Chart.of("Groups", rank_grid, ranks, caption=caption),
        Table.of_frame(ranks.to_frame(), "groups", {"Rating": ".0f"}),
    )
    return Section("By group", ranks.headline, blocks)


def history_section(history: RatingTracks) -> Section:
    if len(history.steps) < 2:
        needs = Text("It takes a column such as timestamp, date or experiment.", "caption")
        return Section("History", history.headline, (needs,))
    caption = (
        "Each point is fitted on all the battles up to then, and shifted onto today's scale so "
        "that a new model does not move the others."
    )
    formats = dict.fromkeys(["Rating", "95% low", "95% high"], ".0f")
    blocks = (
        Chart.of("History", rating_history, history, caption=caption),
        Table.of_frame(history.to_frame(), "history", formats),
    )
    return Section("History", history.headline, blocks)
