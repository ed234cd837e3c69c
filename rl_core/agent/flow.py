"""How sessions flow from one tool to the next."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import pandas as pd

STEPS = 5
_TOOLS_A_STEP = 6


@dataclass(frozen=True)
class Node:
    #: From 0. Every ending has the step `STEPS`.
    step: int
    kind: Literal["tool", "others", "end"]
    #: A tool, or an outcome. Empty for the rarer tools together, and for an unknown outcome.
    name: str


@dataclass(frozen=True)
class Flow:
    nodes: tuple[Node, ...] = ()
    #: Two places in `nodes`, and how many episodes went from the first to the second.
    links: tuple[tuple[int, int, int], ...] = ()


def flow(episodes: pd.DataFrame) -> Flow:
    """The first `STEPS` calls of each episode, then its ending."""
    outcomes = episodes["outcome"].astype("str").fillna("").tolist()
    paths = Counter(zip((t[:STEPS] for t in episodes["tool_sequence"]), outcomes, strict=True))
    uses: list[Counter[str]] = [Counter() for _ in range(STEPS)]
    for (tools, _), count in paths.items():
        for step, tool in enumerate(tools):
            uses[step][tool] += count
    named = [dict(counts.most_common(_TOOLS_A_STEP)) for counts in uses]
    links: Counter[tuple[tuple[int, str | None], ...]] = Counter()
    for (tools, outcome), count in paths.items():
        stops = [(step, t if t in named[step] else None) for step, t in enumerate(tools)]
        for pair in zip(stops, [*stops[1:], (STEPS, outcome)], strict=False):
            links[pair] += count
    places = {stop: i for i, stop in enumerate(dict.fromkeys(s for pair in links for s in pair))}
    return Flow(
        tuple(
            Node(step, "end" if step == STEPS else "others" if name is None else "tool", name or "")
            for step, name in places
        ),
        tuple((places[a], places[b], count) for (a, b), count in links.items()),
    )
