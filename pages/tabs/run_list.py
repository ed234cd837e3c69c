"""The Training page's list of runs: its filters, its order, its ticks and its saved views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

import pandas as pd
import streamlit as st
from streamlit.column_config import ImageColumn, MultiselectColumn, NumberColumn, TextColumn

from db.store.views import save_view
from rl_core.curves.listing import WORST_FIRST, Listing, RunRow
from rl_core.curves.outcome import OUTCOMES
from rl_core.curves.standing import HACKING
from rl_core.curves.wording import title
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.compare.questions import RunGroups
from rlboard.kinds.training.questions import ListRuns, RunColours, SavedViews
from rlboard.shell import editing
from rlboard.shell.choices import SIDEBAR_KEYS, choose
from rlboard.shell.ticking import tick_rows
from rlboard.shell.viewer import viewer

ONE_RUN, CHARTS, TABLE, ROLLOUTS = "One run", "Charts", "Table", "Rollouts"
SWEEP = "Sweep"
MEDIA, SYSTEM = "Media", "System"
MOST_DRAWN, MOST_FILTERS = 50, 30
URGENCY = "Needs attention"
STATUS_COLOURS = {
    "Learned": "green",
    "Improving": "green",
    "No gain": "gray",
    "Unclear": "gray",
    "Not judged": "gray",
    "Declining": "orange",
    "Got worse": "orange",
    "Collapsed": "red",
    "Diverged": "red",
    HACKING: "red",
}
MEANINGS = {
    "Now": "The level of the run's own metric at its end, as its story gives it.",
    "Eval": "The latest value of its evaluation.",
    "Last 10": "The mean of the latest ten values.",
}
# The table needs more room than other pages' sidebars. Its toolbar would cover the filter.
_STYLE = """<style>
@media (min-width: 1200px) { .stSidebar[data-collapsed="false"] { min-width: 410px; } }
.stSidebar [data-testid="stElementToolbar"] { display: none; }
</style>"""


@dataclass(frozen=True)
class RunList:
    everything: Listing
    #: The runs that pass the filters, in the chosen order.
    listed: Listing
    #: The filters in words, or nothing.
    filters: str
    ticked: tuple[RunRow, ...]
    colours: Mapping[str, str]
    pinned: tuple[str, ...]
    #: The choices that a link within the page keeps.
    kept: Mapping[str, Sequence[str]]

    def link(self, label: str, **choices: str) -> None:
        shell.link("training", label, **{**self.kept, **choices})


def metrics_of(rows: Sequence[RunRow]) -> list[str]:
    return sorted({metric for row in rows for metric in row.summary.metrics})


def show_run_list(everything: Listing) -> RunList:
    st.html(_STYLE)
    with st.container(horizontal=True, gap="xsmall", wrap=False):
        words = st.text_input(
            "Filter the runs",
            placeholder="Name, tag or lr=0.001",
            icon=":material/search:",
            label_visibility="collapsed",
            **shell.in_url("words", ""),
        )
        with shell.menu("Sort, filter", "filter_list"):
            order = shell.pick("Sort by", [URGENCY, *everything.to_frame()], "sort", URGENCY)
            is_reversed = st.toggle("Reverse the order", **shell.in_url("reverse", False))
            question = _filters(everything, words)
    listed = shell.ask(question).sorted_by(None if order == URGENCY else order, is_reversed)
    filters = _say_filters(question, listed, everything)
    ticked = _ticked(everything, listed, question)
    pinned = shell.pick_many("Pinned charts", metrics_of(everything.rows), "pin", hidden=True)
    kept = {
        **_as_choices(question),
        "sort": [] if order == URGENCY else [order],
        "reverse": ["true"] if is_reversed else [],
        "draw": [row.name for row in ticked],
        "ticked": [] if ticked else ["none"],
        "pin": pinned,
    }
    runs = RunList(everything, listed, filters, ticked, shell.ask(RunColours()), pinned, kept)
    if listed.rows:
        frame = listed.to_frame()
        figure = [order] if order in frame else []
        first = dict.fromkeys(["Run", "Status", *figure, "Now", *frame])
        widths = {"Run": TextColumn(width=130), "Status": _status_column(92)}
        show_table("runs", runs, frame[list(first)], widths, rows=17, longest=19)
    if hidden := len({row.name for row in ticked} - {row.name for row in listed.rows}):
        shell.caption(f"The filter hides {counted(hidden, 'ticked run')}, still drawn in Charts.")
    return runs


def show_table(
    name: str,
    runs: RunList,
    frame: pd.DataFrame,
    columns: Mapping[str, Any],
    rows: int,
    longest: int = 200,
) -> None:
    """Draw a table of runs.

    A box ticks a run, and a click elsewhere in its row opens it. A name of more than `longest`
    characters is cut.
    """
    names, ticked = list(frame["Run"]), [row.name for row in runs.ticked]
    figures = {
        str(column): NumberColumn(format="%.4g", help=MEANINGS.get(str(column)))
        for column in frame.select_dtypes(float)
    }
    shown = frame.assign(Status=frame["Status"].map(lambda status: [status]))
    shown["Run"] = [_end_of(run, longest) for run in names]
    shown.insert(0, " ", [_swatch(runs.colours.get(run), run in ticked) for run in names])

    def open_run(run: str) -> None:
        has_rollouts = any(row.has_rollouts for row in runs.listed.rows if row.name == run)
        if not (has_rollouts and shell.chosen("tab") == ROLLOUTS):
            choose("tab", ONE_RUN)
        choose("run", run)

    def tick(now: Sequence[str]) -> None:
        _tick(now)
        if shell.chosen("tab") not in (TABLE, MEDIA, SYSTEM):
            choose("tab", CHARTS)

    tick_rows(
        name,
        shown,
        names,
        ticked,
        on_tick=tick,
        on_open=open_run,
        columns={**figures, " ": ImageColumn(width=28), "Status": _status_column(), **columns},
        rows=rows,
    )


def _end_of(name: str, longest: int) -> str:
    """A name, cut at its start. The runs of a sweep share the start of their names."""
    return name if len(name) <= longest else f"…{name[1 - longest :]}"


def _status_column(width: int | None = None) -> Any:
    colours: Any = list(STATUS_COLOURS.values())
    short = {HACKING: "Hacking?"} if width else {}
    return MultiselectColumn(
        options=list(STATUS_COLOURS),
        color=colours,
        width=width,
        format_func=lambda status: short.get(status, status),
    )


def _swatch(colour: str | None, is_ticked: bool) -> str:
    dot = f'<circle cx="10" cy="10" r="6" fill="{colour}"/>' if is_ticked else ""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">{dot}</svg>'
    return f"data:image/svg+xml,{quote(svg)}"


def _filters(listing: Listing, words: str) -> ListRuns:
    states = list(dict.fromkeys((*OUTCOMES, *WORST_FIRST)))
    verdicts = shell.pick_many(
        "Outcome or present course", states, "verdict", placeholder="Any", format_func=title
    )
    known = sorted({tag for row in listing.rows for tag in row.tags})
    tags = shell.pick_many("Tags", known, "tag", hidden=not known, placeholder="Any")
    settings = tuple(
        (key, value)
        for key, values in list(listing.settings.items())[:MOST_FILTERS]
        for value in shell.pick_many(shell.label(key), values, f"only-{key}", placeholder="Any")
    )
    return ListRuns(words, verdicts, settings, tags)


def _as_choices(question: ListRuns) -> dict[str, list[str]]:
    """The filters that are set, by their keys in the URL."""
    choices = {
        "words": [question.words] if question.words else [],
        "verdict": list(question.verdicts),
        "tag": list(question.tags),
    }
    for key, value in question.settings:
        choices.setdefault(f"only-{key}", []).append(value)
    return {key: values for key, values in choices.items() if values}


def _say_filters(question: ListRuns, listed: Listing, everything: Listing) -> str:
    """Show the filters in force, and return them in words.

    A filter that is folded away must never pass for the whole project.
    """
    choices = _as_choices(question)
    if not choices:
        return ""
    parts = []
    for key, values in choices.items():
        either = " or ".join(values)
        usual = {"words": f"“{either}”", "verdict": either, "tag": f"tag {either}"}
        parts.append(usual.get(key, f"{key.removeprefix('only-')} = {either}"))
    count = f"{len(listed.rows):,} of {counted(len(everything.rows), 'run')}"
    said = f"{count}, with {'; '.join(parts)}."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f":blue-badge[Filtered] {shell.plain(said)}")
        st.button("Clear", type="tertiary", on_click=_clear, args=(list(choices),))
    return said


def _clear(keys: Sequence[str]) -> None:
    for key in keys:
        choose(key)


def _ticked(everything: Listing, listed: Listing, question: ListRuns) -> tuple[RunRow, ...]:
    """The page ticks some runs at first. From then on, only the viewer changes a tick."""
    rows = {row.name: row for row in everything.rows}
    shell.in_url("ticked", "")  # It says "none" where an empty `draw` would mean the first ticks.
    is_chosen = shell.chosen("draw") or shell.chosen("ticked")
    memory = f"first ticks of {viewer().project}"
    if is_chosen or shell.is_loading():
        st.session_state.pop(memory, None)
    first: list[str] = []
    if not is_chosen:
        then, first = st.session_state.get(memory) or (question, _first_ticks(listed))
        first = [name for name in first if name in rows]
        if then != question:  # A reload would now begin with other runs.
            _tick(first)
        elif not shell.is_loading():
            st.session_state[memory] = (question, first)
    names = shell.pick_many("Ticked runs", list(rows), "draw", "runs", hidden=True)
    return tuple(rows[name] for name in (names or first)[:MOST_DRAWN])


def _first_ticks(listed: Listing) -> list[str]:
    """From the runs that seem to be on one task, since others would not share a scale."""
    related = {run for group in shell.ask(RunGroups()) if group.suggested for run in group.runs}
    rows = tuple(row for row in listed.rows if row.name in related)
    return replace(listed, rows=rows or listed.rows).first_to_draw()


def _tick(names: Sequence[str]) -> None:
    if len(names) > MOST_DRAWN:
        st.toast(f"Up to {MOST_DRAWN} runs can be ticked, so the rest were left out.")
    if names:
        choose("ticked")
    else:
        choose("ticked", "none")
    choose("draw", *names[:MOST_DRAWN])


def show_saved_views(runs: RunList) -> None:
    views = shell.ask(SavedViews())
    if not views and not editing.can_edit():
        return
    with st.popover("Views", icon=":material/bookmark:", type="tertiary"):
        for name, query in views.items():
            with st.container(horizontal=True, horizontal_alignment="distribute"):
                shell.link("training", shell.plain(name), **parse_qs(query))
                if editing.can_edit() and st.button("Delete", f"delete {name}", type="tertiary"):
                    editing.edit(save_view, name, None)
        if not editing.can_edit():
            return
        with st.form("save view", border=False, clear_on_submit=True):
            name = st.text_input("Save this view as")
            if st.form_submit_button("Save view"):
                choices = {key: st.query_params.get_all(key) for key in st.query_params}
                own = {key: choices[key] for key in choices if key not in SIDEBAR_KEYS}
                editing.edit(save_view, name, urlencode({**runs.kept, **own}, doseq=True))
