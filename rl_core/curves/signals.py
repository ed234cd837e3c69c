"""The columns that the checks read, found by the words in their names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from rl_core.curves.names import EVALUATION, counts_episodes, is_reward
from rl_core.curves.run import Run, Series
from rl_core.vocabulary import word_set, words

Words = frozenset[str]

MOST_NETWORKS = 2


_SETTING = word_set(
    "coef coeff coefficient weight beta alpha target threshold limit budget schedule config "
    "scale time timing"
)
_SPREAD = word_set("std stdev stddev sd var variance")
_EXTREME = word_set("min max")
_TEXT = word_set("completion response resp output generation generated gen answer")
_LENGTH = word_set("len length token")
_NOT_A_LENGTH = word_set(
    "clip clipped ratio frac penalty reward total sum per sec second prompt num"
)
_CUT = word_set("truncated truncation trunc overlong")
_SHARE = word_set("ratio frac fraction rate share pct percent")
_NOT_THE_POLICYS = word_set(
    "vf value critic grad gradient reward prompt episode importance lower dual"
)
_REWARD = word_set("reward rew score")
_ADVANTAGE = word_set("adv advantage")
_GROUP_FILLER = word_set("train training mean avg average group within in intra critic batch")
_TASK = word_set("correct correctness accuracy acc exact em solved success pass passed outcome")
_NOT_THE_TASK = word_set("format formatting tag xml syntax style tool call length penalty grammar")
_PART = word_set("format formatting correctness accuracy style safety tool syntax")


@dataclass(frozen=True, eq=False)
class Signal:
    """A metric's name, and its finite values in the form that its check expects."""

    name: str
    series: Series


def entropy(run: Run) -> Signal | None:
    """The policy's entropy. Stable-Baselines3 logs its negative, as ``train/entropy_loss``."""

    def fits(parts: Words) -> bool:
        named = bool(parts & {"entropy", "ent"})
        return named and not parts & (_SPREAD | _EXTREME | {"cross", "bonus", "reward"})

    found = _first(run, fits)
    if found is None or "loss" not in words(found.name):
        return found
    # verl has used the same word for the entropy itself.
    negated = found.name.endswith("train/entropy_loss") or found.series.y[0] < 0
    return Signal(found.name, Series(found.series.x, -found.series.y)) if negated else found


def has_continuous_actions(run: Run) -> bool:
    """Their entropy is differential: it has no floor at zero to collapse to."""
    found = entropy(run)
    return "train/std" in run.metrics or (found is not None and found.series.y.min() < -1e-3)


def divergences(run: Run) -> list[Signal]:
    """Every KL: a run may log one to its reference policy and one to its previous policy."""

    def fits(parts: Words) -> bool:
        is_of_sampler = any(wanted <= parts for wanted, _, _ in _SAMPLER_GAPS)
        named = parts & {"kl", "approxkl", "kld", "kldiv"}
        return bool(named) and not parts & (_SPREAD | _EXTREME) and not is_of_sampler

    return _all(run, fits)


#: The words of each measure, its value when both engines agree, and where trouble begins.
_SAMPLER_GAPS = (
    (frozenset(words("mismatch kl")), 0.0, 0.01),  # prime-rl
    (frozenset(words("kl sample train")), 0.0, 0.01),  # tinker-cookbook
    (frozenset(words("token mult prob error")), 1.0, 1.05),  # NeMo-RL
    (frozenset(words("gen kl error")), 0.0, 0.01),
    (frozenset(words("policy kl error")), 0.0, 0.01),
    (frozenset(words("rollout corr kl")), 0.0, 0.01),  # verl
    (frozenset(words("rollout probs diff mean")), 0.0, 0.01),
    # The mean size of the gap in log probability, which is about the logarithm of NeMo-RL's.
    (frozenset(words("sampling logp difference mean")), 0.0, 0.05),  # TRL
    (frozenset(words("rollout logprobs abs diff mean")), 0.0, 0.05),  # SkyRL
)


def sampler_gaps(run: Run) -> list[tuple[Signal, float, float]]:
    """How far the sampler's probabilities are from the trainer's, with those two levels."""

    def plainest(wanted: Words) -> Signal | None:
        other = _SPREAD | _EXTREME | {"masked", "seq"}
        return _first(run, lambda parts: wanted <= parts and not parts & other)

    found = ((plainest(wanted), agreed, limit) for wanted, agreed, limit in _SAMPLER_GAPS)
    return [(signal, agreed, limit) for signal, agreed, limit in found if signal]


def gradient_norms(run: Run) -> list[Signal]:
    """The plainest few, since a log may have one for every layer, and some always leap."""

    def fits(parts: Words) -> bool:
        named = "gradnorm" in parts or (parts & {"grad", "gradient"} and parts & {"norm", "gnorm"})
        return bool(named) and not parts & (_SPREAD | _EXTREME | _SHARE | {"layer"})

    return _all(run, fits)[:MOST_NETWORKS]


