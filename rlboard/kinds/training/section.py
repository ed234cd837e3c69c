"""The chapter on training runs."""

from collections.abc import Set
from dataclasses import replace

from plots.training import component_heatmap, overlay_chart, panel_chart, reward_and_ratings
from rl_core.curves.checkpoints import RatedRun, standing
from rl_core.curves.lens import Panel, RunView
from rl_core.curves.listing import Listing, RunRow
from rl_core.curves.wording import number, position, title
from rlboard.engine.project import Project
from rlboard.kinds.training.questions import ListRuns, OverlayRuns, RatedCheckpoints, RunChart
from rlboard.kinds.training.table import RUN_WORD_COLUMNS, run_columns, unchecked_notes
from rlboard.render.section import (
    Block,
    Chapter,
    Chart,
    Figures,
    Findings,
    Notes,
    Section,
    Table,
    Text,
)

#: A run's charts add up to a few hundred kilobytes.
MOST_CHARTED, MOST_OVERLAID, MOST_OPEN = 30, 20, 6

#: How the figures were worked out, for a reader who has never used rlboard.
_METHOD = (
    "A run is judged by its training reward. The verdict says where it is now, from its last "
    "third: improving, declining, on a plateau, or collapsed when most of what it had gained is "
    "lost and stays lost. With too few values or too much noise, it is unclear.",
    "A trend counts only if it is more than noise explains, allowing for neighbouring values being "
    "alike. No rule depends on the reward's scale: each threshold is a share of the run's own "
    "range or a multiple of its own noise.",
    "Findings come from checks for known ways to fail, such as a jump in KL, entropy running out, "
    "or evaluation falling while reward rises. A finding is evidence to look at, not proof. "
    "A check that lacks its columns does not run, and is listed as not checked.",
    "Figures cover every finite value, less any that a restart replaced. Charts of long runs show "
    "fewer points, chosen so that spikes survive.",
)

_CHECKPOINTS = (
    "Where a run's checkpoints have battled in an arena, their ratings, from all of its battles, "
    "are drawn under the reward. A rating that clearly falls while the reward climbs suggests that "
    "the run has found something that the reward pays for and the judges do not."
)


def training_chapter(data: Project, hidden: Set[str]) -> Chapter | None:
    """The checkpoints of a run are left out if one of them is among the `hidden` models."""
    listing = data.ask(ListRuns())
    rows = listing.rows
    if not rows:
        return None
    sections = [_all_runs(data, listing)] if len(rows) > 1 else []
    is_few = len(rows) <= MOST_OPEN
    for place, row in enumerate(rows):
        is_open = place < MOST_OPEN and (row.is_troubled or is_few)
        if place < MOST_CHARTED:
            sections.append(replace(_run(data, row, is_few, hidden), folded=not is_open))
        elif row.summary.findings or row.is_troubled:
            found = (Findings(row.summary.findings),)
            sections.append(Section(row.name, row.summary.headline, found, folded=True))
    return Chapter(
        "Training",
        (listing.headline if len(rows) > 1 else rows[0].summary.headline,),
        tuple(sections),
        _METHOD + (_CHECKPOINTS,) * bool(data.ask(RatedCheckpoints()).rated),
        Notes.of(unchecked_notes([row.summary for row in rows]), "Not checked in training"),
    )


def _all_runs(data: Project, listing: Listing) -> Section:
    rows, alike = listing.rows, listing.alike[:MOST_OVERLAID]
    table = Table.of(run_columns([row.summary for row in rows]), RUN_WORD_COLUMNS)
    blocks: list[Block] = [replace(table, curves=tuple(row.sparkline for row in rows))]
    if len(alike) > 1:
        some = f"{len(alike)} of the {len(rows):,} runs, which share an x axis and a reward. "
        chart = overlay_chart(data.ask(OverlayRuns(tuple(sorted(alike)))))
        caption = some * (len(alike) < len(rows)) + "Long runs are drawn as rolling averages."
        blocks.append(Chart.of("The runs together", chart, caption))
    if len(rows) > MOST_CHARTED:
        rest = f"The first {MOST_CHARTED} runs of the table have charts below. Of the others, "
        blocks.append(Text(rest + "those with findings are listed without.", "caption"))
    return Section("All runs", listing.headline, tuple(blocks))


def _run(data: Project, row: RunRow, every_panel: bool, hidden: Set[str]) -> Section:
    view, summary = data.ask(RunChart(row.name)), row.summary
    rated = [
        each
        for each in data.ask(RatedCheckpoints()).of(row.name)
        if hidden.isdisjoint(checkpoint.model for checkpoint in each.checkpoints)
    ]
    verdicts = (("Verdict", title(summary.verdict)), ("Overall trend", title(summary.trend)))
    blocks: list[Block] = [
        Figures(verdicts + view.statistics),
        Chart.of(f"{view.reward.label} of {row.name}", reward_and_ratings(view, rated)),
        Findings(summary.findings),
        *(block for each in rated for block in _checkpoints(each)),
    ]
    for panel in view.panels:
        if every_panel or _is_evidence(view, panel):
            blocks.append(Chart.of(panel.title, panel_chart(view, panel, 260), place="half"))
    if view.heatmap:
        heatmap = component_heatmap(view, view.heatmap)
        caption = "Values as logged, so a bright penalty is a large one."
        blocks.append(Chart.of("Reward components", heatmap, caption, "folded"))
    return Section(row.name, summary.headline, tuple(blocks))


def _checkpoints(rated: RatedRun) -> list[Block]:
    rows = tuple(
        (
            *(c.model, standing(c), position(c.step), f"{c.rating:.0f}", c.interval),
            "–" if c.reward is None else number(c.reward),
        )
        for c in rated.checkpoints
    )
    headers = ("Checkpoint", "Standing", "Step", "Rating", "95% interval", "Reward")
    return [Text("Checkpoints", "heading"), Text(rated.headline), Table(headers, rows, left=2)]


def _is_evidence(view: RunView, panel: Panel) -> bool:
    shown = {found.metric for found in view.summary.findings} - {None, view.summary.metric}
    names = {name for metric in shown for name in (metric, title(str(metric)))}
    return any(line.label in names for line in panel.lines)
