"""Simulated votes of a model judge and of people, on the same answers."""

import numpy as np
import pandas as pd

from tests.arena.named import from_names

POINTS = 400 / np.log(10)


def judged_votes(seed, ratings=None, bias=None, battles=1000, checked=150, noise=0.8, per_prompt=1):
    """People vote exactly as `ratings` say. The judge sees their margin, plus `bias` and `noise`.

    Two people each judge the first `checked` battles, and nine tenths of a margin is common to all.
    """
    ratings, rng = ratings or {"old": 1025, "new": 975}, np.random.default_rng(seed)
    bias = {"new": 170} if bias is None else bias
    names = np.array(list(ratings))
    prompt = np.arange(battles) // per_prompt
    a = rng.integers(len(names), size=prompt[-1] + 1)
    b = (a + rng.integers(1, len(names), size=len(a))) % len(names)
    luck = rng.logistic(size=len(a))[prompt]
    a, b = a[prompt], b[prompt]
    true, extra = (np.array([d.get(n, 0) for n in names]) / POINTS for d in (ratings, bias))

    def votes(judge, rows, margin):
        columns = {"question_id": prompt, "turn": np.arange(battles) % per_prompt, "judge": judge}
        columns |= {"model_a": names[a], "model_b": names[b]}
        columns["winner"] = np.where(margin + true[a] - true[b] > 0, "model_a", "model_b")
        for side, model in (("a", a), ("b", b)):
            columns[f"answer_{side}"] = [
                f"Answer {m} to {p}" for m, p in zip(model, prompt, strict=True)
            ]
        return pd.DataFrame(columns)[:rows]

    parts = [
        votes("llm_judge", battles, luck + extra[a] - extra[b] + rng.normal(0, noise, battles))
    ]
    for first in (1, 3):
        own = np.where(rng.random(battles) < 0.9, luck, rng.logistic(size=battles))
        parts.append(votes([f"person{first + n % 2}" for n in range(battles)], checked, own))
    return pd.concat(parts, ignore_index=True)


def as_battles(votes):
    columns = votes[["question_id", "turn", "judge"]].astype(str)
    roles = {"prompt": "question_id", "judge": "judge"}
    won = votes.winner == "model_a"
    return from_names(votes.model_a, votes.model_b, won, None, columns, roles)
