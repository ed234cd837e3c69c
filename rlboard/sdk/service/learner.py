"""Record tool calls, and learn from their rewards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from db.agent.calls import Call, NewCall, add_call, session_calls, totals_of
from db.agent.episodes import add_episode, add_ngrams, add_shares, closed_through, latest_episode
from db.agent.learning import (
    QTable,
    add_metric,
    add_metrics,
    buffered_rewards,
    find_context,
    read_counters,
    save_context,
    save_counters,
    step_of,
    steps_by_id,
)
from db.agent.sql import Sql
from rl_core.agent.qlearning import EVERY, Context, draw_batch, ngrams
from rl_core.agent.values import Visit
from rlboard.sdk.service.tuning import Tuning

# Q-learning on the stored table. Each function works inside its caller's transaction.


class Learner:
    def __init__(self, tuning: Tuning, seed: int | None) -> None:
        self._tuning, self._rng = tuning, np.random.default_rng(seed)

    def update(self, sql: Sql, step: Visit) -> None:
        """Numbers the step, learns from it, and on every tenth replays a batch."""
        counters, table, tuning = read_counters(sql), QTable(sql), self._tuning
        step.id, step.per_star = int(counters["update_count"]) + 1, tuning.reward.per_star
        table.load([step.context_hash, step.next_context_hash])
        future = self._future(table, step)
        error = table.cell(step).visit(step, future, tuning.learning_rate)
        table.save()
        buffered = int(min(counters["replay_buffer_size"] + 1, tuning.replay_buffer_size))
        save_counters(sql, update_count=step.id, replay_buffer_size=buffered)
        tool = {"tool": step.tool_name}
        rate = ("exploration_rate", counters["exploration_rate"], None)
        add_metrics(sql, [("reward", step.reward, tool), ("td_error", abs(error), tool), rate])
        if step.id % EVERY == 0 and buffered >= tuning.batch_size > 0:
            self._replay(sql, table, buffered)

    def redirect(self, sql: Sql, step: Visit, next_hash: str | None, bonus: float = 0.0) -> None:
        """Correct a step, now that it is known what came after it."""
        if step.next_context_hash == next_hash and not bonus:
            return
        table, step.next_context_hash = QTable(sql), next_hash
        table.cell(step).revise(step, step.reward + bonus, self._future(table, step))
        table.save()

    def _replay(self, sql: Sql, table: QTable, buffered: int) -> None:
        buffer, size = buffered_rewards(sql, buffered), self._tuning.batch_size
        drawn = draw_batch([reward for _, reward in buffer], min(size, len(buffer)), self._rng)
        batch = steps_by_id(sql, [buffer[position][0] for position in drawn])
        table.load(key for step in batch for key in (step.context_hash, step.next_context_hash))
        errors, rate = [], self._tuning.learning_rate
        for step in batch:
            cell = table.cell(step)
            if cell.is_current(step):
                errors.append(abs(cell.learn(step, self._future(table, step), rate)))
        table.save()
        if errors:
            add_metrics(sql, [("batch_avg_td_error", sum(errors) / len(errors), None)])

    def _future(self, table: QTable, step: Visit) -> float:
        return self._tuning.discount_factor * table.best_next(step)


def apply_rating(sql: Sql, execution_id: int, rating: int) -> None:
    step = step_of(sql, execution_id)
    if step is None or step.rating == rating:
        return
    table, change = QTable(sql), step.per_star * (rating - (step.rating or 3))
    table.cell(step).revise(step, step.reward + change, step.future)
    step.rating = rating
    table.save()


def learn_sequence(sql: Sql, tools: Sequence[str], reward: float, outcome: str) -> int:
    """Learn from an episode's tools. Returns the id of the metric that holds the reward."""
    if keys := ngrams(tools):
        add_ngrams(sql, keys, reward / len(tools), outcome == "success")
    extra = {"outcome": outcome}
    metric_id = add_metric(sql, "episode_reward", reward, extra)
    add_metrics(sql, [("episode_length", len(tools), extra)])
    return metric_id


# Follow a session from call to call through the database alone, so any process can go on.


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
        before = find_context(sql, last.context_hash) if query is None and last else None
        if before:
            context = replace(context, keywords=before.keywords)
        if last:
            self._learner.redirect(sql, last, context.hash)
        execution_id, totals = add_call(sql, call)
        reward = self._tuning.reward.of_call(call.success, call.execution_time_ms, totals.usual_ms)
        # Until the next call or the episode's end says otherwise, the same request goes on.
        following = Context(context.keywords, call.tool_name, len(earlier) + 1)
        save_context(sql, context)
        step = Visit(0, execution_id, call.tool_name, context.hash, reward, following.hash)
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
        calls = open_calls(sql, session_id) if self._tuning.reward.of_outcome(outcome) else []
        if calls:
            self._end(sql, calls[-1], outcome)
        self._add(sql, session_id, tools, reward, outcome)

    def _add(
        self, sql: Sql, session_id: str, tools: Sequence[str], reward: float, outcome: str
    ) -> tuple[int, int | None]:
        """The ids of the episode, and of the metric that holds its reward."""
        episode_id = add_episode(sql, session_id, tools, reward, outcome)
        return episode_id, learn_sequence(sql, tools, reward, outcome) if self._enabled else None

    def _share(self, call: Call, step: Visit | None) -> tuple[int, int | None, float]:
        if step:
            return call.id, step.rating, step.per_star
        return call.id, call.user_rating, self._tuning.reward.per_star

    def _end(self, sql: Sql, last: Call, outcome: str) -> None:
        step = step_of(sql, last.id) if self._enabled else None
        if step:
            self._learner.redirect(sql, step, None, self._tuning.reward.of_outcome(outcome))

    def _reward(self, sql: Sql, call: Call) -> float:
        usual = totals_of(sql, call.tool_name).usual_ms
        weights = self._tuning.reward
        return weights.of_call(call.success, call.execution_time_ms, usual, call.user_rating)
