"""The public routes that read a project, and the one that mutes a finding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from arena.ranking.leaderboard import Leaderboard
from db.errors import NotFound
from rl_core.curves.summary import RunSummary
from rlboard.engine.project import Project
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.agent.questions import AgentNames
from rlboard.kinds.arena.questions import ArenaLeaderboard, ArenaSummaries, ArenaSummary, Selection
from rlboard.kinds.base import Name
from rlboard.kinds.project.overview import MorningOverview, Tracked
from rlboard.kinds.project.report import BuildReport, now
from rlboard.kinds.training.media import stored_media
from rlboard.kinds.training.questions import RunSummaries
from rlboard.layout import code_version
from rlboard.render.html import report_html
from rlboard.server.paths import CODE_VERSION, JOBS, V1
from rlboard.server.runtime import Runtime

T = TypeVar("T")

Limit = Annotated[int, Query(ge=0, le=100_000)]
Offset = Annotated[int, Query(ge=0)]


async def _runtime(request: Request) -> Runtime:
    """FastAPI hands a plain function to a thread, which is slow on a busy server."""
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


async def _project(runtime: CurrentRuntime, _: Complete, project: Name | None = None) -> str:
    return project or runtime.first_project


#: The project named in the query, else the one the server opened on.
ProjectName = Annotated[str, Depends(_project)]


def _snapshot(runtime: CurrentRuntime, project: ProjectName) -> Project:
    return runtime.workspace.snapshot(project)


#: That project as it is now.
Snapshot = Annotated[Project, Depends(_snapshot)]


async def _body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: tuple[T, ...]
    total: int
    #: The `offset` of the next page, or None on the last.
    next_offset: int | None
    #: False while files are still being read, so that the list may lack some items.
    complete: bool = True


@dataclass(frozen=True)
class _Paging:
    limit: Limit = 100
    offset: Offset = 0

    def of(self, items: Sequence[T], complete: bool = True) -> Paged[T]:
        end = self.offset + self.limit
        next_offset = end if end < len(items) else None
        return Paged(tuple(items[self.offset : end]), len(items), next_offset, complete)


Paging = Annotated[_Paging, Depends()]

router = APIRouter(prefix=V1)


@router.get("/projects")
def projects(runtime: CurrentRuntime, paging: Paging) -> Paged[str]:
    """The projects' names. The one that the server opened on comes first."""
    names = [project.name for project in runtime.workspace.projects()]
    return paging.of(sorted(names, key=lambda name: name != runtime.first_project))


@router.get("/project-labels")
def project_labels(runtime: CurrentRuntime) -> dict[str, str]:
    """What the dashboard calls each project, by its name. A label can change; a name never does."""
    return runtime.workspace.labels()


@router.get("/version")
def version(
    runtime: CurrentRuntime, project: ProjectName, complete: Complete, response: Response
) -> dict[str, Any]:
    """A `version` that changes whenever the project's data does. It is cheap to ask for."""
    response.headers[CODE_VERSION] = code_version()
    response.headers[JOBS] = str(runtime.workspace.cache.workers.finished)
    return {"version": runtime.workspace.version(project), "complete": complete}


@router.get("/runs")
def runs(data: Snapshot, complete: Complete, paging: Paging) -> Paged[RunSummary]:
    """What `rlboard curve` gives for each run."""
    found = data.ask(RunSummaries())
    page = paging.of(sorted(found, key=lambda run: run.name), complete)
    items = (replace(run, media=stored_media(data, run.name)) for run in page.items)
    return replace(page, items=tuple(items))


@router.get("/arenas")
def arenas(data: Snapshot, complete: Complete, paging: Paging) -> Paged[ArenaSummary]:
    """Each arena in a sentence, with its numbers of battles and models."""
    return paging.of(data.ask(ArenaSummaries()), complete)


@router.get("/leaderboard")
def leaderboard(data: Snapshot, arena: Annotated[list[str], Query()]) -> Leaderboard:
    """What `rlboard rank` gives for `arena`, which may be repeated."""
    return data.ask(ArenaLeaderboard(_selection(arena)))


def _selection(arenas: Sequence[str]) -> Selection:
    return Selection(tuple(sorted(set(arenas))))


@router.get("/agents")
def agents(data: Snapshot, complete: Complete, paging: Paging) -> Paged[str]:
    """The names of the project's agents."""
    return paging.of(data.ask(AgentNames()), complete)


class Mute(BaseModel, extra="forbid"):
    key: Name
    muted: bool = True


@router.get("/findings")
def findings(data: Snapshot, complete: Complete, paging: Paging) -> Paged[Tracked]:
    """The findings, worst first, and then those resolved in the last seven days.

    A `status` is open, muted or resolved. `opened` and `resolved` are in seconds since 1970.
    """
    found = data.ask(MorningOverview()).findings
    return paging.of(found, complete)


@router.post("/mutes")
def mute(runtime: CurrentRuntime, data: Snapshot, sent: Mute) -> Mute:
    """Mute a finding by its key, or with `"muted": false` unmute it."""
    found = data.ask(MorningOverview()).findings
    if sent.key not in {tracked.finding.key for tracked in found}:
        raise NotFound(f"The project {data.name} has no finding with the key {sent.key!r}.")
    runtime.workspace.mute(data.name, sent.key, sent.muted)
    return sent


@router.get("/report", response_class=HTMLResponse)
def report(
    data: Snapshot, title: str = "", arena: Annotated[list[str] | None, Query()] = None
) -> HTMLResponse:
    """The report as HTML. With `arena`, which may be repeated, it has only that leaderboard."""
    leaderboards = (_selection(arena),) if arena else None
    for name in arena or ():
        data.entry("battles", name)  # An unknown name is a 404.
    built = data.ask(BuildReport(title, now(), leaderboards, arenas_only=bool(arena)))
    return HTMLResponse(report_html(built, simulated=data.name == DEMO_PROJECT))
