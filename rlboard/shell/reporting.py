"""The button that downloads a report."""

from rlboard.questions.arenas import Selection
from rlboard.questions.reports import BuildReport, now
from rlboard.report.page import report_html
from rlboard.shell.downloads import offer
from rlboard.shell.viewer import viewer
from rlboard.sources.remote import waiting
from rlboard.workspace import DEMO_PROJECT

#: Another server may have every run to read and every arena to rank.
_PATIENCE_SECONDS = 120


def report_button(selection: Selection | None = None) -> None:
    """A report on the whole project, or one leaderboard. Nothing is built until it is clicked."""
    source, simulated = viewer().source, viewer().project == DEMO_PROJECT
    leaderboards = None if selection is None else (selection,)

    def build() -> bytes:
        question = BuildReport("", now(), leaderboards, arenas_only=selection is not None)
        with waiting(_PATIENCE_SECONDS):
            return report_html(source.ask(question), simulated)

    name = "report.html" if selection is None else "leaderboard.html"
    offer("Report (HTML)", build, name, "text/html")
