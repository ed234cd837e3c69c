"""A dated batch of battles, as genarena keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from arena.anchors import Anchor

MILESTONE_PREFIX = "GenArena_"


@dataclass(frozen=True)
class Experiment:
    """`date` is yyyymmdd. `snapshot` is empty where none could be read.

    `status` marks the snapshot's provisional and disconnected models, whose ratings fix nothing.
    """

    name: str
    date: str
    snapshot: Mapping[str, Anchor]
    status: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_milestone(self) -> bool:
        return self.name.startswith(MILESTONE_PREFIX)
