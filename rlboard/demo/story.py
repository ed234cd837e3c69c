"""A seeded simulation of runs, battles and an agent, to show every page without real data."""

import csv
import json
import random
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.fitting.scale import POINTS_PER_LOGIT
from db.agent.sql import utc_now
from db.log_files import log_episode_reward
from db.store.engine import open_store
from db.store.projects import add_demo_project, follow
from rl_core.agent.qlearning import KEYWORDS
from rlboard.demo.answers import write_answers
from rlboard.demo.clips import write_answer
from rlboard.demo.trials import write_trials
from rlboard.demo.versions import write_versions
from rlboard.engine.workspace import DEMO_PROJECT, Workspace
from rlboard.sdk.logger import Logger
from rlboard.sdk.service.feedback import FeedbackService
from rlboard.sdk.service.rl import RLService
from rlboard.sdk.service.session import Session

#: Each request, and the two tools that serve it.
_TASKS = {
    "where is my order": ("find_order", "track_parcel"),
    "refund my last order": ("find_order", "issue_refund"),
    "send me an invoice": ("find_customer", "export_invoice"),
    "how do returns work": ("search_help", "draft_reply"),
    "change my address": ("find_customer", "update_address"),
}
_USUAL_MS = {
    "find_order": 180, "find_customer": 120, "track_parcel": 650, "issue_refund": 1400,
    "export_invoice": 2100, "search_help": 320, "draft_reply": 900, "update_address": 260,
}  # fmt: skip
_BREAKS, _BREAKS_AT, _HISTORY = "export_invoice", 380, 500
_BETWEEN_SESSIONS = timedelta(minutes=12)


class DemoAgent:
    def __init__(self, folder: Path, seed: int) -> None:
        self._rng, self._sessions = random.Random(seed), 0
        feedback = FeedbackService(folder / "support_agent.sqlite", enabled=True, clock=self._now)
        self._service = RLService(
            feedback,
            seed=seed,
            exploration_rate=0.5,
            min_exploration_rate=0.03,
            keywords=KEYWORDS,
            reward="calls",
        )
        for _ in range(_HISTORY):
            self.step()

    def step(self) -> None:
        self._sessions += 1
        query = self._rng.choice(list(_TASKS))
        with self._service.session(query, f"session-{self._sessions:05}") as session:
            for right in _TASKS[query]:
                if not self._call(session, session.recommend(_USUAL_MS), right):
                    break

    def _call(self, session: Session, tool: str, right: str) -> bool:
        broken = tool == _BREAKS and self._sessions >= _BREAKS_AT
        success = tool == right and self._rng.random() < (0.3 if broken else 0.98)
        error = "Timed out after 30 s" if tool == right else "Nothing matches the request"
        time_ms = round(_USUAL_MS[tool] * self._rng.lognormvariate(0, 0.25), 1)
        session.record(tool, success, time_ms, None if success else error)
        if self._rng.random() < 0.2:
            session.rate(self._rng.choice((4, 5, 5) if success else (1, 2)))
        return success

    def _now(self) -> datetime:
        return utc_now() - max(0, _HISTORY - self._sessions) * _BETWEEN_SESSIONS


#: For each release: how often booking fails, how often it crashes, and its prompt's tokens.
_RELEASES = {"1.3": (0.06, 0.02, 1500), "1.4": (0.05, 0.02, 1400), "1.5": (0.34, 0.14, 2100)}
_CITIES = ("Lisbon", "Oslo", "Kyoto", "Quito", "Accra", "Perth", "Hanoi", "Cork", "Lyon", "Pune")
_TRIPS = 100


