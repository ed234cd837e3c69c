"""A dated batch of battles, as genarena keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass

from arena.anchors import Anchor

MILESTONE_PREFIX = "GenArena_"


@dataclass(frozen=True)
class Experiment:
    """`date` is yyyymmdd. `snapshot` is empty where none could be read."""

    name: str
    date: str
    snapshot: Mapping[str, Anchor]

    @property
    def is_milestone(self) -> bool:
        return self.name.startswith(MILESTONE_PREFIX)
