"""Tool-using agents, as a kind."""

from rl_core.spelling import alike_names_note
from rlboard.engine.project import Entry, Project
from rlboard.kinds.agent.questions import SummariseAgent, agent_log
from rlboard.kinds.base import Described, Kind, Named, Page, Remarks, Reporting, each_dataset
from rlboard.render.section import Chapter


def _describe(project: Project, entry: Entry) -> Described:
    summary = project.ask(SummariseAgent(entry.name))
    found = [
        (f, {"about": f.tool, "tool": f.tool} if f.tool else {"tab": "Outcomes"})
        for f in summary.findings
    ]
    return Described(entry, Named.of(entry), summary.headline, summary.executions, found)


def _remarks(project: Project, entry: Entry) -> Remarks:
    log = agent_log(project, entry.name)
    alike = alike_names_note(log.calls["tool_name"].dropna().unique(), "tools")
    return Remarks((*log.notes, *alike), log.skipped)


def _chapter(project: Project, report: Reporting) -> Chapter | None:
    from rlboard.kinds.agent.section import agent_chapter

    agents = [
        e for e in project.entries("agent") if report.answerable(project, SummariseAgent(e.name))
    ]
    report.sources += agents
    return agent_chapter(project, [entry.name for entry in agents])


KIND = Kind(
    pages=(Page("agent", "build"), Page("policy", "route")),
    formats=("agent",),
    how=(
        "This project has no agent. Name its SQLite file, or set `DATABASE_URL` in `.env`. "
        "The database is only ever read.",
        "rlboard agent.sqlite",
    ),
    selector="agent",
    describe=each_dataset("agent", _describe),
    remarks=_remarks,
    chapter=_chapter,
)
