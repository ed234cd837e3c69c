"""Q-learning on the stored table. Each function works inside its caller's transaction."""

from collections.abc import Sequence

import numpy as np

from db.agent.episodes import add_ngrams
from db.agent.progress import add_metric, add_metrics, read_counters, save_counters
from db.agent.qtable import QTable, buffered_rewards, step_of, steps_by_id
from db.agent.sql import Sql
from rl_core.agent.qlearning import EVERY, draw_batch, ngrams
from rl_core.agent.values import Step
from rlboard.service.tuning import Tuning


class Learner:
    def __init__(self, tuning: Tuning, seed: int | None) -> None:
        self._tuning, self._rng = tuning, np.random.default_rng(seed)

    def update(self, sql: Sql, step: Step) -> None:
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

    def redirect(self, sql: Sql, step: Step, next_hash: str | None, bonus: float = 0.0) -> None:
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
        errors = [
            abs(cell.learn(step, self._future(table, step), self._tuning.learning_rate))
            for step in batch
            if (cell := table.cell(step)).is_current(step)
        ]
        table.save()
        if errors:
            add_metrics(sql, [("batch_avg_td_error", sum(errors) / len(errors), None)])

    def _future(self, table: QTable, step: Step) -> float:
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
    """Returns the id of the metric that holds the reward."""
    if keys := ngrams(tools):
        add_ngrams(sql, keys, reward / len(tools), outcome == "success")
    extra = {"outcome": outcome}
    metric_id = add_metric(sql, "episode_reward", reward, extra)
    add_metrics(sql, [("episode_length", len(tools), extra)])
    return metric_id
