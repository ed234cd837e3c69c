"""genarena's rules: the layout of its state, its centring, and milestones as anchors."""

import sys
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from arena.battles.log import LOSS, TIE, WIN, Battles
from arena.fitting.intervals import IntervalOptions
from arena.fitting.scale import CENTRE, Anchor, Experiment
from arena.ranking.fit import rank_battles
from arena.ranking.leaderboard import Leaderboard, Standing
from rl_core.wording import counted

_TIES = ("tie", "draw", "tie (bothbad)", "both_bad")


@dataclass
class ModelStats:
    """One model's rating, record and 95% interval. A bound that is open or unknown is None."""

    elo: float = CENTRE
    wins: int = 0
    losses: int = 0
    ties: int = 0
    ci_lower: float | None = None
    ci_upper: float | None = None

    @property
    def total_battles(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def win_rate(self) -> float:
        """The share of its battles that it won. A tie is half a win. It is 0 before any battle."""
        return (self.wins + self.ties / 2) / self.total_battles if self.total_battles else 0.0

    @property
    def ci_width(self) -> float | None:
        lower, upper = self.ci_lower, self.ci_upper
        return None if lower is None or upper is None else upper - lower

    def to_dict(self) -> dict[str, Any]:
        """The figures as `state.json` holds them."""
        return {key: value for key, value in asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ModelStats":
        """The figures that `to_dict` gave."""
        _require_object(data, "the entry")
        counts = [_count(data, key) for key in ("wins", "losses", "ties")]
        bounds = [
            None if data.get(k) is None else _number(data, k) for k in ("ci_lower", "ci_upper")
        ]
        return cls(_number(data, "elo", CENTRE), *counts, *bounds)


@dataclass
class ArenaState:
    """Every model's `ModelStats`, by name."""

    models: dict[str, ModelStats] = field(default_factory=dict)
    total_battles: int = 0
    last_updated: str = ""

    def get_model_stats(self, model: str) -> ModelStats:
        """The model's entry, to change. An unknown model is added."""
        return self.models.setdefault(model, ModelStats())

    def get_elo(self, model: str) -> float:
        """The model's rating, or 1000 for an unknown model, which is not added."""
        return self.models[model].elo if model in self.models else CENTRE

    def to_dict(self) -> dict[str, Any]:
        """The state as `state.json` holds it."""
        models = {name: stats.to_dict() for name, stats in self.models.items()}
        return {
            "models": models,
            "total_battles": self.total_battles,
            "last_updated": self.last_updated,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ArenaState":
        """The state that `to_dict` gave."""
        _require_object(data, "the state")
        entries, updated = data.get("models", {}), data.get("last_updated", "")
        _require_object(entries, "models")
        if not isinstance(updated, str):
            raise ValueError("last_updated is not text")
        state = cls({}, _count(data, "total_battles"), updated)
        for name, entry in entries.items():
            try:
                state.models[name] = ModelStats.from_dict(entry)
            except ValueError as error:
                raise ValueError(f"for the model {name!r}, {error}") from None
        return state


def update_stats(state: ArenaState, model_a: str, model_b: str, winner: str) -> ArenaState:
    """Add one battle to both records, in place, and return the state. Ratings do not change.

    `winner` is a model's name, "model_a", "model_b" or "tie". Anything else raises `ValueError`
    and changes nothing.
    """
    outcome = _outcome(model_a, model_b, winner)
    for name, score in ((model_a, outcome), (model_b, 1 - outcome)):
        stats = state.get_model_stats(name)
        stats.wins += score == WIN
        stats.losses += score == LOSS
        stats.ties += score == TIE
    state.total_battles += 1
    state.last_updated = timestamp()
    return state


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _outcome(a: object, b: object, winner: object) -> float:
    if not (isinstance(a, str) and isinstance(b, str) and a.strip() and b.strip()) or a == b:
        raise ValueError(f"A battle needs the names of two different models, not {a!r} and {b!r}.")
    if winner in (a, b):
        return WIN if winner == a else LOSS
    said = winner.strip().casefold() if isinstance(winner, str) else ""
    is_a, is_b = said == a.strip().casefold(), said == b.strip().casefold()
    if is_a != is_b and said != "tie":
        return WIN if is_a else LOSS
    words = {"model_a": WIN, "model_b": LOSS, **dict.fromkeys(_TIES, TIE)}
    if said in words:
        return words[said]
    raise ValueError(f"The winner {winner!r} is not {a!r}, {b!r}, 'model_a', 'model_b' or 'tie'.")


def _require_object(value: object, what: str) -> None:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object")


def _number(data: dict[str, Any], key: str, default: float = 0) -> Any:
    value = data.get(key, default)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and abs(value) <= sys.float_info.max):
        raise ValueError(f"{key} is {value!r:.60}, which is not a finite number")
    return value


def _count(data: dict[str, Any], key: str) -> Any:
    value = _number(data, key)
    if value < 0:
        raise ValueError(f"{key} is {value}, which is not a number of battles")
    return value


CENTRING_NOTE = (
    "Ratings are centred as genarena centres them, so they average less than 1000. The gaps "
    "between models are not affected."
)


def rank_experiments(battles: Battles, experiments: tuple[Experiment, ...]) -> Leaderboard:
    """Rank a genarena tree, whose battles each name their experiment."""
    anchors, notes = milestone_anchors(battles, experiments, None)
    board = rank_battles(battles, centring="genarena", anchors=anchors)
    return replace(board, notes=(*(notes or [CENTRING_NOTE]), *board.notes))


def milestone_anchors(
    battles: Battles, experiments: tuple[Experiment, ...], options: IntervalOptions | None
) -> tuple[dict[str, Anchor], list[str]]:
    """The ratings that the newest milestone fixes, and notes that say so.

    Every model seen up to the milestone is fixed, so only later battles move a rating.
    """
    ordered = sorted(experiments, key=lambda experiment: (experiment.date, experiment.name))
    while ordered and not ordered[-1].is_milestone:
        ordered.pop()
    return _anchors(battles, ordered, options) if ordered else ({}, [])


def _anchors(
    battles: Battles, history: list[Experiment], options: IntervalOptions | None
) -> tuple[dict[str, Anchor], list[str]]:
    milestone = history[-1]
    experiment = battles.column(battles.roles["experiment"])
    earlier = battles.select(experiment.isin([past.name for past in history]).to_numpy())
    anchors = {name: a for name, a in milestone.snapshot.items() if name in battles.models}
    complete = anchors.keys() >= set(earlier.models)
    anchors = {name: a for name, a in anchors.items() if name not in milestone.status}
    notes = []
    if len(earlier) and not (complete and all(a.has_interval for a in anchors.values())):
        refit = rank_battles(earlier, options, centring="genarena")
        rated = [model for model in refit.models if model.status == "ok"]
        if complete:
            anchors |= {
                m.name: _with_interval(anchors[m.name], m) for m in rated if m.name in anchors
            }
        else:
            anchors = {m.name: Anchor(m.rating, m.ci_lower, m.ci_upper) for m in rated}
            notes.append(
                f"{milestone.name} has no snapshot with all its models, "
                "so its ratings were fitted from its battles and earlier ones."
            )
    if not anchors:
        return {}, []
    fixed = (
        f"Milestone {milestone.name} fixes {counted(len(anchors), 'rating')}, each shown with "
        "the interval it had then. Newer models are fitted against them on later battles."
    )
    return anchors, [fixed, *notes]


def _with_interval(anchor: Anchor, refit: Standing) -> Anchor:
    if anchor.has_interval or refit.ci_lower is None or refit.ci_upper is None:
        return anchor
    shift = anchor.rating - refit.rating
    return Anchor(anchor.rating, refit.ci_lower + shift, refit.ci_upper + shift)
