"""Answers that nobody has judged: a row for each model and prompt, or a column or file a model."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from arena.people.ballots import Prompt
from arena.views.browser import readable
from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Format, file_label, is_upload
from db.readers.roles import Profile, Role, Roles
from db.readers.samples.score_columns import is_model_name
from db.readers.unnest import unnested
from rl_core import vocabulary
from rl_core.curves.names import x_candidates
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.spelling import column_key
from rl_core.transcripts.messages import turns
from rl_core.vocabulary import word_set, words
from rl_core.wording import counted


def _is_written(profile: Profile) -> bool:
    """Text or messages. A list of other records may hold scores."""
    if profile.holds == "lists":
        return profile.share(lambda cell: turns(cell, "")[0].text != cell) > 0.5
    return profile.holds in ("labels", "text")


_SAID = "answer|response|output|completion|generation|reply"
_OF_A_MODEL = re.compile(rf"(?:{_SAID})s?[_/. -]+(.+)|(.+?)[_/. -]+(?:{_SAID})", re.IGNORECASE)
_PROMPT = Role("prompt", vocabulary.PROMPTS, _is_written)
_MODEL = Role("model", (*vocabulary.MODELS, "generator"), lambda p: p.holds == "labels")
#: Under these headers, a cell that looks like a number or a blank is a name too: 1.10, or None.
_PLAIN_MODEL = Role(
    "model", ("model", "model_name"), lambda p: p.holds in ("numbers", "nothing") and any(p.values)
)
_OUTPUT = Role("output", (*vocabulary.COMPLETIONS, "answer", "answer_text"), _is_written)
_CATEGORY = Role("category", ("category", "topic", "subject"), lambda p: p.holds == "labels")
#: Words in a path that say that it holds answers, and not whose.
_OF_ANSWERS = word_set(f"{_SAID.replace('|', ' ')} prediction")
#: Words for text beside a prompt that is no model's answer.
_NO_MODEL = word_set(
    "chosen rejected expected reference gold correct wrong incorrect true ground ideal target "
    "context input system note comment explanation rationale reason type format id raw final "
    "short long best choice option hint title source category topic subject"
)


@dataclass(frozen=True, eq=False)
class AnswerLog:
    """A prompt's id is made from its text, so that it is the same in every model's file."""

    prompts: tuple[Prompt, ...]
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]
    reading: Reading

    @property
    def models(self) -> set[str]:
        return {model for prompt in self.prompts for model in prompt.answers}


@dataclass(frozen=True)
class _Layout:
    roles: Roles
    prompt: str
    #: By each column of answers, the column that names its model, if there is one.
    answers: dict[str, str | None]


def prompt_id(text: str) -> str:
    return "p" + hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]


def _layout(table: Table) -> _Layout | None:
    roles = Roles(table)
    prompt = roles.find(_PROMPT)
    if prompt is None:
        return None
    answers: dict[str, str | None] = {}
    for profile in roles.free(_is_written):
        name = _model_of(profile.name)
        if name != profile.name and _NO_MODEL.isdisjoint(words(name)):
            answers[profile.name] = table.find(f"model_{name}", f"{name}_model")
    if len(answers) < 2:
        model = roles.find(_MODEL) or roles.find(_PLAIN_MODEL)
        output = roles.find(_OUTPUT)
        if output:
            return _Layout(roles, prompt, {output: model})
        prose = roles.free(lambda p: p.holds == "text" and _NO_MODEL.isdisjoint(p.words))
        answers = {} if model else dict.fromkeys(profile.name for profile in prose)
    roles.take("output", list(answers), "values")
    return _Layout(roles, prompt, answers) if len(answers) > 1 else None


def _model_of(column: str) -> str:
    found = _OF_A_MODEL.fullmatch(column)
    return found[1] or found[2] if found else column


def _model_of_file(path: Path) -> str:
    """`kestrel_answers.csv` and `kestrel/answers.csv` are both kestrel's."""
    label = file_label(path)
    if set(words(label)) <= _OF_ANSWERS | {"model"} and not is_upload(path):
        return path.parent.name or label
    return _model_of(label.removesuffix("s")) if _OF_A_MODEL.fullmatch(label[:-1]) else label


def _is_judgement(profile: Profile) -> bool:
    """Whether a column may hold scores, of an evaluation or a training run."""
    if column_key(profile.name) in vocabulary.TARGETS:
        return False
    is_score = vocabulary.direction(profile.name) == "higher" or "score" in profile.words
    is_records = profile.holds == "lists" and profile.share(lambda cell: "{" in cell[:9]) > 0.5
    is_step = "step" in profile.words and bool(x_candidates([profile.name]))
    return is_records or (profile.holds != "nothing" and (is_score or is_step))


def matches(table: Table) -> bool:
    layout = _layout(table)
    return layout is not None and not layout.roles.free(_is_judgement)


def is_evident(table: Table) -> bool:
    """A data set to train on has prompts and answers too, so something must speak of models."""
    layout = _layout(table)
    if layout is None:
        return False
    names = [column_key(name) for name in layout.answers]
    if len(names) == 1:
        names = [column_key(_model_of_file(table.path))]
    elif all(map(_OF_A_MODEL.fullmatch, layout.answers)):
        return True
    place = words(f"{table.path.parent.name} {file_label(table.path)}")
    is_named = any(layout.answers.values()) or any(map(is_model_name, names))
    return is_named or not _OF_ANSWERS.isdisjoint(place)


def read(dataset: Dataset) -> AnswerLog:
    table = unnested(dataset.tables[0], matches)
    layout = _layout(table)
    if layout is None:
        raise InputError(f"{table.path}: answers need columns such as prompt, model and answer.")
    roles, skipped, again = layout.roles, list(table.skipped), 0
    asked = [readable([cell]) for cell in table.text(layout.prompt).to_pylist()]
    category = roles.find(_CATEGORY)
    categories = table.text(category).to_pylist() if category else [""] * len(table)
    prompts: dict[str, Prompt] = {}
    answers: dict[str, dict[str, str]] = {}
    for column, named_by in layout.answers.items():
        own = _model_of(column) if len(layout.answers) > 1 else _model_of_file(table.path)
        models = table.text(named_by).to_pylist() if named_by else [own] * len(table)
        for row, cell in enumerate(table.text(column).to_pylist()):
            cells = {layout.prompt: asked[row], named_by: models[row], column: cell}
            if empty := [name for name, text in cells.items() if not text]:
                skipped.append(table.problem(row, f"{empty[0]} is empty"))
                continue
            key = prompt_id(asked[row])
            prompts.setdefault(key, Prompt(key, asked[row], {}, category=categories[row]))
            again += models[row] in answers.setdefault(key, {})
            answers[key].setdefault(models[row], readable([cell]))
    if not prompts:
        raise InputError(f"{table.path}: no row has a prompt, a model and an answer.")
    if again:
        roles.notes.append(f"only a model's first answer to a prompt is used. Others: {again:,}.")
    count = len({model for own in answers.values() for model in own})
    summary = f"the answers of {counted(count, 'model')} to {counted(len(prompts), 'prompt')}"
    return AnswerLog(
        prompts=tuple(replace(prompt, answers=answers[key]) for key, prompt in prompts.items()),
        skipped=tuple(sorted(skipped, key=lambda problem: problem.line)),
        notes=(*dataset.notes, *(f"{table.path}: {note}" for note in roles.remarks)),
        reading=roles.reading(len(table) + len(table.skipped), len(skipped), summary),
    )


ANSWERS = Format("answers", "answers", matches, read, is_evident=is_evident, is_general=True)
