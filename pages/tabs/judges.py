"""The Arena page's views of trust: the audit, and each model judge against people."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from arena.audit.check import STATUS_WORDS, Check
from arena.people.panel import FROM_SHEET
from pages.tabs.battles import show_battle
from rl_core.wording import counted, listed
from rlboard import shell
from rlboard.kinds.arena.auditing import ArenaAudit, BlindSheet, DifferingBattles, EarlierAudit
from rlboard.kinds.arena.people import validation_section
from rlboard.kinds.arena.questions import ArenaChoices, ArenaLeaderboard, Selection, StoredSettings
from rlboard.kinds.arena.section import check_chart, check_table
from rlboard.render.text import inert_csv
from rlboard.shell.editing import add_votes, can_edit, save_arena

PEOPLE = "Judges who are people"
_HELP = "Pick their names, or type a pattern such as person*, in which * stands for any text."
BADGES = {"concern": "orange", "fine": "green", "unchecked": "gray"}
ALL_AT_ONCE = (
    "An interval that misses its dotted line is not always marked as a concern. When many judges "
    "or pairs are tested, a few miss it by chance, and the checks allow for that."
)


def show_audit(selection: Selection, side: DeltaGenerator) -> None:
    earlier = shell.ask(EarlierAudit(selection))
    audit = earlier or shell.ask(ArenaAudit(selection))
    headline = audit.headline
    if earlier:
        headline += " This audit is from before the latest battles. A new one is being worked out."
    shell.answer(headline)
    for check in sorted(audit.checks, key=lambda c: (list(BADGES).index(c.status), not c.settled)):
        with st.container(border=True, gap="xsmall"):
            badge = f":{BADGES[check.status]}-badge[{STATUS_WORDS[check.status]}]"
            st.markdown(f"{badge} **{check.title}**  \n{shell.plain(check.sentence)}")
            if check.figures:
                _figures(check, str(selection))
            if check.key == "misfit" and len(audit.cycles) > 1:
                circles = [" beats ".join([*cycle, cycle[0]]) for cycle in audit.cycles]
                shell.notes("Wins that run in a circle", circles)
    shell.caption(" ".join([*audit.notes, ALL_AT_ONCE]))


def _figures(check: Check, view: str) -> None:
    if (check.status == "concern" and check.key != "fragility") or check.key == "position":
        shell.show_blocks([check_chart(check)], view)
    with st.expander("Votes to remove" if check.key == "fragility" else "Figures"):
        shell.show_blocks([check_table(check)])


def show_judges(selection: Selection, side: DeltaGenerator) -> None:
    facets = shell.ask(ArenaChoices(selection)).facets
    judges = next((facet.values for facet in facets if facet.title == "Judge"), ())
    stored = shell.ask(StoredSettings(selection)).people
    if not (judges or stored):
        shell.answer("Checking judges needs a column such as judge, with two or more judges in it.")
        return
    with side:
        selection = _choose_people(selection, judges, stored)
    audit = shell.ask(ArenaAudit(selection))
    results = {each.judge: each for each in audit.validation}
    if not results:
        split = shell.ask(ArenaLeaderboard(selection)).disagreement
        is_marked = any(check.key == "people" for check in audit.checks)
        shell.answer(
            "These battles do not hold votes of both a model judge and people."
            if is_marked
            else f"{split or ''} Say in the sidebar which judges are people, and the others are "
            "checked against them.".strip()
        )
        return
    with side:
        judge = shell.pick("Model judge", list(results), "judge", hidden=len(results) == 1)
    section = validation_section(results[judge], with_differences=False)
    shell.show_section(section, f"{selection} {judge}")
    _more_votes(selection, judge, judges)
    if results[judge].differing:
        _differences(selection, judge, results[judge].differing)


def _choose_people(selection: Selection, judges: Sequence[str], stored: Sequence[str]) -> Selection:
    """Ask which judges are people.

    An editor's choice is stored. Anyone else's is added to that, and kept in the URL.
    """
    if not can_edit():
        shell.caption(f"Stored as people: {listed(stored, 10)}." if stored else "")
        return selection.but(
            people=shell.pick_many(PEOPLE, judges, "people", placeholder="None yet")
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        people = st.multiselect(
            PEOPLE,
            list(dict.fromkeys((*stored, *judges))),
            stored,
            key=f"people {selection.arenas} {stored}",
            help=_HELP,
            accept_new_options=True,
            placeholder="Names or patterns",
        )
        if st.button("Save", type="primary", disabled=tuple(people) == stored):
            save_arena(selection.arenas, people=tuple(people))
    return selection


def _more_votes(selection: Selection, judge: str, judges: Sequence[str]) -> None:
    shell.subheading("Get more votes from people")
    sheet = shell.ask(BlindSheet(selection, judge))
    shell.caption(" ".join(sheet.notes))
    if sheet.rows:
        shell.offer(
            "Blind sheet (CSV)", lambda: inert_csv(sheet.to_frame()), "blind-sheet.csv", "text/csv"
        )
    if raters := [name.removesuffix(FROM_SHEET) for name in judges if name.endswith(FROM_SHEET)]:
        shell.caption(f"This arena counts the blind sheets of {listed(raters, 10)}.")
    if can_edit():
        add_votes(selection.arenas)


def _differences(selection: Selection, judge: str, count: int) -> None:
    shell.subheading(f"They differ on {counted(count, 'battle')}")
    found = shell.ask(DifferingBattles(selection, judge, shell.pick_page()))
    shell.caption(f"{found.headline} Each title gives the judge's verdict.")
    for index, battle in enumerate(found.battles):
        show_battle(battle, expanded=index == 0)
