"""Tables of scores, as a kind."""

from rlboard.engine.project import Project
from rlboard.kinds.base import Kind, Page, Reporting


def _chapter(project: Project, report: Reporting) -> None:
    why = "a table of scores is not part of a report. See rlboard compare."
    report.left_out += (f"{entry.home}: {why}" for entry in project.entries("scores"))


KIND = Kind(
    pages=(Page("compare", "compare_arrows"),),
    formats=("scores",),
    how=(
        "Comparing needs several training runs, best with three or more seeds a side, or a table "
        "with `algorithm`, `task`, `seed` and `score`.",
        "rlboard runs/baseline runs/new_idea",
    ),
    chapter=_chapter,
)
