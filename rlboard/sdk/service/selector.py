"""Pick the next tool, sometimes to find out more about it."""

import random
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from math import tanh
from typing import Any

from db.agent.calls import tool_records
from db.agent.learning import (
    count_selection,
    evidence,
    find_context,
    read_counters,
    save_counters,
    selection_counts,
)
from db.agent.sql import AgentDatabase
from db.errors import InputError
from rl_core.agent.qlearning import Context
from rl_core.agent.recommend import Belief, beliefs, recommend
from rl_core.agent.values import STRATEGIES, epsilon_greedy, thompson, upper_bounds
from rlboard.sdk.service import tuning as checks
from rlboard.sdk.service.tuning import Tuning

_REMEMBERED = 10_000


class ToolSelector:
    """Picks the next tool, by what has been learned and by the exploration rate."""

    def __init__(
        self, database: AgentDatabase, tuning: Tuning, enabled: bool, seed: int | None
    ) -> None:
        self._database, self._tuning, self._enabled = database, tuning, enabled
        self._rng, self._lock = random.Random(seed), threading.Lock()
        # A hash cannot be reversed, so its words wait here for the update that stores them.
        self._contexts: OrderedDict[str, Context] = OrderedDict()

    def create_context_hash(
        self, user_query: str | None = "", previous_tool: str | None = None, session_length: int = 0
    ) -> str:
        """The key of the context that a query, the previous tool and the position make up."""
        previous = checks.name("previous_tool", previous_tool) if previous_tool else None
        length = checks.count("session_length", session_length)
        context = Context.of(checks.text(user_query), previous, length, self._tuning.keywords)
        key = context.hash
        with self._lock:
            self._contexts[key] = context
            self._contexts.move_to_end(key)
            if len(self._contexts) > _REMEMBERED:
                self._contexts.popitem(last=False)
        return key

    def select_tool(
        self,
        context_hash: str,
        available_tools: Sequence[str],
        rl_policy: Mapping[str, float] | None = None,
        use_ucb: bool = True,
        *,
        strategy: str | None = None,
        query: str = "",
    ) -> tuple[str, bool]:
        """The tool, and whether it was picked to explore.

        `rl_policy` maps "tool:context_hash" to values that stand in for the learned ones.
        `query` is the whole request, of which a new context can use more than its hash kept.
        """
        chosen = strategy or ("ucb" if use_ucb else "epsilon_greedy")
        checks.one_of("strategy", chosen, STRATEGIES)
        tools = checks.tools("available_tools", available_tools)
        if not tools:
            raise InputError("available_tools is empty, so there is no tool to select.")
        held = self.beliefs(context_hash, query, tools)
        given = None
        if rl_policy:
            given = {tool: rl_policy.get(f"{tool}:{context_hash}", 0.0) for tool in tools}
        values = given or {found.tool_name: found.confidence for found in recommend(held)}
        if not self._enabled:
            return max(values, key=values.__getitem__), False
        with self._database.write() as sql:
            counters = read_counters(sql)
            rate, total = counters["exploration_rate"], counters["total_selections"] + 1
            if chosen == "thompson":
                tool = thompson({b.tool_name: (b.wins, b.losses) for b in held}, self._rng)
                explored = False
            else:
                counts = selection_counts(sql) if given else {}
                scores = self._bounds(held, given, counts) if chosen == "ucb" else values
                tool, explored = epsilon_greedy(scores, rate, self._rng)
            count_selection(sql, tool)
            save_counters(sql, exploration_rate=self._tuning.decayed(rate), total_selections=total)
        return tool, explored or values[tool] < max(values.values())

    def get_exploration_stats(self) -> dict[str, Any]:
        """How much it explores.

        The keys are `current_exploration_rate`, `initial_exploration_rate`, `total_selections` and
        `tool_selection_counts`.
        """
        with self._database.read() as sql:
            counters, counts = read_counters(sql), selection_counts(sql)
        return {
            "current_exploration_rate": counters["exploration_rate"],
            "initial_exploration_rate": counters["initial_exploration_rate"],
            "total_selections": int(counters["total_selections"]),
            "tool_selection_counts": counts,
        }

    def remembered(self, context_hash: str) -> Context | None:
        return self._contexts.get(context_hash)

    def beliefs(self, context_hash: str, query: str, tools: Sequence[str] | None) -> list[Belief]:
        checks.name("context_hash", context_hash, 64)
        with self._database.read() as sql:
            context = self.remembered(context_hash) or find_context(sql, context_hash)
            rows, records = evidence(sql, context_hash, context), tool_records(sql)
        return beliefs(context_hash, context, query, rows, records, tools, self._tuning.min_samples)

    def _bounds(
        self, held: Sequence[Belief], given: Mapping[str, float] | None, counts: Mapping[str, int]
    ) -> dict[str, float]:
        if given:  # Such values come without visits or a scale.
            shares = {tool: (1 + tanh(value / 10)) / 2 for tool, value in given.items()}
            visits = {tool: float(counts.get(tool, 0)) for tool in given}
        else:
            shares = {belief.tool_name: belief.share for belief in held}
            visits = {belief.tool_name: belief.visits_here for belief in held}
        return upper_bounds(shares, visits, self._tuning.ucb_c)
