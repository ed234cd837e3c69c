"""The answers that people can vote on: in tables of their own, in transcripts or in battles."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from arena.battles.log import Battles
from arena.people.ballots import Pool, Prompt
from arena.views.browser import read_rows
from db.errors import InputError
from db.readers.answers import AnswerLog, prompt_id
from rl_core.spelling import tidied
from rl_core.transcripts.transcript import Turn
from rl_core.typing import IntArray
from rlboard.engine.project import Entry, Project

#: Of a larger arena or benchmark, a random sample is offered.
MOST_BATTLES, MOST_ITEMS = 20_000, 2_000


def answer_log(data: Project, entry: Entry) -> AnswerLog:
    log: AnswerLog = data.remember("answers", [entry], lambda: data.dataset(entry).read())
    return log


def answer_sets(data: Project) -> list[list[Entry]]:
    """The tables of answers, in sets.

    Tables belong together if they have other models' answers to mostly the same prompts.
    """
    entries = sorted(data.entries("answers"), key=lambda entry: (entry.arrival, entry.name))
    return data.remember("answer sets", entries, lambda: _sets(data, entries)) if entries else []


def _sets(data: Project, entries: Sequence[Entry]) -> list[list[Entry]]:
    sets: list[tuple[list[Entry], set[str], set[str]]] = []
    for entry in entries:
        with suppress(InputError):  # The Data page says why.
            log = answer_log(data, entry)
            own_models, asked = log.models, {prompt.id for prompt in log.prompts}
            for members, models, prompts in sets:
                is_alike = 2 * len(asked & prompts) >= min(len(asked), len(prompts))
                if is_alike and models.isdisjoint(own_models):
                    members.append(entry)
                    models |= own_models
                    prompts |= asked
                    break
            else:
                sets.append(([entry], own_models, asked))
    return [members for members, _, _ in sets]


def pool_of_tables(data: Project, entries: Sequence[Entry]) -> Pool:
    return _joined(prompt for entry in entries for prompt in answer_log(data, entry).prompts)


def _joined(prompts: Iterable[Prompt]) -> Pool:
    joined: dict[str, Prompt] = {}
    for prompt in prompts:
        known = joined.get(prompt.id, prompt)
        joined[prompt.id] = replace(known, answers={**prompt.answers, **known.answers})
    return Pool(joined.values())


def pool_of_battles(battles: Battles) -> Pool:
    """The answers in a log of battles.

    Only pairs of answers that met, so that each vote can be held against the judge's.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(battles))[:MOST_BATTLES])
    return Pool(prompt for prompt in prompts_of(battles, rows) if all(prompt.answers.values()))


def prompts_of(battles: Battles, rows: IntArray) -> Iterator[Prompt]:
    """Each row's prompt and its two answers, which are empty if the log lacks them."""
    turn = next((str(name) for name in battles.columns if str(name).casefold() == "turn"), None)
    columns = (battles.roles.get("prompt"), turn, battles.roles.get("category"))
    known = [
        battles.column(name).fillna("").to_numpy()[rows] if name else [""] * len(rows)
        for name in columns
    ]
    for battle, key, own_turn, category in zip(read_rows(battles, rows), *known, strict=True):
        answers = {battle.a: battle.answer_a, battle.b: battle.answer_b}
        key = key or prompt_id(battle.prompt or "".join(sorted(answers.values())))
        yield Prompt(key, battle.prompt, answers, own_turn, category)


def benchmarks_with_answers(data: Project) -> dict[str, list[Entry]]:
    """Those in which two models or more have transcripts, with their sources."""
    from rlboard.kinds.evals.questions import held

    found = held(data)
    return {
        name: found.sources(name)
        for name, gathered in found.benchmarks.items()
        if sum(any("output" in p.texts for p in own) for own in gathered.models.values()) > 1
    }


def pool_of_benchmark(data: Project, benchmark: str) -> Pool:
    """Each model's first try at an item that did not end in an error."""
    from rlboard.kinds.evals.questions import held
    from rlboard.kinds.evals.transcripts import transcripts_of

    found = held(data)
    gathered = found.named(benchmark)
    every = {str(item) for part in gathered.parts for item in part.ids.to_pylist()}
    offered = set(sorted(every, key=prompt_id)[:MOST_ITEMS])

    def prompts() -> Iterator[Prompt]:
        for model, parts in gathered.models.items():
            for part in parts:
                sound = part.rows[~part.errored[part.rows]]
                first = np.sort(sound[np.unique(part.item[sound], return_index=True)[1]])
                items = map(str, part.ids.take(part.item[first]).to_pylist())
                rows = {row: i for row, i in zip(first, items, strict=True) if i in offered}
                said = transcripts_of(data, found.entries[part], part, np.array([*rows], int), "")
                for item, transcript in zip(rows.values(), said, strict=True):
                    asked, answer = _split(transcript.turns)
                    if answer:
                        yield Prompt(tidied(item).strip(), asked, {tidied(model).strip(): answer})

    return _joined(prompts())


def _split(turns: Sequence[Turn]) -> tuple[str, str]:
    """The prompt and the answer. A system prompt may name the model, and a grade would sway."""
    said = [turn for turn in turns if turn.role in ("user", "assistant", "tool")]
    start = next((at for at, turn in enumerate(said) if turn.role == "assistant"), len(said))
    lines = []
    for turn in said[start:]:
        if turn.text:
            lines.append(turn.text if turn.role == "assistant" else f"{turn.role}: {turn.text}")
        lines += (f"call: {call.name}({call.arguments})" for call in turn.calls)
    return "\n\n".join(turn.text for turn in said[:start]), "\n\n".join(lines)
