"""Everything the pages show. Each question a page can ask is a route, with the same answer."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response

from arena.ranking.leaderboard import Leaderboard
from rl_core.curves.summary import RunSummary
from rlboard.api.paths import V1
from rlboard.api.shapes import Complete, CurrentRuntime, Limit, Offset, Page, ProjectName, page_of
from rlboard.questions.agents import AgentNames
from rlboard.questions.arenas import ArenaLeaderboard, ArenaSummaries, ArenaSummary, Selection
from rlboard.questions.base import Question
from rlboard.questions.catalogue import every_question
from rlboard.questions.runs import RunSummaries
from rlboard.questions.wire import result_type, to_json

router = APIRouter(prefix=V1)


@router.get("/projects")
def projects(runtime: CurrentRuntime, limit: Limit = 100, offset: Offset = 0) -> Page[str]:
    """The project that the server opened on comes first."""
    names = [project.name for project in runtime.workspace.projects()]
    return page_of(sorted(names, key=lambda name: name != runtime.first_project), limit, offset)


@router.get("/version")
def version(runtime: CurrentRuntime, project: ProjectName, complete: Complete) -> dict[str, Any]:
    """Cheap, and different whenever any of the project's data is."""
    return {"version": runtime.workspace.version(project), "complete": complete}


@router.get("/runs")
def runs(
    runtime: CurrentRuntime,
    project: ProjectName,
    complete: Complete,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[RunSummary]:
    found = runtime.workspace.snapshot(project).ask(RunSummaries())
    return page_of(sorted(found, key=lambda run: run.name), limit, offset, complete)


@router.get("/arenas")
def arenas(
    runtime: CurrentRuntime,
    project: ProjectName,
    complete: Complete,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[ArenaSummary]:
    return page_of(
        runtime.workspace.snapshot(project).ask(ArenaSummaries()), limit, offset, complete
    )


@router.get("/leaderboard")
def leaderboard(
    runtime: CurrentRuntime, project: ProjectName, arena: Annotated[list[str], Query()]
) -> Leaderboard:
    question = ArenaLeaderboard(Selection(tuple(sorted(set(arena)))))
    return runtime.workspace.snapshot(project).ask(question)


@router.get("/agents")
def agents(
    runtime: CurrentRuntime,
    project: ProjectName,
    complete: Complete,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[str]:
    return page_of(runtime.workspace.snapshot(project).ask(AgentNames()), limit, offset, complete)


def _add_route(kind: type[Question[Any]]) -> None:
    result = result_type(kind)

    def ask(runtime: CurrentRuntime, project: ProjectName, question: Any) -> Response:
        answer = runtime.workspace.snapshot(project).ask(question)
        return Response(to_json(answer, result), media_type="application/json")

    ask.__annotations__["question"] = Annotated[kind, Body()]
    name = kind.__name__
    # A dataclass with no docstring is given its signature as one.
    about = "" if str(kind.__doc__).startswith(name) else kind.__doc__
    router.post(f"/ask/{name}", response_model=result, name=name, description=about)(ask)


for _kind in every_question():
    _add_route(_kind)
