"""One request, from its first tool call to its outcome."""

import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar

from db.errors import InputError
from rl_core.agent.qlearning import OUTCOMES
from rl_core.agent.values import STRATEGIES
from rlboard.sdk.service import tuning
from rlboard.sdk.service.learner import open_calls

if TYPE_CHECKING:
    from rlboard.sdk.service.rl import RLService

Result = TypeVar("Result")


@dataclass
class Attempt:
    """A call under way. Setting `error` marks a failure that raised nothing."""

    result: Any = None
    error: str | None = None


class Session:
    """One request. It has an `id`, a `last_execution_id`, and a `query` that may be changed.

    Leaving its `with` block closes the episode, as a failure if the block raised or the last call
    failed.
    """

    def __init__(
        self, service: "RLService", query: str, session_id: str | None, strategy: str
    ) -> None:
        self.id = tuning.name("session_id", session_id or uuid.uuid4().hex)
        #: May be changed between calls, as the user says more.
        self.query = query
        self._service, self._strategy = service, tuning.one_of("strategy", strategy, STRATEGIES)
        self._episode: dict[str, Any] | None = None
        with service.feedback_service.database.read() as sql:
            earlier = open_calls(sql, self.id) if session_id else []
        self._tools = [call.tool_name for call in earlier]
        self.last_execution_id = earlier[-1].id if earlier else None
        self._succeeded = bool(earlier[-1].success) if earlier else True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._episode is None and (self._tools or kind):
            self.close("failure" if kind else None)

    def recommend(self, tools: Iterable[str]) -> str:
        """The tool to call next. Now and then it is another than the best, to learn about it."""
        selector, previous = self._service.tool_selector, self._tools[-1] if self._tools else None
        key = selector.create_context_hash(self.query, previous, len(self._tools))
        offered = tuning.tools("tools", tools)
        return selector.select_tool(key, offered, strategy=self._strategy, query=self.query)[0]

    def call(
        self, tool_name: str, function: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Result:
        """Run, time and record `function`. An exception is recorded as a failure, and raised."""
        with self.timed(tool_name, {"args": args, **kwargs} if args else kwargs) as attempt:
            attempt.result = result = function(*args, **kwargs)
        return result

    async def acall(
        self,
        tool_name: str,
        function: Callable[..., Awaitable[Result]],
        /,
        *args: Any,
        **kwargs: Any,
    ) -> Result:
        """`call` for a coroutine function."""
        with self.timed(tool_name, {"args": args, **kwargs} if args else kwargs) as attempt:
            attempt.result = result = await function(*args, **kwargs)
        return result

    @contextmanager
    def timed(self, tool_name: str, arguments: Any = None) -> Iterator[Attempt]:
        """Record the block as one call. Set `result` on what it gives, or `error` for a failure."""
        self._check_open()
        tuning.name("tool_name", tool_name)
        attempt, start = Attempt(), time.perf_counter()
        try:
            yield attempt
        except BaseException as error:
            attempt.error = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise
        finally:
            elapsed, success = (time.perf_counter() - start) * 1000, attempt.error is None
            self.record(tool_name, success, elapsed, attempt.error, arguments, attempt.result)

    def record(
        self,
        tool_name: str,
        success: bool,
        execution_time_ms: float | None = None,
        error_message: str | None = None,
        arguments: Any = None,
        result: Any = None,
    ) -> int:
        """Record a call that was run and timed elsewhere, and return its id."""
        self._check_open()
        self.last_execution_id = self._service.record_call(
            self.id,
            tool_name,
            success,
            execution_time_ms,
            self.query,
            error_message,
            arguments=arguments,
            result=result,
        )
        self._tools.append(tool_name)
        self._succeeded = success
        return self.last_execution_id

    def rate(self, rating: int, feedback: str | None = None) -> None:
        """Rate the latest call from 1 to 5."""
        if self.last_execution_id is None:
            raise InputError(f"Session {self.id} has no call to rate yet.")
        self._service.feedback_service.add_user_feedback(self.last_execution_id, rating, feedback)

    def close(self, outcome: str | None = None) -> dict[str, Any]:
        """Close the episode, once. Without an `outcome`, the last call decides."""
        if self._episode is None:
            outcome = outcome or ("success" if self._succeeded else "failure")
            if not self._tools:
                reward = self._service.tuning.reward
                paid = reward.of_outcome(tuning.one_of("outcome", outcome, OUTCOMES))
                self._service.log_episode(self.id, [], paid, outcome)
            self._episode = self._service.finalize_session(self.id, outcome)
        return self._episode

    def _check_open(self) -> None:
        if self._episode is not None:
            raise InputError(f"Session {self.id} is closed. Start a new one for further calls.")
