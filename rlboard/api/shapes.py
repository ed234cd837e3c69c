"""What many routes take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from rlboard.runtime import Runtime

T = TypeVar("T")

Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$"
    ),
]
Limit = Annotated[int, Query(ge=0, le=100_000)]
Offset = Annotated[int, Query(ge=0)]


def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]


def _project(runtime: CurrentRuntime, project: Name | None = None) -> str:
    return project or runtime.first_project


#: The project named in the query, else the one the server opened on.
ProjectName = Annotated[str, Depends(_project)]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]
    total: int
    #: The `offset` of the next page, or None on the last.
    next_offset: int | None


def page_of(items: Sequence[T], limit: int, offset: int) -> Page[T]:
    end = offset + limit
    return Page(tuple(items[offset:end]), len(items), end if end < len(items) else None)
