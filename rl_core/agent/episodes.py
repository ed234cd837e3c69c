"""An agent's episodes: the sequences of tools in them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import pandas as pd

from rl_core.agent.log import (
    AgentLog,
    is_judged,
    known,
)
from rl_core.wording import counted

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


@dataclass(frozen=True)
class Episode:
    session_id: str
    tool_sequence: tuple[str, ...]
    episode_reward: float | None
    outcome: str
    created_at: str | None


@dataclass(frozen=True)
class Chain:
    """All the episodes, whatever their outcome, that called the same tools in the same order."""

    tools: tuple[str, ...]
    episodes: int
    successes: int
    mean_reward: float | None


@dataclass(frozen=True)
class Sequences:
    #: Highest reward first.
    best: tuple[Episode, ...]
    #: Most successes first.
    chains: tuple[Chain, ...]
    #: Whether any episode has an outcome.
    judged: bool
    flow: Flow

    @property
    def headline(self) -> str:
        if not self.chains:
            return f"No such episode {'has succeeded' if self.judged else 'is on record'}."
        first = self.chains[0]
        tools, count = arrows(first.tools[:STEPS]), counted(first.episodes, "episode")
        if len(first.tools) > STEPS:
            tools += " and so on"
        if self.judged:
            return f"Most successes come from {tools}, which solved {first.successes:,} of {count}."
        return f"The commonest chain is {tools}, in {count}."

    def best_frame(self) -> pd.DataFrame:
        rows = [
            (arrows(e.tool_sequence), e.episode_reward, e.outcome, e.session_id, e.created_at)
            for e in self.best
        ]
        frame = pd.DataFrame(rows, columns=["Tools", "Reward", "Outcome", "Session", "Ended (UTC)"])
        return frame.astype({"Ended (UTC)": "datetime64[us]"}).dropna(axis="columns", how="all")

    def chains_frame(self) -> pd.DataFrame:
        rows = [
            (
                arrows(c.tools),
                c.episodes,
                c.successes / c.episodes if self.judged else None,
                c.mean_reward,
            )
            for c in self.chains
        ]
        frame = pd.DataFrame(rows, columns=["Tools", "Episodes", "Success rate", "Mean reward"])
        return frame.dropna(axis="columns", how="all")


def successful_sequences(log: AgentLog, tool: str | None = None, limit: int = 20) -> Sequences:
    """The best episodes, and the chains of tools that succeed most.

    `tool` filters before `limit` cuts. Where no outcome is known, every chain counts.
    """
    everything = episodes_of(log)
    judged = is_judged(everything)
    episodes = everything if tool is None else _using(everything, tool)
    rated = episodes[episodes["outcome"].notna()] if judged else episodes
    rated = rated.assign(success=(rated["outcome"] == "success").astype(bool))
    best = rated[rated["success"]].sort_values("episode_reward", ascending=False, kind="stable")
    codes, sequences = pd.factorize(rated["tool_sequence"].to_numpy())
    chains = rated.groupby(codes).agg(
        count=("success", "size"), successes=("success", "sum"), reward=("episode_reward", "mean")
    )
    order = "successes" if judged else "count"
    chains = chains[chains[order] > 0].sort_values(order, ascending=False, kind="stable")
    return Sequences(
        tuple(_episode(row) for row in best.head(limit).itertuples()),
        tuple(
            Chain(sequences[code], int(count), int(successes), known(reward))
            for code, count, successes, reward in chains.head(limit).itertuples()
        ),
        judged,
        flow(episodes),
    )


def episodes_of(log: AgentLog) -> pd.DataFrame:
    """The agent's episodes. If it records none, its sessions, with no reward or outcome."""
    if log.episodes is not None and len(log.episodes):
        if log.origin == "spans":  # Theirs are rlboard's defaults, which only a policy needs.
            return log.episodes.assign(episode_reward=float("nan"))
        return log.episodes.astype({"episode_reward": float})
    calls = log.calls[log.calls["session_id"].notna()]
    sessions: defaultdict[str, list[str]] = defaultdict(list)
    for session, tool in zip(*calls[["session_id", "tool_name"]].to_numpy().T, strict=True):
        sessions[session].append(tool)
    sequences = pd.Series(list(map(tuple, sessions.values())), dtype=object)
    frame = pd.DataFrame({"session_id": list(sessions), "tool_sequence": sequences})
    return frame.assign(episode_reward=float("nan"), outcome=None, created_at=None)


def _using(episodes: pd.DataFrame, tool: str) -> pd.DataFrame:
    return episodes.loc[[tool in tools for tools in episodes["tool_sequence"]]]


def arrows(tools: tuple[str, ...]) -> str:
    runs = [(tool, len(list(run))) for tool, run in groupby(tools)]
    return " → ".join(tool if n == 1 else f"{tool} ({n} times)" for tool, n in runs) or "(no tool)"


def iso_time(moment: Any) -> str | None:
    return None if pd.isna(moment) else str(moment.isoformat())


def _episode(row: Any) -> Episode:
    reward, ended = known(row.episode_reward), iso_time(row.created_at)
    return Episode(str(row.session_id), row.tool_sequence, reward, row.outcome, ended)
