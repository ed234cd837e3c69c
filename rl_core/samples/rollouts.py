"""A run's rollouts as numbers, with the text of a bounded sample, and the groups that they form."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_core.curves.names import better_way
from rl_core.curves.run import Run, Series
from rl_core.reading import Doubt
from rl_core.samples.within_groups import centred
from rl_core.transcripts.actions import Action, actions_in
from rl_core.transcripts.messages import prose_of, turns, written_by_model
from rl_core.transcripts.transcript import calls_in
from rl_core.typing import BoolArray, FloatArray, IntArray

Hashes = NDArray[np.uint64]

#: Text is analysed in at most so many completions, and in so many characters of each.
MOST_TEXTS, LONGEST_TEXT = 6_000, 3_000
_FITTED_GROUPS = 5_000


@dataclass(frozen=True, eq=False)
class RolloutRecords:
    """What a reader makes of some records. A number that was not logged is NaN."""

    #: Each one's place among the records.
    row: IntArray
    step: FloatArray
    prompt: Hashes
    #: What its group is known by within a step: its id, or else its prompt.
    group: Hashes
    reward: FloatArray
    advantage: FloatArray
    #: In characters, or NaN for one whose text was not kept.
    length: FloatArray
    #: 1 for a completion that was cut off.
    truncated: FloatArray
    is_evaluation: BoolArray
    parts: Mapping[str, FloatArray] = field(default_factory=dict)
    #: As TRL writes them: a group's rows are neighbours, and an evaluation passes for training.
    is_adjacent: bool = False
    #: Of each one's text, where a trainer may log one batch at several steps.
    completion: Hashes | None = None
    #: Without them, every step is 0.
    has_steps: bool = True


class Written(NamedTuple):
    """What is kept of a completion: the model's own text, and its actions."""

    text: str
    actions: frozenset[Action]
    #: If it has calls, its text without them. Calls repeat their own form, which is no fault.
    prose: str | None = None


@dataclass(frozen=True, eq=False)
class RolloutBuffer:
    """Batches, with the texts of the groups whose lot is lowest, whatever order they came in."""

    batches: tuple[RolloutRecords, ...] = ()
    #: The lot, the place among all samples, and the text.
    texts: tuple[tuple[int, int, Written], ...] = ()
    #: Lots from here on have been turned away.
    limit: int = 2**64 - 1
    size: int = 0

    def adding(
        self, batch: RolloutRecords, texts_of: Callable[[IntArray], Sequence[str]]
    ) -> "RolloutBuffer":
        """With one more batch. Those with no text go last, and take no place in the sample."""
        has_text = np.isfinite(batch.length)
        order = np.argsort(~has_text, kind="stable")
        batch = replace(batch, **_columns_at(batch, order))
        lots, limit = _mixed(batch.prompt, batch.step)[: has_text.sum()], self.limit
        entered = np.sort(
            np.r_[np.array([t[0] for t in self.texts], np.uint64), lots[lots < limit]]
        )
        if len(entered) > MOST_TEXTS:
            limit = int(entered[MOST_TEXTS])
        rows = np.flatnonzero(lots < limit)
        clipped = map(_clipped, texts_of(batch.row[rows]))
        new = zip(lots[rows].tolist(), (rows + self.size).tolist(), clipped, strict=True)
        texts = (*(text for text in self.texts if text[0] < limit), *new)
        return RolloutBuffer((*self.batches, batch), texts, limit, self.size + len(order))


def _columns_at(samples: "RolloutRecords | Rollouts", rows: IntArray) -> dict[str, Any]:
    """The fields that have a value for each sample, cut to these rows."""
    columns = {n: v[rows] for n, v in vars(samples).items() if isinstance(v, np.ndarray)}
    return columns | {"parts": {name: values[rows] for name, values in samples.parts.items()}}


def _clipped(cell: str) -> Written:
    said = turns(cell, "assistant")
    calls = [(call.name, call.arguments) for call in calls_in(said)]
    prose = _ends(prose_of(said)) if calls else None
    return Written(_ends(written_by_model(said)), actions_in(calls), prose)


def _ends(text: str) -> str:
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n{text[-half:]}"


