"""Q-learning from logged calls, with no agent running and nothing written."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rl_core.agent.context import Context
from rl_core.agent.log import COLUMNS, AgentLog
from rl_core.agent.qlearning import QLearning
from rl_core.agent.rewards import RewardWeights

NO_CONTEXTS = (
    "This log does not say what was asked in each call, so a context here is just the previous "
    "tool and the position in the session."
)
_OUTCOME_SIGNS = {"success": 1.0, "partial": 0.0, "failure": -1.0}


@dataclass(frozen=True)
class Recipe:
    """`outcome` is added to a solved episode's last call, and taken from a failed one's."""

    weights: RewardWeights = RewardWeights()  # noqa: RUF009
    rule: QLearning = QLearning()  # noqa: RUF009
    outcome: float = 0.0


@dataclass(frozen=True, eq=False)
class Steps:
    """The calls, session after session, with the context each was made in."""

    #: Adds `episode`, `context`, `last`, `usual_ms` and `outcome` (1, 0, -1 or NaN) to the calls.
    calls: pd.DataFrame
    contexts: dict[str, Context]
    knows_queries: bool


@dataclass(frozen=True, eq=False)
class Replayed:
    #: By context, then tool.
    values: dict[str, dict[str, float]]
    visits: Counter[tuple[str, str]]
    rewards: "pd.Series[float]"


def logged_steps(log: AgentLog) -> Steps:
    calls = log.calls.reset_index(drop=True)
    session = pd.factorize(calls["session_id"])[0]
    times = calls["execution_time_ms"].astype(float)
    by_tool, timed = calls["tool_name"], times.notna().astype(int)
    earlier = timed.groupby(by_tool).cumsum() - timed
    calls = calls.assign(
        # A call with no session is an episode by itself.
        episode=np.where(session < 0, len(calls) + calls.index, session),
        usual_ms=(times.fillna(0).groupby(by_tool).cumsum() - times.fillna(0)) / earlier,
        outcome=calls["session_id"].map(_outcomes(log)).astype(float),
    ).sort_values("episode", kind="stable")
    keys, contexts, knows_queries = _contexts(calls, log)
    last = calls["episode"] != calls["episode"].shift(-1)
    return Steps(calls.assign(context=keys, last=last), contexts, knows_queries)


def replay(steps: Steps, recipe: Recipe) -> Replayed:
    """Each episode is learned backwards, so that one pass carries its outcome to its start."""
    calls, rule = steps.calls, recipe.rule
    figures = calls[["success", "execution_time_ms", "usual_ms", "user_rating"]].astype(float)
    rows = figures.astype(object).where(figures.notna(), None).itertuples(index=False)
    rewards = pd.Series([recipe.weights.of_call(*row) for row in rows], calls.index, float)
    rewards += recipe.outcome * calls["outcome"].fillna(0) * calls["last"]
    order = np.lexsort((-np.arange(len(calls)), calls["episode"]))
    columns = (calls["context"], calls["tool_name"], calls["last"], rewards)
    values: dict[str, dict[str, float]] = {}
    visits: Counter[tuple[str, str]] = Counter()
    following: dict[str, float] = {}
    for context, tool, last, reward in zip(*(c.iloc[order].tolist() for c in columns), strict=True):
        options = values.setdefault(context, {})
        value = options.get(tool, 0.0)
        error = rule.td_error(value, reward, None if last else max(following.values()))
        options[tool], following = rule.updated(value, error), options
        visits[context, tool] += 1
    return Replayed(values, visits, rewards)


def with_learned_policy(log: AgentLog) -> AgentLog:
    """The log as it is if it has a policy, else with one learned from its calls."""
    if log.policy is not None:
        return log
    steps = logged_steps(log)
    learned = replay(steps, Recipe())
    rows = [
        (number, tool, context, learned.values[context][tool], visits, pd.NaT)
        for number, ((context, tool), visits) in enumerate(learned.visits.items(), 1)
    ]
    policy = pd.DataFrame(rows, columns=list(COLUMNS["policy"]))
    return replace(log, policy=policy, contexts={**log.contexts, **steps.contexts})


def _outcomes(log: AgentLog) -> dict[str, float | None]:
    if log.episodes is None:
        return {}
    pairs = zip(log.episodes["session_id"], log.episodes["outcome"], strict=True)
    return {session: _OUTCOME_SIGNS.get(outcome) for session, outcome in pairs}


def _contexts(calls: pd.DataFrame, log: AgentLog) -> tuple[list[str], dict[str, Context], bool]:
    sessions = calls.groupby("episode")
    query = sessions["query"].ffill() if "query" in calls else pd.Series(None, calls.index, "str")
    parts = (query.fillna(""), sessions["tool_name"].shift().fillna(""), sessions.cumcount())
    situations = list(zip(*(part.tolist() for part in parts), strict=True))
    made = {situation: Context.of(*situation) for situation in set(situations)}
    hashes = {situation: context.hash for situation, context in made.items()}
    keys = pd.Series([hashes[situation] for situation in situations], calls.index, "str")
    if stored := "context_hash" in calls and bool(calls["context_hash"].notna().any()):
        keys = calls["context_hash"].fillna(keys)
    contexts = {hashes[situation]: context for situation, context in made.items()}
    return keys.tolist(), contexts | dict(log.contexts), stored or bool(query.notna().any())
