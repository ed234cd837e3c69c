"""A project's report, as the file that the dashboard's button gives."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from rlboard.api.paths import V1
from rlboard.api.shapes import CurrentRuntime, ProjectName
from rlboard.questions.arenas import Selection
from rlboard.questions.reports import BuildReport, now
from rlboard.report.page import report_html
from rlboard.workspace import DEMO_PROJECT

router = APIRouter(prefix=V1)


@router.get("/report", response_class=HTMLResponse)
def report(
    runtime: CurrentRuntime,
    project: ProjectName,
    title: str = "",
    arena: Annotated[list[str] | None, Query()] = None,
) -> HTMLResponse:
    """With `arena`, which may be repeated, only the leaderboard of those battles."""
    leaderboards = (Selection(tuple(sorted(set(arena)))),) if arena else None
    snapshot = runtime.workspace.snapshot(project)
    for name in arena or ():
        snapshot.entry("battles", name)  # An unknown name is a 404.
    built = snapshot.ask(BuildReport(title, now(), leaderboards, arenas_only=bool(arena)))
    return HTMLResponse(report_html(built, simulated=project == DEMO_PROJECT))