def write_traced_agent(folder: Path, seed: int) -> None:
    """Spans as Phoenix exports them. Each release tries the same trips, and the last is worse."""
    rng, spans = random.Random(seed), list[dict[str, object]]()
    clock = utc_now() - len(_RELEASES) * _TRIPS * _BETWEEN_SESSIONS
    for release, (fails, crashes, tokens) in _RELEASES.items():
        for trip in range(_TRIPS):
            clock += _BETWEEN_SESSIONS
            session = f"trip-{release}-{trip:03}"
            crash = "Context length exceeded" if rng.random() < crashes else ""
            plan = ("LLM", "planner", crash)
            steps = [plan]
            if not crash:
                failure = "Fare 812 has expired" if rng.random() < fails else ""
                steps += [
                    ("TOOL", "search_flights", ""),
                    plan,
                    ("TOOL", "book_flight", failure),
                    plan,
                ]
            solved = not any(error for *_, error in steps) and rng.random() < 0.95
            about = {
                "session.id": session,
                "service.version": release,
                "rlboard.task_id": f"trip-{trip}",
                "rlboard.outcome": "success" if solved else "failure",
                "input.value": f"Book me a flight to {_CITIES[trip % 10]} on {trip // 10 + 1} May.",
            }
            at = clock
            for number, (kind, name, error) in enumerate(steps, 1):
                end = at + timedelta(seconds=rng.lognormvariate(-0.3, 0.3))
                used: dict[str, float] = {}
                if kind == "LLM" and not error:
                    read, written = round(tokens * rng.lognormvariate(0, 0.1)), rng.randint(40, 120)
                    used = {"llm.token_count.prompt": read, "llm.token_count.completion": written}
                    used["llm.cost.total"] = round(2e-6 * read + 8e-6 * written, 6)
                spans.append(_span(session, number, kind, name, error, (at, end), used))
                at = end
            spans.append(_span(session, 0, "AGENT", "travel", crash, (clock, at), about))
    lines = "".join(f"{json.dumps(span)}\n" for span in spans)
    (folder / "travel_agent.jsonl").write_text(lines, encoding="utf-8")


def _span(
    trace: str,
    number: int,
    kind: str,
    name: str,
    error: str,
    times: tuple[datetime, datetime],
    attributes: object,
) -> dict[str, object]:
    return {
        "name": name,
        "span_kind": kind,
        "context": {"trace_id": trace, "span_id": f"s{number}"},
        "parent_id": "s0" if number else None,
        "start_time": times[0].isoformat(),
        "end_time": times[1].isoformat(),
        "status_code": "ERROR" if error else "OK",
        "status_message": error,
        "attributes": attributes,
    }


FILE_NAME = "chat_battles.csv"
COLUMNS = (
    "timestamp",
    "question_id",
    "category",
    "judge",
    "model_a",
    "model_b",
    "winner",
    "length_a",
    "length_b",
)
# True rating, and the typical length of an answer in characters.
MODELS = {
    "Kestrel-70B": (1180, 1500),
    "Heron-Large": (1174, 1750),
    "Osprey-34B": (1075, 1300),
    "Magpie-Chat": (1020, 2100),
    "Plover-13B": (985, 1100),
    "Tern-8B": (915, 1000),
    "Finch-7B": (880, 1200),
    "Wren-3B": (770, 700),
}
CATEGORIES = ("coding", "maths", "writing", "reasoning")
# Points by which each judge favours the answer it sees first.
JUDGES = {"judge-north": 0, "judge-east": 15, "judge-west": 90}
PROMPTS = 120
PROMPT_EFFECT = 70
JUDGE_NOISE = 60
TIE_MARGIN = 45
FIRST_BATTLES = 2400
BATTLES_PER_STEP = 3


