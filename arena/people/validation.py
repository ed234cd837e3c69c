"""Each model judge held against the people who judged the same battles."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import scipy

from arena.audit.check import tidy
from arena.audit.inference import Rates, Sample, ratio, reach
from arena.battles.compact import sums
from arena.battles.log import Battles
from arena.battles.pairs import count_records
from arena.fitting.bradley_terry import gap_variance
from arena.fitting.intervals import IntervalOptions
from arena.fitting.looks import bar, pair_count
from arena.fitting.scale import POINTS_PER_LOGIT, to_rating
from arena.people.correction import Correction, Estimates, PairRates
from arena.people.matchups import WORTH, Matchups, share
from arena.ranking.fit import rank_battles
from arena.ranking.standings import SAME
from arena.ranking.wording import FEW_BATTLES
from rl_core.confidence import Z_OF_POWER, Z
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import count_text

MOST_JUDGES, MOST_PAIRS, MOST_DIFFERENCES, MOST_VOTES = 20, 45, 20, 100_000
#: With fewer shared battles, neither agreement nor a correction means much.
LEAST_SHARED = 10

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Measured:
    """A rating or a win rate, with the ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CorrectedRating:
    """A model's rating by the `judge` alone, by the `people` alone, and `corrected`.

    The corrected one estimates the people's rating from both. `judge` is None if the judge's votes
    give the model no finite rating.
    """

    name: str
    judge: Measured | None
    people: Measured
    corrected: Measured


@dataclass(frozen=True)
class CorrectedWinRate:
    """How often `a` beats `b`, with a tie as half, in the three ways of `CorrectedRating`.

    `battles` is the number of their battles that people judged.
    """

    a: str
    b: str
    battles: int
    judge: Measured | None
    people: Measured
    corrected: Measured


@dataclass(frozen=True)
class TopPair:
    """The two best models by corrected rating, and the `gap` between them in points.

    `more_votes` is how many more votes by people, each on a new battle between the two, have an
    80% chance to tell them apart if the gap is as it looks. It is 0 if the pair is settled,
    by a test that holds however often one looks, and None if even 100,000 would not do.
    """

    ahead: str
    behind: str
    gap: Measured
    more_votes: int | None


@dataclass(frozen=True)
class DifferingVote:
    """A battle on which the judge and the people differ: its prompt, models and votes in words."""

    prompt: str
    a: str
    b: str
    judge: str
    people: str


@dataclass(frozen=True)
class Validation:
    """One model judge against the people.

    `battles` counts those that both judged. `agreement` is the share of equal verdicts, ties
    included, among all pairs of the judge's vote and one person's vote on the same battle, and
    `kappa` is Cohen's on those pairs: 0 for chance and 1 for perfect. `people_agreement` and
    `people_kappa` are the same between two different people. Each has a 95% `_interval`, and is
    None with fewer than ten shared battles. `confusion` counts the pairs, by the judge's vote and
    then the person's, in the order: the higher-rated model wins, a tie, the lower-rated one wins.

    `leader` is the judge's best model and `people_leader` the people's, among those that both saw.
    Either is None where the best are level, as is `top_pair`.
    `ratings`, `win_rates` and `top_pair` are corrected by the people's votes, and `trust`, from 0
    to 1, is the weight that the judge got in that. `differing` counts the battles on which the
    judge leans another way than the people, and `differences` lists the first 20 of them.
    """

    judge: str
    battles: int
    leader: str | None
    people_leader: str | None
    same_leader: bool | None
    agreement: float | None = None
    agreement_interval: Bounds | None = None
    kappa: float | None = None
    kappa_interval: Bounds | None = None
    people_agreement: float | None = None
    people_agreement_interval: Bounds | None = None
    people_kappa: float | None = None
    people_kappa_interval: Bounds | None = None
    confusion: tuple[tuple[float, ...], ...] = ()
    trust: float | None = None
    ratings: tuple[CorrectedRating, ...] = ()
    win_rates: tuple[CorrectedWinRate, ...] = ()
    top_pair: TopPair | None = None
    differing: int = 0
    differences: tuple[DifferingVote, ...] = ()


def people_are_clear(found: Validation) -> bool:
    """Whether the people's leader is ahead beyond its interval, once the judge is corrected."""
    top = found.top_pair
    return top is not None and top.gap.low > 0 and top.ahead == found.people_leader


