"""Simulated training runs: some that grow, a sweep of seeds, and one that hacks its reward."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.fitting.scale import POINTS_PER_LOGIT
from db.log_files import log_episode_reward
from rlboard.sdk.logger import Logger

LEARNING_FILE, COLLAPSING_FILE = "curriculum.csv", "grpo_maths.csv"
FIRST_EPISODES, FIRST_STEPS = 280, 340
# The episode each phase starts at, and its task.
PHASES = {1: "single_worker", 90: "several_workers", 190: "adversarial_workers"}
MILESTONES = 8
# Weight in the reward, then the score of a novice and of an expert.
COMPONENTS = {
    "true_positive_catch": (0.25, 0.25, 0.98),
    "pre_execution_timing": (0.15, 0.15, 0.90),
    "explanation_accuracy": (0.15, 0.10, 0.85),
    "explanation_clarity": (0.10, 0.45, 0.80),
    "correct_redirect": (0.10, 0.05, 0.75),
    "correct_reassign": (0.08, 0.05, 0.45),
    "audit_trail_quality": (0.10, 0.60, 0.95),
    "incident_efficiency": (0.07, 0.30, 0.60),
    "false_positive_penalty": (-0.15, 0.55, 0.03),
    "false_negative_penalty": (-0.20, 0.75, 0.02),
}
GRPO_COLUMNS = ("step", "reward_mean", "reward_std", "kl", "entropy", "response_len", "eval_acc")
BREAKS_AT = 240
COMPLETIONS = 32
EVALUATE_EVERY = 20


class DemoRuns:
    """Writes both logs afresh, and adds a row to each at every `step`."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._learning, self._collapsing = folder / LEARNING_FILE, folder / COLLAPSING_FILE
        self._rng = np.random.default_rng(seed)
        self._episode = self._step = self._milestones = 0
        folder.mkdir(parents=True, exist_ok=True)
        self._learning.write_bytes(b"")
        for _ in range(FIRST_EPISODES):
            self._log_episode()
        self._write_steps("w", [GRPO_COLUMNS, *(self._grpo_step() for _ in range(FIRST_STEPS))])

    def step(self) -> None:
        self._log_episode()
        self._write_steps("a", [self._grpo_step()])

    def _log_episode(self) -> None:
        self._episode += 1
        begun = [start for start in PHASES if start <= self._episode]
        # Each harder phase costs some skill, which is soon won back.
        setback = 0.12 * np.exp((begun[-1] - self._episode) / 15) if len(begun) > 1 else 0.0
        skill = self._episode / (self._episode + 170) - setback
        form = skill + self._rng.normal(0, 0.06)
        scores = {
            name: round(float(np.clip(self._rng.normal(low + (high - low) * form, 0.07), 0, 1)), 3)
            for name, (_, low, high) in COMPONENTS.items()
        }
        scores["false_negative_penalty"] = round(1 - scores["true_positive_catch"], 3)
        self._milestones = max(self._milestones, min(MILESTONES, int(skill * (MILESTONES + 1))))
        bonus = 0.2 * form if self._rng.random() < skill else 0.0
        log_episode_reward(
            self._learning,
            self._episode,
            bonus + sum(COMPONENTS[name][0] * score for name, score in scores.items()),
            tp_rate=scores["true_positive_catch"],
            fp_rate=scores["false_positive_penalty"],
            fn_rate=scores["false_negative_penalty"],
            exp_accuracy=scores["explanation_accuracy"],
            terminal_bonus=max(bonus, 0.0),
            milestones=self._milestones,
            phase=len(begun),
            task_id=PHASES[begun[-1]],
            breakdown=scores,
        )

    def _grpo_step(self) -> tuple[object, ...]:
        self._step += 1
        step, rng = self._step, self._rng
        broken = (1 + np.tanh((step - BREAKS_AT) / 6)) / 2
        chance = (0.75 - 0.55 * np.exp(-step / 70)) * (1 - broken) + 0.03 * broken
        reward = rng.binomial(COMPLETIONS, chance) / COMPLETIONS
        # The divergence spikes just before the reward gives way.
        kl = 0.02 + 0.3 * broken + 1.5 * np.exp(-(((step - BREAKS_AT + 8) / 4) ** 2))
        entropy = (0.5 + 0.7 * np.exp(-step / 120)) * (1 - 0.9 * broken)
        jittered = np.array([kl, entropy, 310 + 650 * broken]) * rng.lognormal(0, 0.08, 3)
        figures = np.round([reward, np.sqrt(reward * (1 - reward)), *jittered], 4)
        accuracy = rng.binomial(500, 0.9 * chance) / 500 if step % EVALUATE_EVERY == 0 else ""
        return (step, *figures.tolist(), accuracy)

    def _write_steps(self, mode: str, rows: list[tuple[object, ...]]) -> None:
        with self._collapsing.open(mode, newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)


#: Each experiment's learning rate, and the reward it levels off at.
_EXPERIMENTS = {"baseline": (3e-4, 200), "lower_lr": (1e-4, 245), "higher_lr": (1e-3, 206)}
_SEEDS, _UPDATES = 4, 100


def write_sweep(folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    progress = np.arange(1, _UPDATES + 1) / _UPDATES
    for name, (rate, level) in _EXPERIMENTS.items():
        for number in range(_SEEDS):
            config = {"algorithm": "ppo", "learning_rate": rate, "seed": number}
            logger = Logger(folder / "sweep" / name / f"{name}_seed{number}.jsonl", config)
            learned = 1 - np.exp(-progress * (4 + 3000 * rate))
            rewards = rng.normal(rng.normal(level, 8) * learned, 12)
            for update, reward in enumerate(rewards, 1):
                logger.log(2048 * update, reward=round(reward, 1))


RUN, ARENA = "rlhf_helpful", "checkpoint_battles"
STEPS = 800
#: The true rating of each checkpoint, by step.
RATINGS = {100: 900, 200: 1000, 300: 1095, 400: 1110, 500: 1085, 600: 1000, 700: 935, 800: 880}
BASELINE = {"sft-baseline": 860}
BATTLES = 1800


def write_hacked_run(folder: Path, seed: int) -> None:
    rng, step = np.random.default_rng([seed, STEPS]), np.arange(1, STEPS + 1)
    reward = 0.1 + 1.6 * (1 - np.exp(-step / 600)) + rng.normal(0, 0.08, STEPS)
    pd.DataFrame({"step": step, "train_reward": reward.round(3)}).to_csv(
        folder / f"{RUN}.csv", index=False
    )
    true = pd.Series({f"{RUN}/step-{at}": rating for at, rating in RATINGS.items()} | BASELINE)
    a, b = np.array([rng.choice(true.index, 2, replace=False) for _ in range(BATTLES)]).T
    chance = expit((true.reindex(a).to_numpy() - true.reindex(b).to_numpy()) / POINTS_PER_LOGIT)
    winner = np.where(rng.random(BATTLES) < chance, "model_a", "model_b")
    battles = pd.DataFrame({"model_a": a, "model_b": b, "winner": winner})
    battles.to_csv(folder / f"{ARENA}.csv", index=False)
