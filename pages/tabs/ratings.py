"""The Arena page's views of ratings: overall, by group and over time."""

import json
from dataclasses import asdict
from functools import partial

import streamlit as st
from streamlit.column_config import Column, NumberColumn
from streamlit.delta_generator import DeltaGenerator

from arena.audit.report import Audit
from arena.ranking.leaderboard import Leaderboard
from arena.views.groups import DATE
from rl_core.wording import listed
from rlboard import shell
from rlboard.kinds.arena.auditing import ArenaAudit, AuditSoFar
from rlboard.kinds.arena.exploring import RanksByGroup, RatingHistory
from rlboard.kinds.arena.questions import ArenaChoices, ArenaLeaderboard, RatingsSoFar, Selection
from rlboard.kinds.arena.ranking import is_quick_to_audit
from rlboard.kinds.arena.section import audit_warning, leaderboard_csv, leaderboard_section
from rlboard.kinds.arena.views import groups_section, history_section
from rlboard.render.text import markdown

MODELS_IN_HISTORY = 8
COLUMNS = {
    "Rating": NumberColumn(format="%.0f", help="A lead of 100 points is a 64% chance to win."),
    "Could rank": Column(help="The ranks that the model could really have, with 95% confidence."),
}


def answer_with_audit(sentence: str, selection: Selection, board: Leaderboard) -> Audit | None:
    """Say beneath the title if the audit failed. A large arena does not wait for it."""
    with shell.answer(sentence):
        is_quick = is_quick_to_audit(board.battles, len(board.models))
        try:
            audit = (
                shell.ask(ArenaAudit(selection)) if is_quick else shell.ask(AuditSoFar(selection))
            )
        except ValueError as error:
            shell.caption(f"There is no audit: {error}")
            return None
        if audit is None:
            shell.caption("The judges are still being audited.")
        elif warning := audit_warning(audit):
            st.markdown(f":orange[:material/warning: **{shell.plain(warning)}**] See Trust.")
    return audit


def show_leaderboard(selection: Selection, side: DeltaGenerator) -> None:
    latest = shell.ask(RatingsSoFar(selection))
    board = latest.earlier or latest.now or shell.ask(ArenaLeaderboard(selection))
    section = leaderboard_section(board, in_full=True)
    headline = section.headline
    if latest.now:
        # The quick ratings come from pair counts, which do not say who judged.
        headline = " ".join(filter(None, [board.disagreement, latest.now.headline]))
        headline += " These ratings count every battle. Their intervals are still being worked out."
    audit = answer_with_audit(headline, selection, board)
    source = f"From {listed(selection.arenas, 20)}."
    if latest.now and latest.earlier:
        now = leaderboard_section(latest.now, in_full=True)
        shell.show_blocks([block for block in now.blocks if block.kind == "table"], "", COLUMNS)
        build_latest = partial(leaderboard_csv, latest.now, audit, source)
        shell.offer("Download CSV", build_latest, "latest.csv", "text/csv")
        shell.subheading("Before the latest change")
        shell.caption(board.headline)

    shell.show_blocks(section.blocks, str(selection), COLUMNS)
    downloads = (
        ("Download CSV", lambda: leaderboard_csv(board, audit, source), "csv", "text/csv"),
        ("Markdown", lambda: markdown(leaderboard_section(board, audit)), "md", "text/markdown"),
        ("JSON", lambda: json.dumps(asdict(board), indent=2), "json", "application/json"),
    )
    with st.container(horizontal=True):
        for label, build, ending, mime in downloads:
            shell.offer(label, build, f"leaderboard.{ending}", mime)
        shell.offer_latex(section, "leaderboard")
        shell.report_button(selection)
    which = "" if board.skipped == len(board.skipped_rows) else ", the first ones"
    shell.notes(f"Skipped rows ({board.skipped:,}){which}", board.skipped_rows)


def show_by_group(selection: Selection, side: DeltaGenerator) -> None:
    choices = shell.ask(ArenaChoices(Selection(selection.arenas)))
    splits = {facet.title: facet.column for facet in choices.facets}
    if choices.dates and choices.dates[0] != choices.dates[1]:
        splits[DATE] = DATE
    if not splits:
        shell.answer("This log has no category, judge or date to split its battles by.")
        return
    with side:
        by = shell.pick("Split by", list(splits), "by")
    shell.show_section(groups_section(shell.ask(RanksByGroup(selection, splits[by]))), by)


def show_history(selection: Selection, side: DeltaGenerator) -> None:
    names = [m.name for m in shell.ask(ArenaLeaderboard(selection)).models if m.status == "ok"]
    with side:
        usual = f"The top {MODELS_IN_HISTORY}"
        models = shell.pick_many("Models", names, "models", placeholder=usual)
    history = shell.ask(RatingHistory(selection, models or tuple(names[:MODELS_IN_HISTORY])))
    shell.show_section(history_section(history), str(selection))
