"""Which run, and which step of it, a model's name stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_NUMBER = r"(?P<number>\d{1,15}(?:\.\d{1,6}(?=[km]))?)(?P<scale>[km])?"
_WORD = r"(?P<word>global[-_]?step|steps?|checkpoint|ckpt|iter(?:ation)?|epoch|episode|update)"
_ENDING = r"(?:/actor|/huggingface|[-_/]hf|[-_/]merged|\.(?:pt|pth|zip|ckpt|safetensors))*/?"
_SPELLINGS = tuple(
    re.compile(pattern + _ENDING, re.IGNORECASE)
    for pattern in (
        rf"(?P<run>(?:.*?[-_/:@. ])??){_WORD}[-_=: ]?{_NUMBER}",
        rf"(?P<run>(?:.*[-_/:@ ])?){_NUMBER}[-_ ]?(?P<word>steps)",
        rf"(?P<run>.+@){_NUMBER}(?P<word>)",
    )
)
#: Folders and prefixes that tools give the checkpoints of every run.
_OF_ANY_RUN = re.compile(r"(^|[-/ ])(checkpoints?|ckpts?|(rl-)?models?|policy)$")
_SCALES = {"": 1, "k": 1e3, "m": 1e6}


@dataclass(frozen=True)
class Saved:
    """`run` is as the name spells it, and empty if it names none."""

    run: str
    step: float
    #: `step` counts epochs.
    in_epochs: bool = False


def parse_checkpoint(model: str) -> Saved | None:
    """None for a name such as `llama-3-8b` or `gpt-4-0613`, whose numbers are no steps."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(model.strip().replace("\\", "/")):
            step = float(found["number"]) * _SCALES[(found["scale"] or "").lower()]
            run = found["run"].strip("-_/:@. ")
            return Saved(run, round(step), found["word"].lower() == "epoch")
    return None


def runs_called(spelled: str, folders: Mapping[str, Sequence[str]]) -> list[str]:
    """The runs that fit best. `folders` has, for each run, the folders that its log lies in.

    With no name to go by, as in `checkpoint-400`, that is every run.
    """
    for name in dict.fromkeys([_tidy(spelled), _OF_ANY_RUN.sub("", _tidy(spelled))]):
        if not name:
            return list(folders)
        parts = _parts(name)
        for found in (
            [run for run in folders if run == spelled],
            [run for run in folders if _tidy(run) == name],
            [run for run in folders if _end_alike(_parts(run), parts)],
            [run for run in folders if parts[-1] in (*_parts(run), *map(_tidy, folders[run]))],
        ):
            if found:
                return found
    return []


def _tidy(name: str) -> str:
    return name.casefold().replace("_", "-")


def _parts(name: str) -> list[str]:
    """`sweep/log run=a` gives sweep, log and a."""
    return re.split(r"/| (?:[^ =]+=)?", _tidy(name))


def _end_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    shared = min(len(first), len(second))
    return first[-shared:] == second[-shared:]
