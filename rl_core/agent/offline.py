"""Q-learning from logged calls, and what another reward, rate or discount would have taught."""

from collections import Counter
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from rl_core.agent.log import COLUMNS, AgentLog, known
from rl_core.agent.qlearning import OUTCOMES, Context, QLearning, RewardWeights
from rl_core.wording import counted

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

    def of_outcome(self, outcome: str) -> float:
        return self.weights.of_outcome(outcome) + self.outcome * _OUTCOME_SIGNS[outcome]


@dataclass(frozen=True, eq=False)
class ReplayLog:
    """The calls, session after session, with the context each was made in."""

    #: Adds `episode`, `context`, `last`, `usual_ms` and `outcome` (1, 0, -1 or NaN) to the calls.
    calls: pd.DataFrame
    contexts: dict[str, Context]
    knows_queries: bool
    #: The log's episodes, whose rewards are those that it recorded.
    episodes: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Replayed:
    #: By context, then tool.
    values: dict[str, dict[str, float]]
    visits: Counter[tuple[str, str]]
    rewards: "pd.Series[float]"
    recipe: Recipe


def logged_steps(log: AgentLog) -> ReplayLog:
    calls = log.calls.reset_index(drop=True)
    session = pd.factorize(calls["session_id"])[0]
    times = calls["execution_time_ms"].astype(float)
    by_tool, timed = calls["tool_name"], times.notna().astype(int)
    earlier = timed.groupby(by_tool).cumsum() - timed
    usual = (times.fillna(0).groupby(by_tool).cumsum() - times.fillna(0)) / earlier
    calls = calls.assign(
        # A call with no session is an episode by itself.
        episode=np.where(session < 0, len(calls) + calls.index, session),
        # As in the episodes' rewards: a live agent knew only the calls before each.
        usual_ms=usual if log.origin == "agent" else times.groupby(by_tool).transform("mean"),
        outcome=calls["session_id"].map(_outcomes(log)).astype(float),
    ).sort_values("episode", kind="stable")
    keys, contexts, knows_queries = _contexts(calls, log)
    last = calls["episode"] != calls["episode"].shift(-1)
    return ReplayLog(calls.assign(context=keys, last=last), contexts, knows_queries, log.episodes)


def replay(steps: ReplayLog, recipe: Recipe) -> Replayed:
    """Learn Q-values from the logged calls.

    Each episode is learned backwards, so that one pass carries its outcome to its start.
    """
    calls, rule = steps.calls, recipe.rule
    figures = calls[["success", "execution_time_ms", "usual_ms", "user_rating"]].astype(float)
    rows = figures.astype(object).where(figures.notna(), None).itertuples(index=False)
    rewards = pd.Series([recipe.weights.of_call(*row) for row in rows], calls.index, float)
    paid = {_OUTCOME_SIGNS[outcome]: recipe.of_outcome(outcome) for outcome in OUTCOMES}
    rewards += calls["outcome"].map(paid).astype(float).fillna(0) * calls["last"]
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
    return Replayed(values, visits, rewards, recipe)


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
    policy = policy.astype({"action_value": float, "visit_count": int})  # Also with no call.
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
    stored = "context_hash" in calls and bool(calls["context_hash"].notna().any())
    if stored:
        keys = calls["context_hash"].fillna(keys)
    contexts = {hashes[situation]: context for situation, context in made.items()}
    return keys.tolist(), contexts | dict(log.contexts), stored or bool(query.notna().any())


_MOST_LISTED = 200
_MOST_DRAWN = 2000


@dataclass(frozen=True)
class Switch:
    """A context whose best tool changes. `lead` is the new best tool's over the old one."""

    context: str
    calls: int
    before: str
    after: str
    lead: float


@dataclass(frozen=True)
class Shift:
    tool: str
    context: str
    before: float
    after: float


