"""The one form that says how a source is read, whatever it holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from db.decoding.corrections import MEANINGS, NO_CORRECTIONS, NONE, ROLES, Corrections
from db.errors import InputError
from db.ingest.correcting import correct
from db.readers.corrections_file import NAME
from rl_core.reading import read_as
from rl_core.wording import counted
from rlboard.kinds.project.inventory import FileInfo, ListFiles, Preview, PreviewFile, file_titles
from rlboard.kinds.project.trying import CorrectionsFile, FilesAlike, Trial, TryReading
from rlboard.render.text import plain
from rlboard.shell.blocks import caption, notes, table
from rlboard.shell.choices import choose
from rlboard.shell.components import offer
from rlboard.shell.editing import can_edit, edit
from rlboard.shell.viewer import ask

_HOLDS = {
    "runs": "A training log",
    "evals": "Evaluation results",
    "rollouts": "Rollouts",
    "battles": "Battles",
    "calls": "Tool calls",
}
_MEANS = {
    "a": "Means the first side won",
    "b": "Means the second side won",
    "tie": "Means a tie",
    "pass": "Means a pass",
    "fail": "Means a failure",
    "error": "Means an error",
    "skip": "Means leave it out",
}
#: The first so many roles of a kind are always shown.
_MAIN_ROLES = 3
_WIDTH = 200


def offer_form(kind: str, homes: Sequence[str] = (), is_needed: bool = False) -> None:
    """For a kind's own page, starting from the first of the sources at `homes`."""
    files = {f.home: f for f in ask(ListFiles()) if f.can_map} if can_edit() else {}
    if not files:
        return
    listed = list(files)
    unknown = [home for home, file in files.items() if file.format is None and is_needed]
    first = next((listed.index(home) for home in (*homes, *unknown) if home in files), None)
    # What is in it reads the whole source, so it is worked out only while it is open.
    is_open = is_needed and first is not None
    title = "Change how a file is read"
    box = st.expander(title, is_open, key=f"reading {is_open}", on_change="rerun")
    if box.open:
        with box:
            titles = file_titles(list(files.values()), listed)
            key = f"file to read {homes[:1]}"
            if home := st.selectbox("File", listed, first, titles.__getitem__, key):
                preview = ask(PreviewFile(files[home].path))
                table(preview.to_frame())
                reading_form(files[home], preview, kind)


def open_corrected(key: str, homes: dict[str, str]) -> None:
    """Select the source that was just corrected. Call it before the widgets are drawn."""
    corrected = st.session_state.pop("corrected", None)
    for name, home in homes.items():
        if home == corrected:
            choose(key, name)


def reading_form(file: FileInfo, preview: Preview, usual_kind: str | None = None) -> None:
    """It opens on the reading in force, and shows what each change would give."""
    now = ask(TryReading(file.path))
    # With the corrections in its keys, the form starts afresh when others are stored.
    form = _Form(f"{file.path} {now.corrections}", now.corrections)
    is_in_force = file.format is not None and not (now.error and usual_kind)
    own = now.kind if is_in_force and now.kind in _HOLDS else usual_kind
    kind = form.kind(own, is_fixed=file.home != file.path)
    if kind is None:
        caption("Say what it holds, and rlboard will look for the columns.")
        return
    try:
        said = form.said(kind).checked()
    except InputError as error:
        said, trial = NO_CORRECTIONS, replace(now, reading=None, error=str(error))
    else:
        trial = ask(TryReading(file.path, said))
    form.draw(kind, trial)
    _show(trial)
    alike = ask(FilesAlike(file.path))
    label = f"Also read the {counted(len(alike), 'other file')} like it this way"
    others = alike if alike and st.checkbox(label, True, key=f"alike {form.key}") else ()
    with st.container(horizontal=True):
        if st.button("Read it this way", type="primary", disabled=trial.error is not None):
            st.session_state["corrected"] = file.home
            edit(correct, [file.home, *others], said)
        if preview.mapped and st.button("Forget my corrections"):
            edit(correct, [file.home, *others], NO_CORRECTIONS)
    if trial.error is None:
        _offer_file(file, said, others)


