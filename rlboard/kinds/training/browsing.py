"""Questions about a run's rollouts: what they teach, their groups, a search, and two stretches."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from db.errors import InputError
from rl_core.confidence import ALPHA
from rl_core.curves.lens import Lens, Line
from rl_core.curves.trend import Span
from rl_core.curves.wording import number, position
from rl_core.samples.explain import Explanation
from rl_core.samples.paired import Difference, paired
from rl_core.samples.rollouts import Rollouts
from rl_core.samples.within_groups import centred
from rl_core.transcripts.messages import turns
from rl_core.transcripts.transcript import Turn
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted, listed
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.training.logs import find_run, is_about, rows_of
from rlboard.kinds.training.rollouts import OfRun, of_run

R = TypeVar("R")
Show = Literal["any", "tied", "not tied", "cut off", "longest"]

GROUPS_ON_A_PAGE, MOST_IN_A_GROUP, MOST_PROMPTS = 4, 32, 20


@dataclass(frozen=True)
class _AboutRollouts(Question[R]):
    kind = "runs"

    run: str

    def reads(self, entry: Entry) -> bool:
        return is_about(self.run, entry)

    def find(self, data: Project) -> OfRun:
        return of_run(data, *find_run(data, self.run))


@dataclass(frozen=True)
class ExplainRun(_AboutRollouts[Explanation]):
    """What `rlboard explain` gives for one run."""

    def answer(self, data: Project) -> Explanation:
        row = rows_of(data, find_run(data, self.run)[0])[0]
        return self.find(data).explanation().of_whole_run(row.summary)


@dataclass(frozen=True)
class _AboutSamples(_AboutRollouts[R]):
    #: Of the evaluation samples, and not the training ones.
    evaluation: bool = False

    def samples(self, found: OfRun) -> Rollouts:
        samples = found.all.evaluation if self.evaluation else found.all.training
        if not len(samples):
            which = "evaluation" if self.evaluation else "training"
            raise InputError(f"{self.run} has no {which} samples.")
        return samples

    def values(self, samples: Rollouts, part: str) -> FloatArray:
        """One part of each sample's reward, or with no name the whole."""
        if part and part not in samples.parts:
            has = f"It has {listed(list(samples.parts), 12)}." if samples.parts else "It has none."
            raise InputError(f"The reward of {self.run} has no part called {part!r}. {has}")
        return samples.parts[part] if part else samples.reward


@dataclass(frozen=True)
class Steps:
    steps: tuple[float, ...]
    reward: Line


@dataclass(frozen=True)
class RolloutSteps(_AboutSamples[Steps]):
    """The steps that have samples, and their mean reward. With a `prompt`'s id, only its own."""

    prompt: str = ""

    def answer(self, data: Project) -> Steps:
        samples = self.samples(self.find(data))
        rows = _of_prompt(samples, self.prompt) if self.prompt else slice(None)
        means = samples.by_step(samples.reward[rows], rows)
        return Steps(tuple(means.x.tolist()), Lens().line("Mean reward", means))


def _of_prompt(samples: Rollouts, prompt: str) -> IntArray:
    is_id = len(prompt) == 16 and set(prompt) <= set("0123456789abcdef")
    if not is_id or not len(rows := np.flatnonzero(samples.prompt == int(prompt, 16))):
        raise InputError(f"None of these samples is of the prompt {prompt!r}.")
    return rows


@dataclass(frozen=True)
class Completion:
    turns: tuple[Turn, ...]
    reward: float
    advantage: float
    #: In characters.
    length: int
    parts: dict[str, float]
    truncated: bool


@dataclass(frozen=True)
class RolloutGroup:
    step: float
    prompt_id: str
    prompt: tuple[Turn, ...]
    size: int
    tied: bool
    #: Those that match, best first. Of very many, the best and the worst.
    completions: tuple[Completion, ...]
    #: Of the whole group, whether or not they match.
    best: Completion
    worst: Completion


@dataclass(frozen=True)
class GroupPage:
    #: How many groups and completions match.
    total: int
    matching: int
    page: int
    pages: int
    groups: tuple[RolloutGroup, ...]


