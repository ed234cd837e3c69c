"""The state an agent chooses a tool in."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

#: The FCCS agent's domain words. Another list gives other hashes.
KEYWORDS = (
    "dimension", "member", "account", "entity", "period", "scenario", "journal", "consolidation",
    "report", "data", "retrieve", "export", "import", "rule", "job", "status", "hierarchy",
    "balance", "currency",
)  # fmt: skip


@dataclass(frozen=True)
class Context:
    keywords: tuple[str, ...]
    #: Empty at the start of a session.
    previous_tool: str
    session_length: int

    @classmethod
    def of(
        cls,
        query: str | None,
        previous_tool: str | None = None,
        session_length: int = 0,
        vocabulary: Sequence[str] = KEYWORDS,
    ) -> "Context":
        """A query's first five words, and each word of `vocabulary` that occurs in it."""
        text = (query or "").lower()
        words = {*text.split()[:5], *(word for word in vocabulary if word in text)}
        return cls(tuple(sorted(words)), previous_tool or "", session_length)

    @property
    def hash(self) -> str:
        """The key of the context in `rl_policy`."""
        fields = {
            "keywords": self.keywords,
            "previous_tool": self.previous_tool,
            "session_length": self.session_length,
        }
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()

    def __str__(self) -> str:
        after = f"after {self.previous_tool}" if self.previous_tool else "no earlier call"
        words = f"[{', '.join(self.keywords)}], " if self.keywords else ""
        return f"{words}call {self.session_length + 1}, {after}"
