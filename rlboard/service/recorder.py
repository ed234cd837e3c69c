"""Follow a session from call to call through the database alone, so any process can go on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from db.agent.calls import Call, NewCall, add_call, session_calls, totals_of
from db.agent.episodes import add_episode, add_shares, closed_through, latest_episode
from db.agent.qtable import find_context, save_context, step_of
from db.agent.sql import Sql
from rl_core.agent.qlearning import Context
from rl_core.agent.values import Step
from rlboard.service.learner import Learner, learn_sequence
from rlboard.service.tuning import Tuning


def open_calls(sql: Sql, session_id: str) -> list[Call]:
    """Those of the session's calls that no episode has closed."""
    return session_calls(sql, session_id, closed_through(sql, session_id))


class Recorder:
    def __init__(self, tuning: Tuning, learner: Learner, enabled: bool) -> None:
        self._tuning, self._learner, self._enabled = tuning, learner, enabled

    def call(self, sql: Sql, call: NewCall, query: str | None) -> int:
        if not self._enabled:
            return add_call(sql, call)[0]
        earlier = open_calls(sql, call.session_id)
        last = step_of(sql, earlier[-1].id) if earlier else None
        previous = earlier[-1].tool_name if earlier else None
        context = Context.of(query, previous, len(earlier), self._tuning.keywords)
        if query is None and last and (before := find_context(sql, last.context_hash)):
            context = replace(context, keywords=before.keywords)
        if last:
            self._learner.redirect(sql, last, context.hash)
        execution_id, totals = add_call(sql, call)
        reward = self._tuning.reward.of_call(call.success, call.execution_time_ms, totals.usual_ms)
        # Until the next call or the episode's end says otherwise, the same request goes on.
        following = Context(context.keywords, call.tool_name, len(earlier) + 1)
        save_context(sql, context)
        step = Step(0, execution_id, call.tool_name, context.hash, reward, following.hash)
        self._learner.update(sql, step)
        return execution_id

    def finalize(self, sql: Sql, session_id: str, outcome: str) -> dict[str, Any]:
        if calls := open_calls(sql, session_id):
            steps = [(call, step_of(sql, call.id)) for call in calls]
            reward = sum(step.reward if step else self._reward(sql, call) for call, step in steps)
            reward += self._tuning.reward.of_outcome(outcome)
            self._end(sql, calls[-1], outcome)
            ids = self._add(sql, session_id, [call.tool_name for call in calls], reward, outcome)
            add_shares(sql, *ids, [self._share(call, step) for call, step in steps])
        return latest_episode(sql, session_id) | {"already_finalized": not calls}

    def episode(
        self, sql: Sql, session_id: str, tools: Sequence[str], reward: float, outcome: str
    ) -> None:
        if self._tuning.reward.of_outcome(outcome) and (calls := open_calls(sql, session_id)):
            self._end(sql, calls[-1], outcome)
        self._add(sql, session_id, tools, reward, outcome)

    def _add(
        self, sql: Sql, session_id: str, tools: Sequence[str], reward: float, outcome: str
    ) -> tuple[int, int | None]:
        """The ids of the episode, and of the metric that holds its reward."""
        episode_id = add_episode(sql, session_id, tools, reward, outcome)
        return episode_id, learn_sequence(sql, tools, reward, outcome) if self._enabled else None

    def _share(self, call: Call, step: Step | None) -> tuple[int, int | None, float]:
        if step:
            return call.id, step.rating, step.per_star
        return call.id, call.user_rating, self._tuning.reward.per_star

    def _end(self, sql: Sql, last: Call, outcome: str) -> None:
        if self._enabled and (step := step_of(sql, last.id)):
            self._learner.redirect(sql, step, None, self._tuning.reward.of_outcome(outcome))

    def _reward(self, sql: Sql, call: Call) -> float:
        usual = totals_of(sql, call.tool_name).usual_ms
        weights = self._tuning.reward
        return weights.of_call(call.success, call.execution_time_ms, usual, call.user_rating)
