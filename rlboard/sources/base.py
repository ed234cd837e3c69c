"""All that a page knows about where its data lives."""

from typing import Any, Protocol, TypeVar

from rlboard.questions.base import Question

R = TypeVar("R")


class Source(Protocol):
    def ask(self, question: Question[R]) -> R:
        """Raises `ValueError` or `StoreError`, worded for the user, if there is no answer."""

    def version(self, question: Question[Any]) -> str:
        """Cheap, and different whenever the answer may be."""

    def age(self, question: Question[Any]) -> float | None:
        """Seconds since the answer was worked out, if a newer one is on its way."""
