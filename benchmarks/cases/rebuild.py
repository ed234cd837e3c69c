"""A genarena tree's state and snapshots from its logs.

`rebuild_state_from_logs` on 10 models and 5 experiments. These must agree: records, snapshots,
ratings and bounds.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.inputs.battles import write_tree
from benchmarks.measure import OURS, PEERS, Row, agree, faster, measure

# genarena's time grows with the square of the models, so few of them favour it.
BATTLES, MODELS, EXPERIMENTS = 100_000, 10, 5


def run(folder: Path) -> Iterator[Row]:
    logs = write_tree(folder, BATTLES, MODELS, EXPERIMENTS)
    ours = measure("rlboard", OURS, "rebuild.from_logs", "rlboard", logs, 3)
    peer = measure("genarena", PEERS, "rebuild.from_logs", "genarena.state", logs, 1)
    gap = (pd.DataFrame(ours.answer["models"]) - pd.DataFrame(peer.answer["models"])).abs()
    largest = gap.max(axis=1, skipna=False)
    agree("Counts of snapshots", ours.answer["snapshots"] - peer.answer["snapshots"], 0)
    remarks = (
        agree("records", largest[["wins", "losses", "ties"]].sum(skipna=False), 0),
        # genarena's rating is the median of 100 unseeded rounds; the standard error is 2.5 points.
        agree("ratings, in points,", largest["elo"], 2),
        agree("bounds", largest[["ci_lower", "ci_upper"]].max(skipna=False), 4),
    )
    yield faster("Rebuild a tree of 100,000 battles", 30, ours, peer, remark="; ".join(remarks))
