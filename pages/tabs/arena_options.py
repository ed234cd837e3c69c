"""The Arena page's sidebar: which battles count, and how they are ranked and published."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import streamlit as st

from arena.fitting.intervals import IntervalOptions, Method
from arena.ranking.leaderboard import ModelInfo
from arena.ranking.selection import organisations
from db.decoding.decode import decode
from db.readers.battles.models import model_infos
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.arena.questions import ArenaChoices, Choices, Selection
from rlboard.shell.editing import can_edit, save_arena, stored_models
from rlboard.shell.host import current
from rlboard.shell.viewer import viewer

METHODS: dict[str, Method] = {"Automatic": "auto", "Bootstrap": "bootstrap", "Sandwich": "sandwich"}


def choose_options(selection: Selection) -> Selection:
    choices = shell.ask(ArenaChoices(selection))
    selection = _controls(_filters(selection, choices), choices)
    with st.container(horizontal=True, gap="xsmall"):
        with shell.menu("Method", "tune"):
            selection = _method(selection, choices)
        with shell.menu("Publishing", "publish"):
            return _publishing(selection, choices)


def _filters(selection: Selection, choices: Choices) -> Selection:
    where = tuple(
        (facet.column, value)
        for facet in choices.facets
        for value in shell.pick_many(
            shell.label(facet.title), facet.values, f"only-{facet.column}", placeholder="All"
        )
    )
    since, until = None, None
    if choices.dates:
        first, last = map(date.fromisoformat, choices.dates)
        with st.container(horizontal=True, gap="xsmall"):
            since = _day("From", "since", first, (first, last))
            until = _day("Up to", "until", last, (first, last))
    return selection.but(where=where, since=since, until=until)


def _day(label: str, key: str, default: date, within: tuple[date, date]) -> str | None:
    """The day that was chosen, if one was."""
    kept = shell.in_url(key, default, within=within)
    day = st.date_input(
        label, min_value=within[0], max_value=within[1], format="YYYY-MM-DD", **kept
    )
    return day.isoformat() if shell.chosen(key) else None


def _controls(selection: Selection, choices: Choices) -> Selection:
    pairs = {f"{a}:{b}": (a, b) for a, b in choices.controls}
    controls = shell.pick_many(
        "Control for style",
        list(pairs),
        "control",
        hidden=not pairs and not shell.chosen("control"),
        placeholder="Nothing",
        help="Remove the effect of something like length, so that a model gains nothing from it.",
    )
    return selection.but(controls=tuple(pairs[name] for name in controls))


def _method(selection: Selection, choices: Choices) -> Selection:
    method = shell.pick(
        "Intervals",
        list(METHODS),
        "ci",
        "Automatic",
        help="Bootstrap fits the ratings again on many resamples of the battles. Sandwich uses a "
        "formula, which is much faster on a large log.",
    )
    clusters = {"Automatic": None, "Single battles": "none"} | {c: c for c in choices.clusters}
    cluster = shell.pick(
        "Cluster by",
        list(clusters),
        "cluster",
        "Automatic",
        help="Battles with the same value in this column, such as the same prompt or voter, count "
        "as one piece of evidence, which widens the intervals. Automatic uses the prompt if there "
        "are 30 prompts or more.",
    )
    return selection.but(intervals=IntervalOptions(METHODS[method], clusters[cluster]))


def _publishing(selection: Selection, choices: Choices) -> Selection:
    least = st.number_input(
        "Fewest battles to be listed", 0, **shell.in_url("least", 0, within=(0, 10**9))
    )
    hint = "All ratings are shifted by the same amount, so that this model has the rating below."
    anchor = shell.pick_or("None", "Fix the rating of", choices.models, "anchor", help=hint)
    rating = st.number_input(
        "Its rating",
        step=1,
        disabled=not anchor,
        **shell.in_url("at", 1000, within=(-(10**9), 10**9)),
    )
    anchors = ((anchor, float(rating)),) if anchor else ()
    selection = selection.but(min_battles=int(least), anchors=anchors)
    if can_edit():
        _edit_models(selection, choices)
        return selection
    uploaded = _uploaded_models(
        "It is not stored here, and holds only while you stay on this page."
    )
    return selection.but(models=uploaded or ())


def _uploaded_models(fate: str) -> tuple[ModelInfo, ...] | None:
    upload = st.file_uploader(
        "Table of models",
        disabled=not viewer().can_upload,
        help=f"Columns: name, and any of alias, organisation and hidden. {fate}",
    )
    if not upload:
        return None
    conventions = current().workspace.conventions
    models = model_infos(decode(Path(upload.name), upload.getvalue(), conventions).whole())
    organisations(models)  # It refuses a table that contradicts itself, before that is stored.
    return models


def _edit_models(selection: Selection, choices: Choices) -> None:
    stored = stored_models(selection.arenas)
    uploaded = _uploaded_models("Saving it replaces the stored table.")
    table = {model.name: model for model in (stored if uploaded is None else uploaded)}
    hidden = st.multiselect(
        "Hidden models",
        sorted({*choices.models, *table}),
        [name for name, model in table.items() if model.hidden],
        key=f"hidden {selection.arenas} {hash(tuple(table.values()))}",
        placeholder="None",
        help="No view or export of this arena names them. Their battles still inform the ratings.",
    )
    rows = (table.get(name, ModelInfo(name)) for name in dict.fromkeys([*table, *hidden]))
    marked = (replace(model, hidden=model.name in hidden) for model in rows)
    models = tuple(model for model in marked if model != ModelInfo(model.name))
    shell.caption(f"The stored table describes {counted(len(stored), 'model')}." if stored else "")
    with st.container(horizontal=True):
        is_same = set(models) == {model for model in stored if model != ModelInfo(model.name)}
        if st.button("Save for everyone", type="primary", disabled=is_same):
            save_arena(selection.arenas, models=models)
        if stored and st.button("Forget the table"):
            save_arena(selection.arenas, models=())
