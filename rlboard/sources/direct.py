"""The source that computes beside the data."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from rlboard.memo import Memo
from rlboard.questions.base import Question
from rlboard.sources.snapshot import Snapshot

R = TypeVar("R")


@dataclass(frozen=True)
class DirectSource:
    snapshot: Callable[[], Snapshot]
    memo: Memo

    def ask(self, question: Question[R]) -> R:
        if not question.kept:
            return self.snapshot().ask(question)
        return self.memo.get_without_waiting(*self.snapshot().recipe(question))

    def version(self, question: Question[Any]) -> str:
        key, version, _ = self.snapshot().recipe(question)
        kept = self.memo.peek(key)
        # A slow answer arrives some time after its data did.
        return f"{version}/{kept.version}" if kept and self.memo.is_slow(kept) else version

    def age(self, question: Question[Any]) -> float | None:
        key, version, _ = self.snapshot().recipe(question)
        kept = self.memo.peek(key)
        behind = kept is not None and kept.version != version and self.memo.is_slow(kept)
        return time.time() - kept.finished if kept and behind else None