@dataclass(frozen=True)
class RolloutGroups(_AboutSamples[GroupPage]):
    """A run's groups of completions, where at least one completion passes every filter.

    `within` is the lowest and highest value of the reward, or of its `part`.
    """

    steps: Span | None = None
    show: Show = "any"
    #: A part of the reward, or nothing for the whole.
    part: str = ""
    within: tuple[float | None, float | None] = (None, None)
    text: str = ""
    prompt: str = ""
    page: int = 1

    def answer(self, data: Project) -> GroupPage:
        samples = self.samples(found := self.find(data))
        places = self._matching(samples)
        if self.text:
            key = ("containing", replace(self, page=1))
            places = places[
                data.remember(
                    key, [found.entry], lambda: found.containing(samples, places, self.text)
                )
            ]
        starts = np.flatnonzero(np.diff(samples.group[places], prepend=-1))
        order = np.arange(len(starts))
        if self.show == "longest" and len(starts):
            order = np.argsort(-np.maximum.reduceat(samples.length[places], starts), kind="stable")
        elif self.steps is None and not self.prompt:
            order = order[::-1]  # What the run does now matters most.
        pages = max(1, -(-len(starts) // GROUPS_ON_A_PAGE))
        page, ends = min(max(self.page, 1), pages), np.r_[starts[1:], len(places)]
        chosen = order[(page - 1) * GROUPS_ON_A_PAGE :][:GROUPS_ON_A_PAGE]
        shown = [_best_first(samples, places[starts[i] : ends[i]]) for i in chosen]
        ends_of_groups = [_best_and_worst(samples, own[0]) for own in shown]
        every = np.unique(np.concatenate([places[:0], *shown, *ends_of_groups]))
        texts = dict(zip(every.tolist(), found.texts(samples, every), strict=True))
        groups = tuple(
            _group(samples, *own, texts) for own in zip(shown, ends_of_groups, strict=True)
        )
        return GroupPage(len(starts), len(places), page, pages, groups)

    def _matching(self, samples: Rollouts) -> IntArray:
        span = samples.between(*self.steps) if self.steps else slice(len(samples))
        places = np.arange(*span.indices(len(samples)))
        if self.prompt:
            places = np.intersect1d(places, _of_prompt(samples, self.prompt))
        values = self.values(samples, self.part)[places]
        tied, (low, high) = samples.is_tied[samples.group[places]], self.within
        kinds: dict[Show, BoolArray] = {
            "tied": tied,
            "not tied": ~tied,
            "cut off": samples.truncated[places] > 0,
        }
        has_text = np.isfinite(samples.length[places])
        keep = has_text & kinds.get(self.show, has_text)
        keep &= (low is None or values >= low) & (high is None or values <= high)
        return places[keep]


def _best_first(samples: Rollouts, places: IntArray) -> IntArray:
    places, half = places[np.argsort(-samples.reward[places], kind="stable")], MOST_IN_A_GROUP // 2
    return places if len(places) <= MOST_IN_A_GROUP else np.r_[places[:half], places[-half:]]


def _best_and_worst(samples: Rollouts, member: int) -> IntArray:
    """The places of the ends of the whole group that a sample is in."""
    return _best_first(samples, np.flatnonzero(samples.group == samples.group[member]))[[0, -1]]


def _group(
    samples: Rollouts, places: IntArray, ends: IntArray, texts: dict[int, tuple[str, str]]
) -> RolloutGroup:
    def completion(at: int) -> Completion:
        return Completion(
            turns=turns(texts[at][1], "assistant"),
            reward=float(samples.reward[at]),
            advantage=float(samples.advantage[at]),
            length=int(np.nan_to_num(samples.length[at])),
            parts={name: float(y[at]) for name, y in samples.parts.items() if np.isfinite(y[at])},
            truncated=bool(samples.truncated[at] > 0),
        )

    first = int(places[0])
    group = samples.group[first]
    return RolloutGroup(
        step=float(samples.step[first]),
        prompt_id=f"{samples.prompt[first]:016x}",
        prompt=turns(texts[first][0], "prompt"),
        size=int(samples.sizes[group]),
        tied=bool(samples.is_tied[group]),
        completions=tuple(map(completion, places.tolist())),
        best=completion(int(ends[0])),
        worst=completion(int(ends[1])),
    )


@dataclass(frozen=True)
class TextUse:
    headline: str
    share: Line
    #: The mean reward at each step of the completions that have the text, and of the others.
    rewards: tuple[Line, Line]


@dataclass(frozen=True)
class SearchRollouts(_AboutSamples[TextUse]):
    """How often a run's completions contain `text`, in any letter case, and what it earns."""

    text: str = ""

    def answer(self, data: Project) -> TextUse:
        samples, lens = self.samples(found := self.find(data)), Lens()
        kept = np.flatnonzero(np.isfinite(samples.length))
        has, reward = found.containing(samples, kept, self.text), samples.reward[kept]
        having, lacking = (
            lens.line(label, samples.by_step(samples.reward[rows], rows))
            for label, rows in (("With it", kept[has]), ("Without", kept[~has]))
        )
        said = f"“{self.text}” is in {has.sum():,} of {counted(len(has), 'completion')}."
        if 0 < has.sum() < len(has):
            means = (number(float(reward[rows].mean())) for rows in (has, ~has))
            said += " The mean reward is {} with it and {} without.".format(*means)
        if (off := centred(has.astype(float), samples.group[kept])).any():
            gap = float(off @ reward / (off @ off))
            said += (
                f" Among completions of the same prompt, it earns {number(abs(gap))} "
                f"{'less' if gap < 0 else 'more'}."
            )
        share = lens.line("Share of completions", samples.by_step(has, kept))
        return TextUse(said, share, (having, lacking))


@dataclass(frozen=True)
class PromptChange:
    id: str
    text: str
    before: float
    after: float


@dataclass(frozen=True)
class StepComparison:
    headline: str
    #: The second stretch less the first. None if they share no prompt.
    difference: Difference | None
    #: Those that changed most.
    gained: tuple[PromptChange, ...] = ()
    lost: tuple[PromptChange, ...] = ()


@dataclass(frozen=True)
class CompareSteps(_AboutSamples[StepComparison]):
    """Compare two ranges of steps on the prompts that both have, by reward or by one `part`."""

    first: Span = (0, 0)
    second: Span = (0, 0)
    part: str = ""

    def answer(self, data: Project) -> StepComparison:
        samples = self.samples(found := self.find(data))
        if max(self.first[0], self.second[0]) <= min(self.first[1], self.second[1]):
            raise InputError(
                "The two ranges of steps overlap. Pick steps that are in only one of them."
            )
        values = self.values(samples, self.part)
        spans = samples.between(*self.first), samples.between(*self.second)
        means = [pd.Series(values[span]).groupby(samples.prompt[span]).mean() for span in spans]
        both = pd.concat(means, axis=1, join="inner").dropna()
        if both.empty:
            said = (
                "These ranges of steps share no prompt. Widen them, or use the evaluation samples."
            )
            return StepComparison(said, None)
        before, after = both.to_numpy().T
        gap, order = paired(after, before), np.argsort(after - before, kind="stable")

        def changes(chosen: IntArray) -> tuple[PromptChange, ...]:
            ids = both.index.to_numpy()[chosen]
            places = np.array([np.argmax(samples.prompt == id) for id in ids], np.intp)
            asked = (turns(prompt, "prompt") for prompt, _ in found.texts(samples, places))
            return tuple(
                PromptChange(f"{id:016x}", said[-1].text[:300] if said else "", *figures)
                for id, said, figures in zip(
                    ids, asked, both.to_numpy()[chosen].tolist(), strict=True
                )
            )

        gained, lost = order[::-1][: gap.gained], order[: gap.lost]
        return StepComparison(
            self._headline(gap), gap, *(changes(c[:MOST_PROMPTS]) for c in (gained, lost))
        )

    def _headline(self, gap: Difference) -> str:
        first, second = (
            f"step {position(a)}" if a == b else f"steps {position(a)} to {position(b)}"
            for a, b in (self.first, self.second)
        )
        bounds = (
            ""
            if gap.ci_lower is None or gap.ci_upper is None
            else f" ({number(gap.ci_lower)} to {number(gap.ci_upper)})"
        )
        change = (
            "no clear change" if gap.p > ALPHA else "a gain" if gap.difference > 0 else "a loss"
        )
        why = ""
        if bounds and (gap.p > ALPHA) != ((gap.ci_lower or 0) <= 0 <= (gap.ci_upper or 0)):
            why = " The interval is approximate, so the answer follows an exact test instead."
        subject = f"the “{self.part}” part" if self.part else "the reward"
        return (
            f"Compared with {first}, {subject} at {second} shows {change}: "
            f"{number(gap.difference)}{bounds} on {counted(gap.items, 'shared prompt')}. "
            f"It rose on {gap.gained:,} of them, and fell on {gap.lost:,}.{why}"
        )