def validate(found: Matchups) -> tuple[Validation, ...]:
    """The busiest model judges, or none if no judge is a person."""
    if not found.is_person.any():
        return ()
    battles, people = found.battles, found.votes(found.by_people)
    judge = battles.labels(battles.roles["judge"]).codes
    votes = sums(judge + 1, battles.weight, len(found.judges) + 1)[1:]
    models = [at for at in np.argsort(-votes, kind="stable") if not found.is_person[at]]
    among_people = _agreement(found, found.pairs_of_people(), "people_")
    peoples_order = _order(battles, np.append(found.is_person, False)[judge])
    results = []
    for at in models[:MOST_JUDGES]:
        name, order = found.judges[at], _order(battles, judge == at)
        own = found.votes(found.by_judge(name))
        pairs = own[:, :, None] * people[:, None, :]
        leaders = _leader(order, peoples_order), _leader(peoples_order, order)
        shared, differing = int(pairs.any(axis=(1, 2)).sum()), found.differing(name)
        result = Validation(
            name,
            shared,
            leaders[0],
            leaders[1],
            leaders[0] == leaders[1] if all(leaders) else None,
            confusion=tuple(tuple(map(tidy, row)) for row in pairs.sum(axis=0)[::-1, ::-1]),
            differing=len(differing),
            differences=tuple(
                difference(found, m, own, people) for m in differing[:MOST_DIFFERENCES]
            ),
        )
        result = replace(result, **_agreement(found, pairs), **among_people)  # type: ignore[arg-type]
        results.append(_corrected(result, found, own, people) if shared >= LEAST_SHARED else result)
    return tuple(results)


def agreement_of_people(found: Matchups) -> Measured | None:
    """How often two people give the same verdict on a battle. None with too few such battles."""
    fields = _agreement(found, found.pairs_of_people())
    if not fields:
        return None
    low, high = cast(Bounds, fields["agreement_interval"])
    return Measured(cast(float, fields["agreement"]), low, high)


def difference(found: Matchups, matchup: int, own: FloatArray, people: FloatArray) -> DifferingVote:
    a, b = found.models[found.upper[matchup]], found.models[found.lower[matchup]]

    def said(votes: FloatArray) -> str:
        counts = zip((a, "a tie", b), votes[matchup, ::-1], strict=True)
        return ", ".join(n if c == 1 else f"{n} ({count_text(c)} votes)" for n, c in counts if c)

    prompts = found.battles.labels(found.battles.roles["prompt"]).values
    return DifferingVote(prompts[found.prompt[matchup]], a, b, said(own), said(people))


def _leader(ranks: Mapping[str, int], among: Container[str]) -> str | None:
    shared = [name for name in ranks if name in among]
    best = [name for name in shared if ranks[name] == ranks[shared[0]]]
    return best[0] if len(best) == 1 else None


def _order(battles: Battles, rows: BoolArray) -> dict[str, int]:
    """Ranks, best first, without a model that is on top only for being unbeaten so far."""
    part = battles.bare().select(rows)
    fought = dict(zip(part.models, count_records(part).sum(axis=1), strict=True))
    models = [m for m in rank_battles(part, IntervalOptions("none")).models if m.rank]
    firm = [m for m in models if m.status == "ok" or fought[m.name] >= FEW_BATTLES]
    return {model.name: model.rank or 0 for model in firm or models}


def _agreement(found: Matchups, pairs: FloatArray, prefix: str = "") -> dict[str, object]:
    """Fields of a `Validation`. Kappa's interval is the jackknife's, leaving out each prompt."""
    shared = pairs.sum(axis=(1, 2)) > 1e-9
    if shared.sum() < LEAST_SHARED:
        return {}
    prompt = np.unique(found.prompt[shared], return_inverse=True)[1]
    tables = np.zeros((prompt.max() + 1, *pairs.shape[1:]))
    np.add.at(tables, prompt, pairs[shared])
    count, total = tables.sum(axis=(1, 2)), tables.sum(axis=0)
    equal = np.trace(tables, axis1=1, axis2=2) / count
    value, *bounds = Rates.of(Sample.whole(count, np.arange(len(count))), equal).interval()
    fields: dict[str, object] = {"agreement": value, "agreement_interval": tuple(bounds)}
    kappa, chance = (float(x[0]) for x in _kappa(total[None]))
    if chance < 1 - 1e-9:  # Or everybody always gave one verdict, and kappa does not exist.
        left_out = _kappa(total - tables)[0]
        margin = float(reach(np.array(len(count) - 1.0)) * left_out.std() * (len(count) - 1) ** 0.5)
        ends = [kappa - margin, kappa + margin]
        if margin < 1e-9:  # Perfect agreement so far is not certain to last.
            ends = [(end - chance) / (1 - chance) for end in bounds]
        fields |= {"kappa": tidy(kappa), "kappa_interval": tuple(map(tidy, np.clip(ends, -1, 1)))}
    return {prefix + name: figure for name, figure in fields.items()}


