"""genarena's rules: its own centring, and the newest milestone's ratings as anchors."""

from dataclasses import replace

from arena.anchors import Anchor
from arena.battles import Battles
from arena.experiments import Experiment
from arena.intervals import IntervalOptions
from arena.leaderboard import Leaderboard, Standing
from arena.ranking import rank_battles
from rl_core.wording import counted

CENTRING_NOTE = (
    "Ratings are centred as genarena centres them: the strengths average 1, "
    "so the ratings average less than 1000."
)


def rank_experiments(
    battles: Battles,
    experiments: tuple[Experiment, ...],
    options: IntervalOptions | None = None,
) -> Leaderboard:
    """Rank a genarena tree, whose battles each name their experiment."""
    anchors, notes = milestone_anchors(battles, experiments, options)
    board = rank_battles(battles, options, centring="genarena", anchors=anchors)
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
