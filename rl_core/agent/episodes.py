"""The tool sequences that worked."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rl_core.agent.log import AgentLog
from rl_core.agent.tools import known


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

    def best_frame(self) -> pd.DataFrame:
        rows = [
            (arrows(e.tool_sequence), e.episode_reward, e.outcome, e.session_id, e.created_at)
            for e in self.best
        ]
        frame = pd.DataFrame(rows, columns=["Tools", "Reward", "Outcome", "Session", "Ended (UTC)"])
        return frame.astype({"Ended (UTC)": "datetime64[us]"})

    def chains_frame(self) -> pd.DataFrame:
        rows = [
            (arrows(c.tools), c.episodes, c.successes / c.episodes, c.mean_reward)
            for c in self.chains
        ]
        return pd.DataFrame(rows, columns=["Tools", "Episodes", "Success rate", "Mean reward"])


def successful_sequences(log: AgentLog, tool: str | None = None, limit: int = 20) -> Sequences:
    """`tool` filters before `limit` cuts."""
    if log.episodes is None:
        return Sequences((), ())
    episodes = log.episodes.assign(success=log.episodes["outcome"] == "success")
    if tool is not None:
        episodes = episodes.loc[[tool in tools for tools in episodes["tool_sequence"]]]
    best = episodes[episodes["success"]].sort_values(
        "episode_reward", ascending=False, kind="stable"
    )
    chains = episodes.groupby("tool_sequence", sort=False).agg(
        count=("success", "size"), successes=("success", "sum"), reward=("episode_reward", "mean")
    )
    chains = chains[chains["successes"] > 0].sort_values(
        "successes", ascending=False, kind="stable"
    )
    return Sequences(
        tuple(_episode(row) for row in best.head(limit).itertuples()),
        tuple(
            Chain(tools, int(count), int(successes), known(reward))
            for tools, count, successes, reward in chains.head(limit).itertuples()
        ),
    )


def arrows(tools: tuple[str, ...]) -> str:
    return " → ".join(tools) or "(no tool)"


def iso_time(moment: Any) -> str | None:
    return None if pd.isna(moment) else str(moment.isoformat())


def _episode(row: Any) -> Episode:
    reward, ended = known(row.episode_reward), iso_time(row.created_at)
    return Episode(str(row.session_id), row.tool_sequence, reward, row.outcome, ended)
