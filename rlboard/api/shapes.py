"""What many routes take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from db.errors import NotFound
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


def _complete(request: Request, runtime: CurrentRuntime, project: Name | None = None) -> bool:
    """Asked before the route reads anything, so that a file which is read meanwhile is no lie."""
    try:
        complete = runtime.workspace.is_complete(project or runtime.first_project)
    except NotFound:  # A write creates it, and a read says that there is none.
        complete = True
    request.state.complete = complete
    return complete


#: False while some of the project's files have yet to be read.
Complete = Annotated[bool, Depends(_complete)]


def _project(runtime: CurrentRuntime, _: Complete, project: Name | None = None) -> str:
    return project or runtime.first_project


#: The project named in the query, else the one the server opened on.
ProjectName = Annotated[str, Depends(_project)]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: tuple[T, ...]
    total: int
    #: The `offset` of the next page, or None on the last.
    next_offset: int | None
    #: False while files are still being read, so that the list may lack some items.
    complete: bool = True


def page_of(items: Sequence[T], limit: int, offset: int, complete: bool = True) -> Page[T]:
    end = offset + limit
    return Page(tuple(items[offset:end]), len(items), end if end < len(items) else None, complete)