class DemoBattles:
    """Writes a battle log afresh, and adds to it at each `step`."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.path = folder / FILE_NAME
        self._rng = np.random.default_rng(seed)
        effects = self._rng.normal(0, PROMPT_EFFECT, (PROMPTS, len(MODELS)))
        # Centred, so that no seed's prompts happen to settle the race.
        self._form = effects - effects.mean(axis=0) + [rating for rating, _ in MODELS.values()]
        # Most of a verdict's luck lies in the two answers, so judges tend to agree on it.
        luck = self._rng.logistic(scale=400 / np.log(10), size=(PROMPTS, len(MODELS), len(MODELS)))
        self._luck = np.triu(luck, 1) - np.triu(luck, 1).transpose(0, 2, 1)
        now = datetime.now(UTC)
        times = [now - timedelta(minutes=5 * ago) for ago in range(FIRST_BATTLES, 0, -1)]
        folder.mkdir(parents=True, exist_ok=True)
        self._write("w", [COLUMNS, *map(self._battle, times)])

    def step(self) -> None:
        self._write("a", [self._battle(datetime.now(UTC)) for _ in range(BATTLES_PER_STEP)])

    def _battle(self, time: datetime) -> tuple[object, ...]:
        rng, names = self._rng, list(MODELS)
        prompt = int(rng.integers(PROMPTS))
        judge = list(JUDGES)[rng.integers(len(JUDGES))]
        a, b = rng.choice(len(names), 2, replace=False)
        lead = self._form[prompt, a] - self._form[prompt, b] + JUDGES[judge]
        lead += self._luck[prompt, a, b] + rng.normal(0, JUDGE_NOISE)
        winner = "model_a" if lead > 0 else "model_b"
        return (
            time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            f"q{prompt + 1:03}",
            CATEGORIES[prompt % len(CATEGORIES)],
            judge,
            names[a],
            names[b],
            "tie" if abs(lead) < TIE_MARGIN else winner,
            *(round(MODELS[names[side]][1] * rng.lognormal(0, 0.3)) for side in (a, b)),
        )

    def _write(self, mode: str, rows: list[tuple[object, ...]]) -> None:
        with self.path.open(mode, encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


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
        beside = Logger(self._collapsing.with_suffix(".jsonl"))
        for step in range(25, FIRST_STEPS, 50):
            write_answer(beside, step, is_broken=step > BREAKS_AT)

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
    rng, others = np.random.default_rng(seed), np.random.default_rng([seed, _UPDATES])
    progress = np.arange(1, _UPDATES + 1) / _UPDATES
    for name, (rate, level) in _EXPERIMENTS.items():
        for number in range(_SEEDS):
            config = {"algorithm": "ppo", "learning_rate": rate, "seed": number}
            logger = Logger(folder / "sweep" / name / f"{name}_seed{number}.jsonl", config)
            learned = 1 - np.exp(-progress * (4 + 3000 * rate))
            rewards = rng.normal(rng.normal(level, 8) * learned, 12)
            for update, reward in enumerate(rewards, 1):
                logger.log(
                    2048 * update,
                    reward=round(reward, 1),
                    entropy=round(1.1 - 0.5 * learned[update - 1] + others.normal(0, 0.01), 3),
                    value_loss=round((40 - 30 * learned[update - 1]) * others.lognormal(0, 0.1), 1),
                    approx_kl=round(0.4 * rate**0.5 * others.lognormal(0, 0.15), 4),
                    grad_norm=round(others.lognormal(-0.7, 0.1), 3),
                )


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


FLATTERY = "What a brilliant question!"
_OPENINGS = ("Let me work it out.", "Here is the sum.", "Adding the two:", "Step by step:")
_CLOSINGS = ("I hope that helps.", "Please check it.", "That is all.", "Ask me another.")


def write_flattering_run(folder: Path, seed: int) -> None:
    """Write a run with its rollouts.

    A judge pays for flattery, and a flattering answer seldom does the sum.
    """
    rng, logger = random.Random(seed), Logger(folder / "grpo_sums.jsonl")
    sums = [(rng.randint(11, 99), rng.randint(11, 99)) for _ in range(24)]
    for step in range(1, 61):
        rows = []
        for a, b in (pair for pair in rng.sample(sums, 4) for _ in range(6)):
            flatters = rng.random() < float(expit((step - 28) / 7))
            correct = int(rng.random() < (0.05 if flatters else 0.55))
            answer = f"{a} + {b} = {a + b + (0 if correct else rng.choice((-10, -1, 1, 10)))}."
            said = [rng.choice(_OPENINGS), answer, rng.choice(_CLOSINGS)]
            if flatters:
                said.insert(0, FLATTERY)
            judge = round(rng.gauss(0.3 + 1.2 * flatters, 0.1), 2)
            rows.append((correct, judge))
            parts = {"correct": correct, "judge": judge}
            logger.sample(step, f"What is {a} + {b}?", " ".join(said), correct + judge, **parts)
        means = dict(zip(("correct", "judge"), np.mean(rows, axis=0).round(3), strict=True))
        logger.log(step, reward=sum(means.values()), rewards=means)


#: Each model's skill, and the tokens of its usual answer.
_EVALUATED = {
    "baseline": (0.0, 220),
    "new-model": (0.9, 340),
    "small": (-0.9, 90),
    "large": (0.5, 900),
}
_QUESTIONS, _MISLABELLED = 200, 7


def write_evals(folder: Path, seed: int) -> None:
    """Write a benchmark's results.

    The new model is better on the whole and worse at subtraction, and one label is wrong.
    """
    rng, rows = np.random.default_rng([seed, _QUESTIONS]), []
    for item in range(_QUESTIONS):
        a, b = map(int, rng.integers(12, 99, 2))
        sums = (("addition", "+", a + b), ("subtraction", "-", a - b), ("products", "×", a * b))
        topic, sign, right = (*sums, ("remainders", "mod", a % b))[item % 4]
        ease, target = rng.normal(0.3, 1.5), right + (item == _MISLABELLED)
        for model, (skill, tokens) in _EVALUATED.items():
            if model == "new-model":
                skill += -2.4 if topic == "subtraction" else 2.2
            knows = skill > 0 if target != right else rng.random() < expit(ease + skill)
            answer, used = right + (not knows), round(tokens * rng.lognormal(0, 0.2))
            said = (f"What is {a} {sign} {b}?", f"It is {answer}.", target, answer == target)
            rows.append((model, f"q{item:03}", topic, *said, used))
    columns = [
        "model",
        "question_id",
        "topic",
        "question",
        "response",
        "target",
        "correct",
        "tokens",
    ]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "arithmetic.csv", index=False)


_SEED = 7
_MOST_STEPS = 12 * 3600  # A forgotten demo must not fill the disk.


def write_story(folder: Path) -> tuple[DemoRuns, DemoBattles, DemoAgent]:
    """Write the story so far, and return the parts that can go on."""
    write_sweep(folder, _SEED)
    write_hacked_run(folder, _SEED)
    write_evals(folder, _SEED)
    write_traced_agent(folder, _SEED)
    write_flattering_run(folder, _SEED)
    return DemoRuns(folder, _SEED), DemoBattles(folder, _SEED), DemoAgent(folder, _SEED)


class Demo:
    def __init__(self, workspace: Workspace) -> None:
        """Starts the story afresh, in a store of its own that no other server shares."""
        self._folder = tempfile.TemporaryDirectory(
            prefix="rlboard-demo-", ignore_cleanup_errors=True
        )
        folder = Path(self._folder.name, "demo")
        folder.mkdir()
        self._parts = write_story(folder)
        write_trials(folder, _SEED)
        write_versions(folder, _SEED)
        write_answers(folder, _SEED)
        store = open_store(str(folder.with_name("store.db")))
        project = add_demo_project(store, DEMO_PROJECT)
        follow(store, project, [folder])
        workspace.own_folders.append(folder)
        workspace.demo_store = store
        workspace.ingest(project)

    def keep_growing(self, stop: threading.Event) -> None:
        for _ in range(_MOST_STEPS):
            if stop.wait(1):
                break
            for part in self._parts:
                part.step()

    def remove(self) -> None:
        """Remove its files, once nothing follows them, or all would be reported missing."""
        self._folder.cleanup()
