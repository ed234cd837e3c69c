"""Simulated runs. Each healthy one is a dict of columns, in which NaN is a gap."""

import numpy as np
from scipy.signal import lfilter

from rl_core.curves.names import component_name, evaluation_metric
from rl_core.curves.run import Run, Series


def noise(rng, n, correlation):
    """AR(1) with unit variance, past its start-up."""
    white = rng.normal(size=n + 100)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white)[100:]


def rolling(y, window):
    """The mean of the last `window` values, or of as many as there are."""
    return np.convolve(y, np.ones(window))[: len(y)] / np.minimum(np.arange(len(y)) + 1, window)


def every(k, y):
    return np.where(np.arange(len(y)) % k == 0, y, np.nan)


def as_run(columns, upto=None):
    """The first column is the reward, and steps count from 1."""
    metrics = {}
    for name, values in columns.items():
        y = np.asarray(values, float)[:upto]
        logged = ~np.isnan(y)
        metrics[name] = Series(np.flatnonzero(logged) + 1.0, y[logged])
    parts = {component_name(name): name for name in metrics if component_name(name)}
    return Run("run", "step", metrics, next(iter(metrics)), evaluation_metric(metrics), parts)


def grpo(rng, n=400, groups=8):
    """Pass-or-fail rewards on prompts of mixed difficulty, under TRL's names."""
    t = np.linspace(0, 1, n)
    skill = 0.25 + rng.uniform(0.2, 0.45) * (1 - np.exp(-rng.uniform(2, 8) * t))
    skill = skill + 0.015 * noise(rng, n, 0.9)
    chance = rng.beta(skill[:, None], 1 - skill[:, None], (n, groups))
    passed = rng.binomial(8, chance) / 8
    tidy = rng.binomial(8 * groups, 0.6 + 0.39 * t) / (8 * groups)
    scatter = 0.35 / np.sqrt(groups)
    return {
        "reward": passed.mean(axis=1) + 0.2 * tidy,
        "rewards/accuracy/mean": passed.mean(axis=1),
        "rewards/format/mean": tidy,
        "frac_reward_zero_std": (passed % 1 == 0).mean(axis=1),
        "eval_reward": every(20, rng.binomial(300, skill) / 300),
        "entropy": (0.3 + 0.7 * np.exp(-3 * t)) * np.exp(scatter * noise(rng, n, 0.5)),
        "kl": 0.15 * t**1.5 * np.exp(0.5 * noise(rng, n, 0.3)),
        "completions/mean_length": (300 + 200 * t) * np.exp(scatter * noise(rng, n, 0.3)),
        "completions/clipped_ratio": rng.binomial(8 * groups, 0.02 + 0.08 * t) / (8 * groups),
    }


def ppo(rng, n=400):
    """Stable-Baselines3's names, with its rolling mean over 100 episodes, five to a record."""
    t = np.linspace(0, 1, n)
    skill = 100 + 300 / (1 + np.exp(4 - rng.uniform(8, 25) * t)) + 15 * noise(rng, n, 0.9)
    reward = rolling(skill + 40 * rng.normal(size=n), 20)
    return {
        "rollout/ep_rew_mean": reward,
        "rollout/ep_len_mean": reward,
        "eval/mean_reward": every(10, skill + 30 * rng.normal(size=n)),
        "train/entropy_loss": -(0.2 + 0.49 * np.exp(-3 * t)) * np.exp(0.1 * noise(rng, n, 0.8)),
        "train/approx_kl": (0.008 + 0.01 * t) * np.exp(0.6 * noise(rng, n, 0.3)),
    }


def stalled(rng, n=400):
    """Nothing is learnt and nothing is wrong, so any swing is noise."""
    return {"reward": noise(rng, n, 0.7), "eval_reward": every(20, noise(rng, n, 0.7))}


HEALTHY_RUNS = {
    "GRPO": grpo,
    "GRPO, one group a step": lambda rng: grpo(rng, groups=1),
    "PPO": ppo,
    "stalled": stalled,
}

HEALTHY_CURVES = {
    "flat": lambda rng, t: noise(rng, len(t), 0.5),
    "flat and wandering": lambda rng, t: noise(rng, len(t), 0.9),
    "levels off": lambda rng, t: 3 * np.minimum(1, 3 * t) + noise(rng, len(t), 0.9),
    "pass or fail": lambda rng, t: (rng.random(len(t)) < 0.3 + 0.3 * t) * 1.0,
    "wild failures": lambda rng, t: np.where(rng.random(len(t)) < 0.05, -50, t),
    "mean of 20": lambda rng, t: rolling(rng.normal(size=len(t)), 20),
    "mean of 100": lambda rng, t: rolling(rng.normal(size=len(t)), 100),
    "full mean of 100": lambda rng, t: rolling(rng.normal(size=len(t) + 100), 100)[100:],
}