def clipped_share(run: Run) -> Signal | None:
    """The share of samples outside PPO's clip range. A constant ``clip_ratio`` is that range."""

    def fits(parts: Words) -> bool:
        named = "clipfrac" in parts or (parts & {"clip", "clipped"} and parts & _SHARE)
        other = _SPREAD | _EXTREME | _TEXT | _NOT_THE_POLICYS | {"low", "high"}
        return bool(named) and not parts & other

    def measured(found: Signal) -> bool:
        return "ratio" not in words(found.name) or found.series.varies

    return _first_share(filter(measured, _all(run, fits)))


def completion_length(run: Run) -> Signal | None:
    """Mean length of generated text. An episode's length is not one: it often is the goal."""

    def fits(parts: Words) -> bool:
        named = bool(parts & _TEXT and parts & _LENGTH)
        return named and not parts & (_SPREAD | _EXTREME | _NOT_A_LENGTH | _CUT)

    def bare(parts: Words) -> bool:
        return parts - _GROUP_FILLER in ({"len"}, {"length"})

    is_of_groups = tied_groups(run) and not counts_episodes(run.x_name)
    return _first(run, fits) or (_first(run, bare) if is_of_groups else None)


def truncated_share(run: Run) -> Signal | None:
    """The share of completions cut off. PPO's ``clip_ratio`` is something else."""

    def fits(parts: Words) -> bool:
        clipped = parts & {"clip", "clipped"} and parts & _TEXT and parts & _SHARE
        cut = parts & _CUT and parts & (_SHARE | _TEXT)
        return bool(clipped or cut) and not parts & {"prompt", "episode", "reward", "importance"}

    return _first_share(_all(run, fits))


def tied_groups(run: Run) -> Signal | None:
    """The share of groups whose rewards are all equal; from a spread, 1 where it is zero."""

    def share(parts: Words) -> bool:
        about = parts & (_SPREAD | _ADVANTAGE | {"gradient"})
        return bool("zero" in parts and about and parts & (_SHARE | {"group"}))

    def spread(parts: Words) -> bool:
        about = parts & (_REWARD | _ADVANTAGE | {"group"})
        return bool(
            about and parts & _SPREAD and parts <= _REWARD | _ADVANTAGE | _SPREAD | _GROUP_FILLER
        )

    def largest_advantage(parts: Words) -> bool:
        return bool(parts & _ADVANTAGE) and parts - _ADVANTAGE - _GROUP_FILLER == {"max"}

    if found := _first_share(s for s in _all(run, share) if "count" not in words(s.name)):
        return found
    # A spread within groups, or of advantages, says more than one over the whole batch.
    spreads = sorted(
        _all(run, spread), key=lambda s: not (_ADVANTAGE | {"group"}).intersection(words(s.name))
    )
    if found := next(iter(spreads), None) or _first(run, largest_advantage):
        size = np.abs(found.series.y)
        # Equal rewards in 32 bits leave a little rounding error.
        return Signal(found.name, Series(found.series.x, (size <= 1e-5 * size.max()) * 1.0))
    return None


def reward_components(run: Run) -> dict[str, str]:
    """The metric behind each component, with home-made ones such as ``format_reward``."""
    named = {
        name: name
        for name in run.metrics
        if _PART.intersection(parts := words(name))
        and is_reward(name)
        and not EVALUATION.intersection(parts)
        and name != run.reward
        and name not in run.components.values()
    }
    return {k: name for k, name in {**run.components, **named}.items() if name not in run.unused}


def measures_task(component: str) -> bool:
    """Whether a part of the reward says if the task was done, as opposed to how it looks."""
    parts = set(words(component))
    return bool(parts & _TASK) and not parts & _NOT_THE_TASK


def _all(run: Run, fits: Callable[[Words], bool]) -> list[Signal]:
    """Plainest name first."""
    taken = run.unused | set(run.components.values())
    parts = {name: frozenset(words(name)) for name in run.metrics if name not in taken}
    names = [n for n, p in parts.items() if fits(p) and not p & (EVALUATION | _SETTING)]
    names.sort(key=lambda name: ("loss" in parts[name], len(parts[name])))
    return [Signal(n, run.metrics[n].finite) for n in names if len(run.metrics[n].finite)]


def _first(run: Run, fits: Callable[[Words], bool]) -> Signal | None:
    return next(iter(_all(run, fits)), None)


def _first_share(candidates: Iterable[Signal]) -> Signal | None:
    for found in candidates:
        y = found.series.y / (100 if {"pct", "percent"}.intersection(words(found.name)) else 1)
        # The last value may be half written, as "2.5" of "2.5e-05".
        if y.min() >= 0 and y[:-1].max(initial=0) <= 1:
            return Signal(found.name, Series(found.series.x, np.minimum(y, 1)))
    return None