def _kappa(tables: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For each table, Cohen's kappa and the agreement that chance would give."""
    total = tables.sum(axis=(1, 2))
    chance = ratio((tables.sum(axis=1) * tables.sum(axis=2)).sum(axis=1), total**2)
    return ratio(ratio(np.trace(tables, axis1=1, axis2=2), total) - chance, 1 - chance), chance


def _corrected(
    result: Validation, found: Matchups, own: FloatArray, people: FloatArray
) -> Validation:
    ways = [Correction(found, share(own)), Correction(found, share(people))]
    ways.append(Correction(found, share(people), share(own)))
    by_judge, alone, both = (way.ratings() for way in ways)
    trust = both.trust if both else 0.0
    result = replace(result, win_rates=_win_rates(found, [w.win_rates(trust) for w in ways]))
    if alone is None or both is None:
        return result
    judged, plain, corrected = (_ratings(found.models, e) for e in (by_judge, alone, both))
    # The judge may have rated other models too, so it is moved onto the scale of those shared.
    gaps = [corrected[name].value - judged[name].value for name in corrected if name in judged]
    shift = float(np.mean(gaps)) if gaps else 0.0
    judged = {
        n: _measured(m.value + shift, m.low + shift, m.high + shift) for n, m in judged.items()
    }
    ratings = (CorrectedRating(n, judged.get(n), plain[n], m) for n, m in corrected.items())
    return replace(
        result,
        trust=tidy(trust),
        ratings=tuple(sorted(ratings, key=lambda rating: -rating.corrected.value)),
        top_pair=_top_pair(found, both, own, people),
    )


def _measured(value: float, low: float, high: float) -> Measured:
    return Measured(tidy(value), tidy(low), tidy(high))


def _ratings(models: Sequence[str], fitted: Estimates | None) -> dict[str, Measured]:
    if fitted is None:
        return {}
    margins = POINTS_PER_LOGIT * fitted.reach * np.sqrt(np.diag(fitted.covariance).clip(0))
    rows = zip(np.flatnonzero(fitted.members), to_rating(fitted.strength), margins, strict=True)
    return {models[int(at)]: _measured(x, x - margin, x + margin) for at, x, margin in rows}


def _win_rates(found: Matchups, ways: Sequence[PairRates]) -> tuple[CorrectedWinRate, ...]:
    judge, people, _ = ways
    rates = []
    for at in np.flatnonzero(people.count >= LEAST_SHARED)[:MOST_PAIRS]:
        a, b = (found.models[model] for model in divmod(int(people.keys[at]), len(found.models)))
        own, alone, both = (_measured(way.rate[at], way.low[at], way.high[at]) for way in ways)
        count = int(people.count[at])
        rates.append(CorrectedWinRate(a, b, count, own if judge.count[at] else None, alone, both))
    return tuple(rates)


def _top_pair(
    found: Matchups, fitted: Estimates, own: FloatArray, people: FloatArray
) -> TopPair | None:
    first, second = np.argsort(-fitted.strength, kind="stable")[:2]
    gap = fitted.strength[first] - fitted.strength[second]
    if gap <= SAME:
        return None
    variance = gap_variance(fitted.covariance)[first, second]
    margin = fitted.reach * np.sqrt(variance)
    models = np.flatnonzero(fitted.members)[[first, second]]
    points = _measured(*(POINTS_PER_LOGIT * (gap + sign * margin) for sign in (0, -1, 1)))
    ahead, behind = (found.models[model] for model in models)
    tests = pair_count(len(fitted.strength))
    if gap > margin / Z * bar(variance, tests):
        return TopPair(ahead, behind, points, 0)
    met = (found.upper == models.min()) & (found.lower == models.max())
    judged, voted = own.any(axis=1), people.any(axis=1)
    noise, explained = _noise(found, own, people)

    def precision(votes: FloatArray) -> FloatArray:
        """Of the pair's log odds, from so many battles with a vote by a person."""
        helped = np.maximum(votes, (met & judged).sum())
        scatter = ratio(np.full(len(votes), noise - explained), votes)
        scatter += ratio(np.full(len(votes), explained), helped) * (votes > 0)
        slope = scipy.special.expit(gap) * scipy.special.expit(-gap)
        return ratio(np.full(len(votes), slope**2), scatter)

    more = np.arange(MOST_VOTES + 1.0)
    gained = precision((met & voted).sum() + more)
    left = 1 / (1 / variance + gained - gained[0])
    enough = gap >= (bar(left, tests) + Z_OF_POWER) * np.sqrt(left)
    return TopPair(ahead, behind, points, max(1, int(enough.argmax())) if enough.any() else None)


def _noise(found: Matchups, own: FloatArray, people: FloatArray) -> tuple[float, float]:
    """The variance of one person's vote within a pair, and the part that the judge's predicts."""
    both = own.any(axis=1) & people.any(axis=1)
    pair = np.unique((found.upper * len(found.models) + found.lower)[both], return_inverse=True)[1]
    x, y, count = share(own[both]), share(people[both]), np.bincount(pair)
    within = people[both] @ WORTH**2 / people[both].sum(axis=1) - y**2
    x, y = (values - (np.bincount(pair, values) / count)[pair] for values in (x, y))
    freedom = len(pair) - len(count)
    if freedom < LEAST_SHARED or not y.any():
        return 0.25, 0.0  # That of a coin, which is the most that it can be.
    noise = y @ y / freedom + within.mean()
    explained = max(float(x @ y), 0) ** 2 / (x @ x) / freedom if x.any() else 0.0
    return float(noise), float(min(explained, 0.9 * noise))
