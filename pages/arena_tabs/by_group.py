"""Does the order hold in every category, for every judge and at every date?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from arena.views.facets import DATE, MOST_GROUPS
from plots.arena_views import rank_grid
from rlboard import shell
from rlboard.questions.arena_views import ArenaChoices, RanksByGroup
from rlboard.questions.arenas import Selection


def show(selection: Selection) -> None:
    choices = shell.ask(ArenaChoices(Selection(selection.arenas)))
    splits = {facet.title: facet.column for facet in choices.facets}
    if choices.dates and choices.dates[0] != choices.dates[1]:
        splits[DATE] = DATE
    if not splits:
        shell.answer("This log has no category, judge or date to split its battles by.")
        return
    opening = st.container()
    by = shell.pick("Split by", list(splits), "by", width=300)
    ranks = shell.ask(RanksByGroup(selection, splits[by]))
    with opening:
        shell.answer(ranks.headline)
    shell.chart("groups", rank_grid, ranks, view=by)
    shell.caption(
        f"Each model's rank, and in brackets the ranks that the group's battles allow. The top "
        f"{len(ranks.models)} models are shown, in at most {MOST_GROUPS} groups: the largest, each "
        "with its number of battles."
    )
    if ranks.unranked:
        shell.caption(f"These could not be ranked on their own: {', '.join(ranks.unranked)}.")
    shell.table(ranks.to_frame(), "groups", {"Rating": NumberColumn(format="%.0f")}, rows=10)