class _Form:
    """What the fields hold is known before they are drawn, so each can show what was found."""

    def __init__(self, key: str, held: Corrections) -> None:
        self.key, self._held = key, held

    def _value(self, field: str, kind: str, held: Any) -> Any:
        usual = held if kind in self._held.kinds else None
        return st.session_state.get(f"{field} of {kind} {self.key}", usual)

    def kind(self, own: str | None, is_fixed: bool) -> str | None:
        kinds = list(_HOLDS)
        index = kinds.index(own) if own else None
        key = f"kind of {self.key}"
        return st.selectbox(
            "It holds", kinds, index, _HOLDS.__getitem__, key, disabled=is_fixed, width=_WIDTH
        )

    def said(self, kind: str) -> Corrections:
        columns: list[tuple[str, str]] = []
        for role in ROLES[kind]:
            held = self._held.all_for(role)
            picked = self._value(role, kind, " + ".join(held))
            names = held if picked == " + ".join(held) else [picked]
            columns += ((role, name) for name in names if name)
        means = [
            (value, meaning)
            for meaning in MEANINGS.get(kind, ())
            for value in self._value(f"means {meaning}", kind, _meant(self._held.means, meaning))
            or ()
        ]
        records = self._value("records", kind, self._held.records)
        better = self._value("better", kind, self._held.better)
        return Corrections(kind, records, better, tuple(columns), tuple(means))

    def draw(self, kind: str, trial: Trial) -> None:
        reading, said = trial.reading, self.said(kind)
        found = reading.columns if reading else {}
        in_use = {*found, *dict(self._held.columns), *list(ROLES[kind])[:_MAIN_ROLES]}
        with st.container(horizontal=True):
            if trial.places:
                place = reading and reading.records
                self._pick("records", kind, "Records", trial.places, said.records, place)
            for role in (role for role in ROLES[kind] if role in in_use):
                self._role(role, kind, trial, said)
            if kind in ("runs", "evals"):
                ways, usual = ("higher", "lower"), reading and reading.better
                self._pick("better", kind, "Better is", ways, said.better, usual)
        with st.container(horizontal=True):
            for meaning in MEANINGS.get(kind, ()) if trial.values or said.means else ():
                self._meaning(meaning, kind, trial, said)
        rest = [role for role in ROLES[kind] if role not in in_use]
        if rest and st.toggle("More columns", key=f"more of {self.key}"):
            with st.container(horizontal=True):
                for role in rest:
                    self._role(role, kind, trial, said)

    def _role(self, role: str, kind: str, trial: Trial, said: Corrections) -> None:
        found = trial.reading and trial.reading.columns.get(role)
        held = " + ".join(said.all_for(role))
        self._pick(role, kind, ROLES[kind][role], (*trial.columns, NONE), held, found)

    def _pick(
        self, field: str, kind: str, label: str, options: Sequence[str], held: Any, found: Any
    ) -> None:
        key = f"{field} of {kind} {self.key}"
        st.session_state.setdefault(key, held or None)
        st.selectbox(
            label,
            list(dict.fromkeys([*options, *filter(None, [held])])),
            None,
            key=key,
            placeholder=f"Found: {found}" if found else "Not found",
            width=_WIDTH,
        )

    def _meaning(self, meaning: str, kind: str, trial: Trial, said: Corrections) -> None:
        """Any value can be typed, too, since a column of names may have more than are listed."""
        key = f"means {meaning} of {kind} {self.key}"
        held = _meant(said.means, meaning)
        known = trial.reading.means if trial.reading else {}
        found = ", ".join(_meant(known.items(), meaning))
        st.session_state.setdefault(key, held)
        st.multiselect(
            _MEANS[meaning],
            list(dict.fromkeys([*trial.values, *held])),
            format_func=lambda value: value or "(empty)",
            key=key,
            placeholder=f"Found: {found}" if found else "No value",
            accept_new_options=True,
            width=_WIDTH,
        )


def _meant(means: Iterable[tuple[str, str]], meaning: str) -> list[str]:
    return [value for value, own in means if own == meaning]


def _show(trial: Trial) -> None:
    if trial.error or trial.reading is None:
        st.error(plain(trial.error))
        return
    st.info(f"{plain(trial.preview)}  \n{plain(read_as([trial.reading]))}")
    notes("What would be assumed or skipped", trial.notes, expanded=len(trial.notes) < 4)


def _offer_file(file: FileInfo, said: Corrections, others: tuple[str, ...]) -> None:
    offered = ask(CorrectionsFile(file.path, said, others))
    where = f"as {offered.place}" if offered.place else f"beside the file, as {NAME}"
    caption(f"For commands, gates and other machines to read it this way too, save this {where}.")
    st.code(offered.text, "toml")
    offer(f"Download {NAME}", lambda: offered.text, NAME, "application/toml")
