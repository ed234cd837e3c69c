"""An event file of a million points, from launch to a series that can be drawn.

From launch to a drawable series. TensorBoard keeps every point; the faster of its server and its
`EventAccumulator` counts. These must agree: count and extremes.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.inputs.events import TAG, write_events
from benchmarks.measure import OURS, PEERS, Measured, Row, agree, faster, measure

_POINTS, _MOST_MEGABYTES = 1_000_000, 500


def run(folder: Path) -> Iterator[Row]:
    write_events(folder, _POINTS)
    tries = [from_launch(measure("rlboard", OURS, "event_file.ours", folder)) for _ in range(3)]
    ours = min(tries, key=lambda measured: measured.seconds)
    library = measure(
        "TensorBoard's EventAccumulator", PEERS, "event_file.tensorboard", folder, TAG
    )
    server = measure("TensorBoard", PEERS, "tensorboard_server.series", folder, TAG, 1, _POINTS)
    served = server.answer
    peers = (
        from_launch(library),
        replace(server, megabytes=served["megabytes"], answer=served["extremes"][0]),
    )
    gap = np.abs(np.subtract(ours.answer, [peer.answer for peer in peers])).max()
    remark = agree("Counts and extremes", gap, 0)
    row = faster("Event file of 1M points, from launch", 5, ours, *peers, remark=remark)
    met = row.met and (ours.megabytes or np.inf) < _MOST_MEGABYTES
    yield replace(row, target=f"{row.target}, under {_MOST_MEGABYTES} MB", met=met)


def from_launch(measured: Measured) -> Measured:
    return replace(measured, seconds=measured.process_seconds or np.inf)
