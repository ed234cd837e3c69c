"""Questions and results as JSON."""

from functools import cache
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter

from rlboard.questions.base import Question


def result_type(question: type[Question[Any]]) -> Any:
    """The `R` of a class declared as `Question[R]`."""
    for ancestor in question.__mro__:
        for base in vars(ancestor).get("__orig_bases__", ()):
            origin = get_origin(base)
            if isinstance(origin, type) and issubclass(origin, Question):
                return get_args(base)[0]
    raise TypeError(f"{question.__name__} does not declare its result, as Question[Result].")


def to_json(value: Any, kind: Any = None) -> bytes:
    declared: Any = kind or type(value)
    return _adapter(declared).dump_json(value)


def from_json(kind: Any, text: bytes | str) -> Any:
    return _adapter(kind).validate_json(text)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