@dataclass(frozen=True)
class WhatIf:
    """Both sides are replays of the same calls, so only the settings differ between them."""

    #: Those in which more than one tool was tried: no other can change its choice.
    contested: int
    changed: int
    #: The share of all calls that were made in a context that changes.
    share_of_calls: float
    switches: tuple[Switch, ...]
    shifts: tuple[Shift, ...]
    #: The mean reward of solved and of failed episodes, each before and after.
    solved: tuple[float | None, float | None]
    failed: tuple[float | None, float | None]
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        among = f"{counted(self.contested, 'context')} with a choice of tools"
        if not self.contested:
            return "No context has had more than one tool tried in it, so no choice can change."
        if not self.changed and self.contested == 1:
            return "The best tool would stay the same in the one context with a choice of tools."
        if not self.changed:
            return f"The best tool would stay the same in all {among}."
        return (
            f"The best tool would change in {self.changed:,} of {among}, "
            f"where {self.share_of_calls:.0%} of the calls were made."
        )

    def to_frame(self) -> pd.DataFrame:
        titles = ["Context", "Calls", "Best now", "Would be best", "Lead"]
        return pd.DataFrame(map(astuple, self.switches), columns=titles)


def what_if(steps: ReplayLog, before: Replayed, recipe: Recipe) -> WhatIf:
    after, calls = replay(steps, recipe), steps.calls["context"].value_counts()
    switches = []
    for key, count in calls.items():
        old, new = before.values[str(key)], after.values[str(key)]
        was, now = max(old, key=old.__getitem__), max(new, key=new.__getitem__)
        if new[now] > new[was]:
            switches.append(
                Switch(_named(steps, str(key)), int(count), was, now, new[now] - new[was])
            )
    shifts = (
        Shift(tool, _named(steps, key), before.values[key][tool], after.values[key][tool])
        for (key, tool), _ in before.visits.most_common(_MOST_DRAWN)
    )
    notes = list(_unlike_recorded(steps, before))
    if not steps.knows_queries:
        notes.append(NO_CONTEXTS)
    return WhatIf(
        contested=sum(len(options) > 1 for options in before.values.values()),
        changed=len(switches),
        share_of_calls=sum(switch.calls for switch in switches) / max(1, len(steps.calls)),
        switches=tuple(switches[:_MOST_LISTED]),
        shifts=tuple(shifts),
        solved=(_mean_reward(steps, before, "success"), _mean_reward(steps, after, "success")),
        failed=(_mean_reward(steps, before, "failure"), _mean_reward(steps, after, "failure")),
        notes=tuple(notes),
    )


def _named(steps: ReplayLog, key: str) -> str:
    return str(steps.contexts.get(key) or key[:12])


def _mean_reward(steps: ReplayLog, replayed: Replayed, outcome: str) -> float | None:
    """An episode that called no tool earns what its outcome pays."""
    chosen = steps.calls["outcome"] == _OUTCOME_SIGNS[outcome]
    earned = replayed.rewards[chosen].groupby(steps.calls["episode"][chosen]).sum().tolist()
    if steps.episodes is not None:
        own = steps.episodes["tool_sequence"][steps.episodes["outcome"] == outcome]
        earned += [replayed.recipe.of_outcome(outcome) for tools in own if not tools]
    return known(np.mean(earned)) if earned else None


def _unlike_recorded(steps: ReplayLog, now: Replayed) -> list[str]:
    episodes = steps.episodes
    if episodes is None:
        return []
    unlike = []
    for outcome, name in (("success", "solved"), ("failure", "failed")):
        recorded = known(episodes["episode_reward"][episodes["outcome"] == outcome].mean())
        replayed = _mean_reward(steps, now, outcome)
        if recorded is not None and replayed is not None and abs(recorded - replayed) > 0.15:
            unlike.append(f"{recorded:.1f} for a {name} episode, against {replayed:.1f} here")
    why = (
        "the agent used one session id for several episodes, which are replayed as one"
        if episodes["session_id"].duplicated().any()
        else "the agent scored its episodes in another way, or its reward or its calls have "
        "changed since"
    )
    note = (
        f"The Outcomes tab shows what the agent recorded: {'; '.join(unlike)}. The figures "
        "here are worked out from its logged calls with the starting weights. They differ because "
        f"{why}."
    )
    return [note] if unlike else []
