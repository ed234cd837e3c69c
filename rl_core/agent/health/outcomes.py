"""Whether episodes end well, reliably, and whether the reward agrees."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import pandas as pd

from rl_core.agent.tools import known
from rl_core.finding import AgentFinding

_FEWEST, _ONE_SIDED_Z, _MOST_TRIALS = 5, 1.645, 20


@dataclass(frozen=True)
class OutcomeGroup:
    outcome: str
    episodes: int
    mean_reward: float | None
    mean_calls: float


@dataclass(frozen=True)
class PassRate:
    """The chance that `k` tries at a task all succeed, over the tasks tried that often."""

    k: int
    rate: float
    tasks: int


def outcome_groups(episodes: pd.DataFrame) -> tuple[OutcomeGroup, ...]:
    lengths = np.fromiter(map(len, episodes["tool_sequence"].to_numpy()), np.intp, len(episodes))
    rewards = episodes["episode_reward"].to_numpy(float)
    codes, outcomes = pd.factorize(episodes["outcome"], sort=True)
    paid = (codes >= 0) & ~np.isnan(rewards)
    counts, calls = (np.bincount(codes + 1, weights)[1:] for weights in (None, lengths))
    payments, earned = (np.bincount(codes[paid], w, len(outcomes)) for w in (None, rewards[paid]))
    return tuple(
        OutcomeGroup(
            str(outcomes[code]),
            int(counts[code]),
            known(earned[code] / payments[code]) if payments[code] else None,
            float(calls[code] / counts[code]),
        )
        for code in reversed(range(len(outcomes)))
    )


def outcomes_frame(groups: tuple[OutcomeGroup, ...]) -> pd.DataFrame:
    rows = [(g.outcome.capitalize(), g.episodes, g.mean_reward, g.mean_calls) for g in groups]
    frame = pd.DataFrame(rows, columns=["Outcome", "Episodes", "Mean reward", "Mean calls"])
    return frame.dropna(axis="columns", how="all")


def misaligned_reward(episodes: pd.DataFrame) -> tuple[AgentFinding, ...]:
    """Found when failures earn more than successes, by Welch's one-sided test at 5%."""
    solved, failed = (
        episodes["episode_reward"][episodes["outcome"] == outcome].dropna().to_numpy(float)
        for outcome in ("success", "failure")
    )
    if min(len(solved), len(failed)) < _FEWEST:
        return ()
    error = sqrt(sum(rewards.var(ddof=1) / len(rewards) for rewards in (solved, failed)))
    if failed.mean() - solved.mean() <= _ONE_SIDED_Z * error + 1e-9:
        return ()
    return (
        AgentFinding(
            "reward_misaligned",
            f"The reward disagrees with the outcome: failed episodes earn {failed.mean():.1f} on "
            f"average, and successful ones {solved.mean():.1f}.",
            advice="Reward the episode's outcome. Where every call that works is paid, "
            "long episodes and loops earn the most.",
        ),
    )


def pass_rates(episodes: pd.DataFrame) -> tuple[PassRate, ...]:
    """pass^k (Yao et al., 2024), as far as half of the repeated tasks were tried."""
    if "task_id" not in episodes:
        return ()
    judged = episodes[episodes["outcome"].notna()]
    tasks = (judged["outcome"] == "success").groupby(judged["task_id"])
    trials, wins = tasks.size().to_numpy(), tasks.sum().to_numpy()
    if not (trials > 1).any():
        return ()
    rates, chance = [], np.ones(len(trials))
    for k in range(1, min(_MOST_TRIALS, int(np.median(trials[trials > 1]))) + 1):
        chance = chance * np.maximum(wins - k + 1, 0) / np.maximum(trials - k + 1, 1)
        rates.append(PassRate(k, float(chance[trials >= k].mean()), int((trials >= k).sum())))
    return tuple(rates)
