"""The findings of the Overview page, and muting them."""

from fastapi import APIRouter
from pydantic import BaseModel

from db.errors import NotFound
from rlboard.api.paths import V1
from rlboard.api.shapes import (
    Complete,
    CurrentRuntime,
    Limit,
    Name,
    Offset,
    Page,
    ProjectName,
    page_of,
)
from rlboard.questions.overview import MorningOverview, Tracked

router = APIRouter(prefix=V1)


class Mute(BaseModel, extra="forbid"):
    key: Name
    muted: bool = True


@router.get("/findings")
def findings(
    runtime: CurrentRuntime,
    project: ProjectName,
    complete: Complete,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[Tracked]:
    """Worst first, and then those resolved in the last seven days."""
    found = runtime.workspace.snapshot(project).ask(MorningOverview()).findings
    return page_of(found, limit, offset, complete)


@router.post("/mutes")
def mute(runtime: CurrentRuntime, project: ProjectName, sent: Mute) -> Mute:
    """Mute a finding by its key, or with `"muted": false` unmute it."""
    found = runtime.workspace.snapshot(project).ask(MorningOverview()).findings
    if sent.key not in {tracked.finding.key for tracked in found}:
        raise NotFound(f"The project {project} has no finding with the key {sent.key!r}.")
    runtime.workspace.mute(project, sent.key, sent.muted)
    return sent
