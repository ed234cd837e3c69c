"""The form that says how a table is read as battles, with the counts that it would give."""

import re
from collections.abc import Sequence
from typing import Any

import streamlit as st

from db.errors import InputError
from db.readers.battles.layout import Columns, is_off
from rl_core.wording import count_text, listed
from rlboard.kinds.arena.mapping import Trial, TryColumns
from rlboard.render.text import plain
from rlboard.shell.blocks import Figure, caption, figures
from rlboard.shell.viewer import ask

#: The form's field for each flag of `rlboard rank`.
FIELDS = {
    "a": "First side",
    "b": "Second side",
    "pair": "Both sides",
    "winner": "Winner",
    "scores": "Two scores",
    "a-wins": "Means the first won",
    "b-wins": "Means the second won",
    "tie": "Means a tie",
    "swapped": "Sides were swapped",
    "weight": "Number of battles",
}
_FLAG = re.compile(rf"(?<![\w-])--({'|'.join(FIELDS)})(?![\w-])( none\b|(?<=-wins) \S+(?=\.$))?")
_TWO_COLUMNS, _ONE_COLUMN = "Two columns", "One column"
_BY_WINNER, _AUTOMATIC, _NONE = "The winner", "Automatic", "none"


def in_form_words(message: object) -> str:
    """The readers' messages name the command's flags. On a page, those are the form's fields."""

    def field(found: re.Match[str]) -> str:
        value = f"{found[2].strip()} under " if found[2] else ""
        return f"{value}“{FIELDS[found[1]]}”"

    return _FLAG.sub(field, str(message))


def battle_form(path: str, names: Sequence[str]) -> Columns | None:
    """It opens on the mapping in force. None until the choices give some battles."""
    now = ask(TryColumns(path))
    # With the mapping in its keys, the form starts afresh when another mapping is stored.
    form = _Fields(f"{path} {now.columns}", names)
    given = _sides_and_result(form, now)
    if given is None:
        caption("Pick the columns of the sides and of the result, and the counts will appear here.")
        return None
    if given.get("winner"):
        given |= _meanings(form, now.columns, ask(TryColumns(path, _bare(given))).values)
    with st.container(horizontal=True):
        given["swapped"] = form.switchable(
            "swapped",
            now.columns.swapped,
            now.swapped,
            "A column that is true where the two sides were shown the other way round.",
        )
        given["weight"] = form.switchable(
            "weight",
            now.columns.weight,
            now.weight,
            "A column that says how many battles each row stands for.",
        )
    try:
        chosen = Columns(**given)
    except InputError as error:
        st.error(plain(in_form_words(error)))
        return None
    return chosen if _show_trial(ask(TryColumns(path, chosen))) else None


def _bare(given: dict[str, Any]) -> Columns:
    return Columns(**given, swapped=_NONE, weight=_NONE)


class _Fields:
    def __init__(self, key: str, names: Sequence[str]) -> None:
        self.key, self._names = key, names

    def one_of(self, label: str, options: Sequence[str], now: str | None, **more: Any) -> Any:
        index = options.index(now) if now in options else None
        return st.selectbox(label, options, index, key=f"{label} of {self.key}", **more)

    def column(self, label: str, now: str | None) -> Any:
        return self.one_of(label, self._names, now)

    def switchable(self, flag: str, now: str | None, found: str | None, help: str) -> Any:
        automatic = _AUTOMATIC if now else f"{_AUTOMATIC}: {found or _NONE}"
        options = [_NONE, *self._names]
        now = _NONE if is_off(now) else now
        return self.one_of(FIELDS[flag], options, now, placeholder=automatic, help=help)


def _sides_and_result(form: _Fields, now: Trial) -> dict[str, Any] | None:
    held, given = now.columns, dict[str, Any]()
    with st.container(horizontal=True):
        layouts = [_TWO_COLUMNS, _ONE_COLUMN]
        if form.one_of("The sides are in", layouts, layouts[bool(held.pair)]) == _ONE_COLUMN:
            given["pair"] = form.column(FIELDS["pair"], held.pair)
        else:
            given["a"] = form.column(FIELDS["a"], held.a)
            given["b"] = form.column(FIELDS["b"], held.b)
    with st.container(horizontal=True):
        found = f"As found: {listed(now.result)}" if now.result else _AUTOMATIC
        is_other = bool(now.result) and not (held.winner or held.scores)
        ways = [_BY_WINNER, FIELDS["scores"], found if is_other else _AUTOMATIC]
        way = form.one_of(
            "The result is",
            ways,
            ways[2 if is_other else bool(held.scores)],
            help="Of two scores, the higher wins. Automatic also finds each side's number of wins.",
        )
        if way == _BY_WINNER:
            given["winner"] = form.column(FIELDS["winner"], held.winner)
        elif way == FIELDS["scores"]:
            first, second = held.scores or (None, None)
            scores = (
                form.column("First side's score", first),
                form.column("Second side's score", second),
            )
            given["scores"] = scores if all(scores) else None
    return given if all(given.values()) else None


def _meanings(form: _Fields, held: Columns, values: Sequence[str]) -> dict[str, Any]:
    """Any value can be typed, too, since a column of names may have more than are listed."""
    options = list(dict.fromkeys([*values, *filter(None, (held.a_wins, held.b_wins)), *held.ties]))
    look: dict[str, Any] = {
        "placeholder": _AUTOMATIC,
        "accept_new_options": True,
        "format_func": lambda value: value or "(empty)",
    }
    with st.container(horizontal=True):
        first = form.one_of(FIELDS["a-wins"], options, held.a_wins, **look)
        second = form.one_of(FIELDS["b-wins"], options, held.b_wins, **look)
        ties = st.multiselect(FIELDS["tie"], options, held.ties, key=f"ties of {form.key}", **look)
    return {"a_wins": first, "b_wins": second, "tie": tuple(ties) or None}


def _show_trial(trial: Trial) -> bool:
    if trial.error:
        st.error(plain(_sentence(trial.error)))
        return False
    counts = {
        "Battles": trial.first_wins + trial.second_wins + trial.ties,
        "Models": trial.models,
        "First side won": trial.first_wins,
        "Second side won": trial.second_wins,
        "Ties": trial.ties,
        "Rows skipped": trial.skipped,
    }
    figures(*(Figure(label, count_text(count)) for label, count in counts.items()))
    for note in trial.notes:
        caption(_sentence(note))
    return True


def _sentence(message: str) -> str:
    """The readers' messages follow a file's name. One that opens with a column keeps its case."""
    starts_plainly = message.startswith(("the ", "its ", "it ", "no ", "where ", "besides "))
    return in_form_words(message[0].upper() + message[1:] if starts_plainly else message)
