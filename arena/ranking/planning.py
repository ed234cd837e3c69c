"""What to run next: the battles that would best settle a ranking."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from arena.battles.pairs import connect, count_pairs
from arena.fitting.bradley_terry import gap_variance, information, win_chance
from arena.fitting.intervals import count_prompts
from arena.fitting.looks import is_settled, pair_count, settling_variance
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Standing
from rl_core.confidence import ALPHA
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted

FEWEST_LOTS, MOST_LOTS = 20, 60
OUT_OF_REACH = 10**6
# As a precision: it keeps the information invertible, and is far below that of one battle.
RIDGE = 1e-4

Outlook = Literal["apart", "more battles", "new prompts", "new voters", "too close", "fixed"]
OUTLOOKS: dict[Outlook, str] = {
    "apart": "Already apart",
    "more battles": "Needs more battles",
    "new prompts": "Only new prompts can do it",
    "new voters": "Only new voters can do it",
    "too close": "Too close to separate",
    "fixed": "Both ratings are fixed",
}


@dataclass(frozen=True)
class Suggestion:
    """`met` counts the pair's battles so far, and `win_chance` is a's."""

    a: str
    b: str
    battles: int
    met: float
    win_chance: float


@dataclass(frozen=True)
class Neighbours:
    """`battles` more between the two, each on a new prompt, settle them if the gap holds.

    It is None where no number does. The outlook is "new prompts" (or voters) where battles on
    the present ones cannot, however many.
    """

    upper: str
    lower: str
    gap: float
    battles: int | None
    outlook: Outlook


@dataclass(frozen=True)
class Plan:
    """`pairs` share out `budget` battles, most useful first. `neighbours` go down the table."""

    headline: str
    budget: int
    pairs: tuple[Suggestion, ...]
    neighbours: tuple[Neighbours, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Field:
    """The ranked models, best first, in log odds.

    `variance` is of the gaps, and `plain` is the covariance that the model implies. Ties make a
    verdict less variable than a coin: `noise` is the ratio.
    """

    models: list[Standing]
    strength: FloatArray
    covariance: FloatArray
    variance: FloatArray
    plain: FloatArray
    noise: float
    met: FloatArray
    movable: BoolArray
    beats: BoolArray


def plan(ranking: Ranking, budget: int | None = None) -> Plan:
    """Share out a budget of battles among the pairs.

    `budget` is by default about a tenth of the battles so far.
    """
    if budget is not None and budget < 1:
        raise ValueError("A plan needs a budget of one battle or more.")
    field, notes = _field(ranking), _notes(ranking)
    if not field.movable.any():
        return Plan("No battle among the ranked models can move a rating.", 0, (), (), notes)
    budget = budget or max(FEWEST_LOTS, _rounded_up(ranking.board.battles / 10, digits=1))
    pairs = _suggest(field, budget)
    neighbours = _neighbours(field, ranking)
    return Plan(_headline(pairs[0], neighbours), budget, pairs, neighbours, notes)


def _field(ranking: Ranking) -> _Field:
    battles = ranking.battles
    models = [model for model in ranking.board.models if model.rank is not None]
    at = ranking.codes(models)
    strength = np.array([model.rating for model in models]) / POINTS_PER_LOGIT
    fixed = np.array([model.fixed for model in models], dtype=bool)
    everyone = count_pairs(battles)
    pairs = everyone.among(np.isin(np.arange(everyone.size), at))
    by_name = np.argsort(at)
    place = np.argsort(by_name)
    block = np.ix_(place, place)
    precision = information(pairs, strength[by_name])[block] + RIDGE * np.eye(len(at))
    plain = np.zeros_like(precision)
    free = np.ix_(~fixed, ~fixed)
    plain[free] = np.linalg.inv(precision[free])
    chance = win_chance(pairs, strength[by_name])
    tied = math.fsum(battles.meetings.counts[:, 1]) / math.fsum(everyone.total)
    coin = np.average(chance * (1 - chance), weights=pairs.total) if len(chance) else 0.25
    noise = float(np.clip(1 - tied / (4 * coin + 1e-12), 0.1, 1))
    covariance = noise * plain
    if ranking.covariance is not None:
        covariance = ranking.covariance[np.ix_(at, at)] / POINTS_PER_LOGIT**2
    variance = gap_variance(covariance) if ranking.covariance is None else ranking.gap_variance(at)
    movable = np.triu(~np.outer(fixed, fixed), 1)
    met = -pairs.laplacian(pairs.total)[block]
    # Without a chain of wins from one model to another, only the prior says that it is ahead.
    beats = connect(everyone, np.isin(np.arange(everyone.size), at[fixed])).beats[np.ix_(at, at)]
    return _Field(models, strength, covariance, variance, plain, noise, met + 0.0, movable, beats)


def _suggest(field: _Field, budget: int) -> tuple[Suggestion, ...]:
    """Lot by lot, the pair whose battles most shrink the differences that are in doubt."""
    gap = field.strength[:, None] - field.strength
    chance, covariance = scipy.special.expit(gap), field.covariance.copy()
    worth = chance * (1 - chance) / field.noise
    pull = covariance @ _doubt(gap, gap_variance(covariance), field.movable) @ covariance
    chosen: dict[tuple[int, int], int] = {}
    lots = min(max(len(gap), FEWEST_LOTS), MOST_LOTS)
    for lot in filter(None, ((budget + i) // lots for i in range(lots))):
        rate = lot * worth / (1 + lot * worth * gap_variance(covariance))
        gain = np.where(field.movable, rate * gap_variance(pull), -1)
        # The first of near equals, so that rounding errors do not choose.
        i, j = divmod(int(np.argmax(gain >= gain.max() * (1 - 1e-6))), len(gap))
        chosen[i, j] = chosen.get((i, j), 0) + lot
        along, pulled = covariance[i] - covariance[j], pull[i] - pull[j]
        step = rate[i, j] * along
        both = np.array([step, pulled - (pulled[i] - pulled[j]) * step / 2])
        pull -= both.T @ both[::-1]
        covariance -= np.outer(step, along)
    names = [model.name for model in field.models]
    return tuple(
        Suggestion(names[i], names[j], count, float(field.met[i, j]), round(float(chance[i, j]), 6))
        for (i, j), count in sorted(chosen.items(), key=lambda item: -item[1])
    )


def _doubt(gap: FloatArray, variance: FloatArray, movable: BoolArray) -> FloatArray:
    """The Laplacian of how fast each pair's expected cost of a wrong order falls with variance."""
    variance = np.maximum(variance, 1e-12)
    log_weight = np.where(movable, -(gap**2 / variance + np.log(variance)) / 2, -np.inf)
    weight = np.exp(log_weight - log_weight.max())
    weight += weight.T
    return np.asarray(np.diag(weight.sum(axis=1)) - weight)


