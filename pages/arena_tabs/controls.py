"""The filters and ranking options that apply to every tab."""

from datetime import date
from pathlib import Path

import streamlit as st

from arena.intervals import IntervalOptions, Method
from arena.options import ModelInfo, RankOptions
from arena.period import describe_period
from db.decoding.decode import decode
from db.readers.battles.models import model_infos
from rlboard import shell
from rlboard.questions.arena_views import ArenaChoices, Choices
from rlboard.questions.arenas import Selection

METHODS: dict[str, Method] = {"Automatic": "auto", "Bootstrap": "bootstrap", "Sandwich": "sandwich"}
NO_ANCHOR = "None"


def choose_options(selection: Selection) -> Selection:
    choices = shell.ask(ArenaChoices(selection))
    with st.popover("Filters", icon=":material/filter_list:"):
        selection = _filters(selection, choices)
    with st.popover("Method", icon=":material/tune:"):
        selection = _method(selection, choices)
    with st.popover("Publishing", icon=":material/publish:"):
        return _publishing(selection, choices)


def describe_options(options: RankOptions) -> str:
    """The menus are closed most of the time, so what they change is said in the open."""
    parts = [
        *(f"{column} is {value}" for column, value in options.where),
        describe_period(options.since, options.until),
        *(f"controlled for {a} and {b}" for a, b in options.controls),
    ]
    return f"Showing: {'; '.join(filter(None, parts))}." if any(parts) else ""


def _filters(selection: Selection, choices: Choices) -> Selection:
    where = tuple(
        (facet.column, value)
        for facet in choices.facets
        for value in shell.pick_many(
            shell.plain(facet.title), facet.values, f"only-{facet.column}", placeholder="All"
        )
    )
    since, until = None, None
    if choices.dates:
        since, until = _day("From", "since", choices.dates), _day("Up to", "until", choices.dates)
    elif not choices.facets:
        shell.caption("This log has no category, judge or date to filter by.")
    return selection.but(where=where, since=since, until=until)


def _day(label: str, key: str, dates: tuple[str, str]) -> str | None:
    first, last = map(date.fromisoformat, dates)
    kept = shell.in_url(key, None, date, (first, last))
    day = st.date_input(label, None, first, last, format="YYYY-MM-DD", **kept)
    return day.isoformat() if day else None


def _method(selection: Selection, choices: Choices) -> Selection:
    pairs = {f"{a}:{b}": (a, b) for a, b in choices.controls}
    controls = shell.pick_many(
        "Control for style",
        list(pairs),
        "control",
        placeholder="Nothing" if pairs else "This log has no paired columns of numbers",
        help="Rate the models as if their answers were equal in this, such as in length.",
    )
    method = shell.pick("Intervals", list(METHODS), "ci", "Automatic")
    clusters = {"Automatic": None, "Single battles": "none"} | {c: c for c in choices.clusters}
    cluster = shell.pick(
        "Treat as independent",
        list(clusters),
        "cluster",
        "Automatic",
        help="Battles that share a prompt or a voter are alike, which widens honest intervals. "
        "Automatic uses the prompt when there are 30 or more.",
    )
    intervals = IntervalOptions(METHODS[method], clusters[cluster])
    return selection.but(controls=tuple(pairs[name] for name in controls), intervals=intervals)


def _publishing(selection: Selection, choices: Choices) -> Selection:
    least = st.number_input(
        "Fewest battles to be listed", 0, **shell.in_url("least", 0, within=(0, 10**9))
    )
    anchor = shell.pick("Fix the rating of", [NO_ANCHOR, *choices.models], "anchor", NO_ANCHOR)
    unused = anchor == NO_ANCHOR
    rating = st.number_input(
        "At", step=1, disabled=unused, **shell.in_url("at", 1000, within=(-(10**9), 10**9))
    )
    upload = st.file_uploader(
        "Table of models",
        disabled=not shell.may_upload(),
        help="Columns: name, and any of alias, organisation and hidden.",
    )
    models: tuple[ModelInfo, ...] = ()
    if upload:
        models = model_infos(decode(Path(upload.name), upload.getvalue()).whole())
    anchors = () if unused else ((anchor, float(rating)),)
    return selection.but(min_battles=int(least), anchors=anchors, models=models)
