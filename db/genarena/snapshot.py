"""What an experiment's `elo_snapshot.json` and `README.md` say."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from arena.anchors import Anchor
from arena.display import bounds_text
from arena.experiments import Experiment
from arena.ranking import Ranking
from arena.scale import CENTRE
from arena.state import timestamp
from rl_core.wording import count_text

# Markup, the starts of bare links and emoji codes, and whatever would end a table's row.
_ACTIVE = re.compile(
    r"[&<>|\[\]`*~\\$#\x00-\x1f\x7f]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.", re.I
)


def snapshot_document(name: str, ranking: Ranking) -> dict[str, Any]:
    """genarena's keys, and `status` for the models that have no exact rating."""
    board = ranking.board
    models = sorted(board.models, key=lambda model: model.name)
    lower = {m.name: m.ci_lower for m in models if m.ci_lower is not None}
    upper = {m.name: m.ci_upper for m in models if m.ci_upper is not None}
    width = {model: upper[model] - lower[model] for model in lower if model in upper}
    errors = () if ranking.covariance is None else np.sqrt(np.diag(ranking.covariance).clip(0))
    std = zip(ranking.battles.models, errors, strict=False)
    document = {
        "exp_name": name,
        "generated_at": timestamp(),
        "params": {"scale": 400.0, "base": 10.0, "init_rating": CENTRE},
        "model_count": len(models),
        "battle_count": board.battles,
        "elo": {model.name: model.rating for model in models},
        "ci_lower": lower,
        "ci_upper": upper,
        "ci_width": width,
        "std": {model: float(error) for model, error in std if model in width},
    }
    if board.ci.rounds:
        document["num_bootstrap"] = board.ci.rounds
    if status := {model.name: model.status for model in models if model.status != "ok"}:
        document["status"] = status
    return document


def readme(experiment: Experiment, battles: float) -> str:
    def order(name: str) -> tuple[bool, float, str]:
        apart = experiment.status.get(name) == "disconnected"
        return apart, -experiment.snapshot[name].rating, name

    names = sorted(experiment.snapshot, key=order)
    lines = [
        f"# {inert(experiment.name)}",
        "",
        f"Bradley-Terry ratings of {len(names):,} models after {count_text(battles)} battles, "
        "counting this experiment and all before it.",
        "",
        "| Rank | Model | Rating | 95% interval |",
        "|---:|---|---:|---|",
        *(
            _row(place, name, experiment.snapshot[name], experiment.status)
            for place, name in enumerate(names, 1)
        ),
    ]
    return "\n".join(lines) + "\n"


def _row(place: int, name: str, rated: Anchor, statuses: Mapping[str, str]) -> str:
    status = statuses.get(name)
    rank = "" if status == "disconnected" else place
    remark = f" ({status})" if status else ""
    interval = bounds_text(rated.ci_lower, rated.ci_upper) if status or rated.has_interval else ""
    return f"| {rank} | {inert(name)} | {rated.rating:.0f}{remark} | {interval} |"


def inert(text: str) -> str:
    """Text that Markdown shows as written. Ordinary names stay readable in the source."""
    # Addresses and mentions are linked after entities are decoded; a word joiner stops that.
    return _ACTIVE.sub(lambda found: f"&#{ord(found[0])};", text).replace("@", "@&#8288;")
