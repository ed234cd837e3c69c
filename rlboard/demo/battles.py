"""A simulated arena: eight invented models, two of them in a close race for first place."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

FILE_NAME = "chat_battles.csv"
COLUMNS = (
    *("timestamp", "question_id", "category", "judge"),
    *("model_a", "model_b", "winner", "length_a", "length_b"),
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