def _mixed(hashes: Hashes, step: FloatArray) -> Hashes:
    """The finaliser of SplitMix64, which spreads neighbouring keys over all numbers."""
    key: Hashes = hashes ^ (step + 0.0).view(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        key = (key ^ (key >> np.uint64(shift))) * np.uint64(factor)
    return key ^ (key >> np.uint64(31))


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Samples in order of step, and then of group."""

    #: The batch that each is from, and its row there.
    batch: IntArray
    row: IntArray
    step: FloatArray
    prompt: Hashes
    #: Numbered from 0, in order.
    group: IntArray
    reward: FloatArray
    advantage: FloatArray
    length: FloatArray
    truncated: FloatArray
    parts: Mapping[str, FloatArray]
    #: By position, for those in the sample.
    texts: Mapping[int, Written]
    has_steps: bool = True

    def __len__(self) -> int:
        return len(self.step)

    @cached_property
    def starts(self) -> IntArray:
        """Where each group begins."""
        return np.flatnonzero(np.diff(self.group, prepend=-1))

    @cached_property
    def sizes(self) -> IntArray:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def is_tied(self) -> BoolArray:
        """Of each group. A lone sample ties with nothing."""
        high, low = (f.reduceat(self.reward, self.starts) for f in (np.maximum, np.minimum))
        return (high - low <= 1e-7 * np.abs(high)) & (self.sizes > 1)

    @cached_property
    def steps(self) -> FloatArray:
        return self.step[np.flatnonzero(np.diff(self.step, prepend=-np.inf))]

    def between(self, first: float, last: float) -> slice:
        return slice(int(self.step.searchsorted(first)), int(self.step.searchsorted(last, "right")))

    def by_step(self, values: NDArray[np.generic], rows: IntArray | slice = slice(None)) -> Series:
        """The mean at each step of the finite `values`, which belong to `rows`."""
        y = values.astype(float)
        known = np.isfinite(y)
        x = self.step[rows][known]
        firsts = np.flatnonzero(np.diff(x, prepend=-np.inf))
        sums = np.add.reduceat(y[known], firsts) if len(x) else x
        return Series(x[firsts], sums / np.diff(firsts, append=len(x)))


@dataclass(frozen=True, eq=False)
class RunRollouts:
    training: Rollouts
    evaluation: Rollouts
    notes: tuple[str, ...]

    def as_run(self, name: str) -> Run:
        """The rollouts' means by step, as a run.

        Under the names that trainers log, so that the checks of any run apply.
        """
        own = self.training if len(self.training) else self.evaluation
        prefix = "" if own is self.training else "eval_"
        several = own.sizes > 1
        # One of TRL's reward functions may itself be called `reward`.
        names = {part: f"rewards/{part}" if part == "reward" else part for part in own.parts}
        metrics = {
            f"{prefix}reward": own.by_step(own.reward),
            "eval_reward": self.evaluation.by_step(self.evaluation.reward),
            **{names[part]: own.by_step(y) for part, y in own.parts.items()},
            "frac_reward_zero_std": own.by_step(own.is_tied[several], own.starts[several]),
            "completions/mean_length": own.by_step(own.length),
            "completions/clipped_ratio": own.by_step(own.truncated),
        }
        metrics = {key: series for key, series in metrics.items() if len(series)}
        parts = {part: name for part, name in names.items() if name in metrics}
        evaluation = "eval_reward" if "eval_reward" in metrics else None
        run = Run(name, "step", metrics, f"{prefix}reward", evaluation, parts, notes=self.notes)
        if own.has_steps:
            return run
        return replace(run, doubt=Doubt("These rollouts have no step, so they show no course."))


def assemble(gathered: RolloutBuffer, evaluated_at: Collection[float] | None = None) -> RunRollouts:
    """Join the batches into a run's training and evaluation rollouts.

    `evaluated_at` are the steps at which the run's own log, if it has one, evaluated.
    """
    batches, notes = gathered.batches, []

    def joined(name: str) -> NDArray[np.generic]:
        return np.concatenate([getattr(batch, name) for batch in batches])

    def part(name: str) -> FloatArray:
        return np.concatenate([b.parts.get(name, np.full(len(b.row), np.nan)) for b in batches])

    plain = ("row", "step", "prompt", "group", "reward", "advantage", "length", "truncated")
    every = Rollouts(
        batch=np.repeat(np.arange(len(batches)), [len(batch.row) for batch in batches]),
        parts={name: part(name) for name in dict.fromkeys(n for b in batches for n in b.parts)},
        texts={place: text for _, place, text in gathered.texts},
        has_steps=all(batch.has_steps for batch in batches),
        **{name: joined(name) for name in plain},  # type: ignore[arg-type]
    )
    held_out = joined("is_evaluation").astype(bool)
    keys = _mixed(every.group.astype(np.uint64), every.step) + held_out
    is_new = np.ones(len(every), bool)
    if all(batch.completion is not None for batch in batches):
        reused = _reused_steps(every, joined("completion").astype(np.uint64))
        is_new = ~np.isin(every.step, reused)
        if len(reused):
            notes.append(f"Steps left out because they repeat the batch before: {len(reused):,}.")
    if all(batch.is_adjacent for batch in batches):
        group = _adjacent_groups(keys)
        steps = _repeated_steps(every, is_new) if evaluated_at is None else list(evaluated_at)
        hidden = np.isin(every.step, steps) & is_new
        if hidden.any():
            held_out |= hidden
            why = "they repeat the same prompts" if evaluated_at is None else "the run evaluated"
            count = len(np.unique(every.step[hidden]))
            notes.append(
                f"The samples of {count:,} steps are taken for evaluations, as {why} there."
            )
    else:
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        group = first[which]
    missing = np.isnan(every.reward)
    if missing.any() and every.parts:
        weights = _weights(every, group)
        every = replace(every, parts={name: every.parts[name] for name in weights})
        total = sum(weight * np.nan_to_num(every.parts[name]) for name, weight in weights.items())
        # As in TRL, a completion that no part scored has no reward.
        is_scored = np.isfinite(list(every.parts.values())).any(axis=0)
        every = replace(every, reward=np.where(missing & is_scored, total, every.reward))
        terms = " + ".join(n if w == 1 else f"{w:g} × {n}" for n, w in weights.items())
        if (missing & is_scored).any():
            notes.append(f"No total reward was logged, so it is taken to be {terms}.")
    if unscored := int((~np.isfinite(every.reward) & is_new).sum()):
        notes.append(f"Samples left out because they have no finite reward: {unscored:,}.")
    if blank := int((every.length == 0).sum()):
        notes.append(f"Completions that are empty: {blank:,} of {len(every.length):,}.")
    if np.isnan(every.length).any():
        notes.append(
            f"The trainer kept the text of {np.isfinite(every.length).sum():,} of "
            f"{len(every):,} rollouts. Phrases and lengths come from those, and each group whose "
            "prompt was not kept counts as a prompt of its own."
        )
    order = np.lexsort((group, every.step))
    order = order[np.isfinite(every.reward[order]) & is_new[order]]
    training, evaluation = (_taken(every, group, order[held_out[order] == k]) for k in (0, 1))
    return RunRollouts(training, evaluation, tuple(notes))


def _adjacent_groups(keys: Hashes) -> IntArray:
    """The first row of each row's group.

    Neighbouring groups can share a prompt, but all groups have one size.
    """
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    lengths = np.diff(starts, append=len(keys))
    size = int(np.bincount(lengths).argmax())
    first = np.repeat(starts, lengths)
    return first if size == 1 else first + (np.arange(len(keys)) - first) // size * size


def _fingerprints(step: FloatArray, hashes: Hashes) -> tuple[FloatArray, Hashes]:
    """The steps in order, and for each a number that is equal for equal hashes in equal order."""
    order = np.argsort(step, kind="stable")
    steps, firsts, sizes = np.unique(step[order], return_index=True, return_counts=True)
    place = np.arange(len(step)) - np.repeat(firsts, sizes)
    return steps, np.add.reduceat(_mixed(hashes[order], place.astype(float)), firsts)


def _reused_steps(every: Rollouts, completion: Hashes) -> FloatArray:
    """The steps that repeat the batch before.

    TRL logs a batch at every step that trains on it, and each copy would pass for evidence. A
    policy that always gives a prompt the same answer can write the same batch afresh.
    """
    steps, prints = _fingerprints(every.step, every.prompt + completion)
    is_same_prompt = (every.prompt[1:] == every.prompt[:-1]) & (np.diff(every.step) == 0)
    varied = every.step[1:][is_same_prompt & (completion[1:] != completion[:-1])]
    return np.intersect1d(steps[1:][prints[1:] == prints[:-1]], varied)


def _repeated_steps(every: Rollouts, rows: BoolArray) -> list[float]:
    """Evenly spaced steps with the same prompts in the same order, where other steps differ."""
    all_steps, prints = _fingerprints(every.step[rows], every.prompt[rows])
    values, counts = np.unique(prints, return_counts=True)
    steps = all_steps[prints == values[counts.argmax()]]
    is_alone = (counts > 1).sum() == 1 and 2 < len(steps) <= len(all_steps) / 2
    return steps.tolist() if is_alone and len(set(np.diff(steps[:-1]))) == 1 else []


def _weights(every: Rollouts, group: IntArray) -> dict[str, float]:
    """Those under which the reward points the same way as the advantages, in every group.

    A column that only describes the prompt, such as its answer or difficulty, gets none.
    """
    group = np.unique(group, return_inverse=True)[1]
    is_scored = np.isfinite(list(every.parts.values())).any(axis=0)
    rows = np.flatnonzero(is_scored & (group % (int(group.max()) // _FITTED_GROUPS + 1) == 0))
    group, names = group[rows], list(every.parts)
    if not len(rows):
        return dict.fromkeys(names, 1.0)
    advantage = centred(every.advantage[rows], group)
    paid = np.nan_to_num([every.parts[name][rows] for name in names], posinf=0, neginf=0)
    values = np.column_stack([centred(column, group) for column in paid])
    varies = np.abs(values).max(axis=0) > 1e-9 * np.abs(paid).max(axis=1)
    if not advantage.any() or not varies.any():
        return dict.fromkeys(names, 1.0)
    # Reward functions are logged first.
    last = int(np.flatnonzero(varies)[-1])
    equal = {
        name: 1.0
        for at, name in enumerate(names)
        if at <= last or better_way(name) or not np.ptp(paid[at])
    }
    values = values[:, varies]
    spreads = np.column_stack([np.sqrt(np.bincount(group, column**2)) for column in values.T])
    # TRL can also scale each part within its group before it adds them up.
    fits = [_best_fit(v, advantage, group) for v in (values, values / (spreads[group] + 1e-4))]
    misfit, best = min(fits, key=lambda fit: round(fit[0], 4))
    fitted = zip(np.array(names)[varies].tolist(), best.tolist(), strict=True)
    return equal | dict(fitted) if misfit < 0.01 else equal


def _best_fit(
    values: FloatArray, advantage: FloatArray, group: IntArray
) -> tuple[float, FloatArray]:
    """The share of variance that is left over, and the weights, of which the largest is 1."""
    size = np.bincount(group, advantage**2).clip(1e-12)
    along = np.column_stack([np.bincount(group, column * advantage) / size for column in values.T])
    off = values - along[group] * advantage[:, None]

    def misfit(weights: FloatArray) -> float:
        return float(np.square(off @ weights).sum() / max(np.square(values @ weights).sum(), 1e-12))

    if misfit(np.ones(values.shape[1])) < 1e-4:
        return 0.0, np.ones(values.shape[1])
    scales, axes = np.linalg.eigh(values.T @ values)
    basis = axes[:, scales > 1e-9 * scales[-1]] / np.sqrt(scales[scales > 1e-9 * scales[-1]])
    best = basis @ np.linalg.eigh((off @ basis).T @ (off @ basis))[1][:, 0]
    best *= np.sign(values @ best @ advantage) / np.abs(best).max()
    return misfit(best), best.round(3) + 0.0


def _taken(every: Rollouts, group: IntArray, rows: IntArray) -> Rollouts:
    place = np.full(len(every), -1)
    place[rows] = np.arange(len(rows))
    columns = _columns_at(every, rows)
    columns["group"] = np.cumsum(np.diff(group[rows], prepend=-1) != 0) - 1
    logged = np.isfinite(columns["advantage"])
    relative = centred(columns["reward"], columns["group"]) if len(rows) else 0.0
    columns["advantage"] = np.where(logged, columns["advantage"], relative)
    texts = sorted((int(place[at]), text) for at, text in every.texts.items() if place[at] >= 0)
    return Rollouts(**columns, texts=dict(texts), has_steps=every.has_steps)