def _neighbours(field: _Field, ranking: Ranking) -> tuple[Neighbours, ...]:
    size, how = len(field.models), ranking.board.ci
    variance, plain = field.variance, gap_variance(field.plain)
    apart = is_settled(-np.diff(field.strength), variance.diagonal(1), size)
    found = []
    for i, (upper, lower) in enumerate(zip(field.models, field.models[1:], strict=False)):
        gap, at = float(field.strength[i] - field.strength[i + 1]), (i, i + 1)
        target = settling_variance(gap, pair_count(size))
        outlook: Outlook = "more battles"
        if apart[i] and field.beats[at]:
            battles, outlook = 0, "apart"
        elif not field.movable[at]:
            battles, outlook = None, "fixed"
        elif (battles := _needed(gap, variance[at], plain[at], field.noise, target)) is None:
            outlook = "too close"
        elif _floor(variance[at], field.noise * plain[at], how.clusters) >= target:
            outlook = "new prompts" if how.by_prompt else "new voters"
        found.append(
            Neighbours(upper.name, lower.name, upper.rating - lower.rating, battles, outlook)
        )
    return tuple(found)


def _floor(variance: float, independent: float, clusters: int | None) -> float:
    """The variance that is down to the choice of prompts, which more battles on them leave.

    It is a lower 95% bound, since a variance taken from the prompts is itself noisy.
    """
    if not clusters or clusters < 2:
        return 0.0
    chi_square = float(scipy.special.chdtri(clusters - 1, ALPHA))
    return variance * (clusters - 1) / chi_square - independent


def _needed(gap: float, variance: float, plain: float, noise: float, target: float) -> int | None:
    """Direct battles that bring the gap's variance down to `target`.

    The fit weighs old evidence by its information A, whatever its real variance V, so with new
    information B the variance is (A² V + noise B) / (A + B)². This solves that for B.
    """
    each = float(scipy.special.expit(gap) * scipy.special.expit(-gap))
    if target * each * OUT_OF_REACH < noise:
        return None
    old = 1 / max(plain, 1e-12)
    root = math.sqrt(max(noise**2 + 4 * target * old * (old * variance - noise), 0))
    battles = ((noise + root) / (2 * target) - old) / each
    return _rounded_up(max(battles, 1), digits=2)


def _rounded_up(count: float, digits: int) -> int:
    unit: int = 10 ** max(len(str(int(count))) - digits, 0)
    return math.ceil(round(count / unit, 6)) * unit


def _headline(best: Suggestion, neighbours: tuple[Neighbours, ...]) -> str:
    if all(pair.outlook == "apart" for pair in neighbours):
        return f"The order is settled. More battles of {best.a} against {best.b} would add most."
    top, opening = neighbours[0], f"For the ranking as a whole, run {best.a} against {best.b} next."
    two = f"{top.upper} and {top.lower}"
    if top.outlook == "apart":
        return f"{opening} The top two, {two}, are already apart."
    if top.battles is None:
        why = "both have fixed ratings" if top.outlook == "fixed" else "are too close to separate"
        return f"{opening} The top two, {two}, {why}."
    fresh = "" if top.outlook == "more battles" else f", and needs {top.outlook}"
    cost = counted(top.battles, "more battle")
    return f"{opening} Separating the top two, {two}, takes about {cost}{fresh}."


def _notes(ranking: Ranking) -> tuple[str, ...]:
    notes = [
        "The counts of more battles assume that the two models meet directly, each time on a new "
        "prompt, and that today's gap holds. The true gap may be smaller."
    ]
    prompts = count_prompts(ranking.battles)
    if prompts and ranking.board.ci.cluster is None:
        notes.append(
            f"The intervals take the battles on {counted(prompts, 'prompt')} as independent, so "
            "they cannot show whether new prompts are needed."
        )
    if strays := [model.name for model in ranking.board.models if model.rank is None]:
        notes.append(
            f"{counted(len(strays), 'disconnected model')} cannot be placed before meeting a "
            f"ranked one, so pair those first, starting with {strays[0]}."
        )
    return tuple(notes)
