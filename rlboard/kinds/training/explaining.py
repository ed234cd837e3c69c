"""What does the reward teach? The answer for files or a data frame, and how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import pandas as pd

from db.decoding.conventions import UNSTATED, Conventions, HowToRead, conventions_of
from db.errors import Failure, InputError, all_failed
from db.readers.samples.rollouts import ROLLOUTS, read_trainings
from db.readers.samples.trainings import SeveralTrainings
from plots.rollouts import phrase_chart
from plots.theme import PlotlyFigure
from rl_core.curves.story import beyond, told_as_one
from rl_core.curves.summary import summarise
from rl_core.reading import Reading
from rl_core.samples.explain import Explanation, explain_run
from rl_core.wording import counted, formatted, listed
from rlboard.engine.project import Entry, Logs, Project, open_data, paths_of
from rlboard.kinds.training.logs import ByRun, rows_of, run_log
from rlboard.kinds.training.rollouts import of_run, rollouts_entry, run_entries, with_skipped
from rlboard.render.section import Block, Chart, Figures, Findings, Notes, Section, Table, Text
from rlboard.render.shown import Shown

METHOD = (
    "A phrase, or an action such as a call of a tool, is listed if it has become more common "
    "during training, and if completions that contain it earn more than other completions of the "
    "same prompt and step, even after allowing for their length. That alone is not a problem: a "
    "healthy run also learns the format of its answers.",
)
_PHRASE_COLUMNS = (
    "“At first” and “Now” are the shares of completions that contain the phrase. “Earns” is the "
    "extra reward that they get over other completions of the same prompt."
)
_FIGURES = (
    "A group is the completions of one prompt at one step. It is tied if they all got the same "
    "reward, and then it teaches nothing. “Lately” is the last tenth of the run."
)
_WITHOUT_STEPS = (
    "These rollouts have no step, so nothing is said about change. A group is the completions of "
    "one prompt, and it is tied if they all got the same reward. “Earns” is the extra reward of "
    "completions with a phrase over others in their group, which need not be its effect."
)
_NONE = (
    "No rollouts were found. They need a step, a prompt, a completion and a reward, in JSON "
    "Lines, CSV or Parquet. Most trainers keep them beside the log, so try the run's folder. If "
    "yours have no step, name their file. If they are in a pickle, export those columns first: "
    "rlboard never loads pickles."
)


@dataclass(frozen=True, eq=False, repr=False)
class ShownExplanation(Shown, Explanation):
    """One run of what `rlboard.explain` returns."""

    def to_frame(self) -> pd.DataFrame:
        """Its phrases."""
        return phrase_frame(self)

    def plot(self) -> PlotlyFigure:
        """How its phrases spread. The chart has no line if none did."""
        return phrase_chart(self.phrases)

    def section(self) -> Section:
        return explanation_section(self)

    def __repr__(self) -> str:
        return f"<Explanation of {self.name}: {self.headline}>"


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Shown, ByRun[Explanation]):
    """What `rlboard.explain` returns: one for each run that has rollouts."""

    runs: tuple[Explanation, ...]
    failures: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = field(default=(), compare=False)

    @property
    def headline(self) -> str:
        return f"{counted(len(self), 'run')} have rollouts." if self.runs[1:] else self[0].headline

    def to_frame(self) -> pd.DataFrame:
        """The phrases of every run."""
        return pd.concat(phrase_frame(run).assign(Run=run.name) for run in self).reset_index(
            drop=True
        )

    def plot(self, run: int | str = 0) -> PlotlyFigure:
        """How the phrases of one run spread, by its name or position."""
        return phrase_chart(self[run].phrases)

    def section(self) -> Section:
        blocks: list[Block] = [Notes.of(self.failures)]
        for run in self:
            if len(self) > 1:
                blocks.append(Text(f"{run.name}. {run.headline}"))
            blocks += explanation_section(run).blocks
        return Section("Rollouts", self.headline, tuple(blocks), readings=self.readings)

    def __repr__(self) -> str:
        return f"<Explanations of {counted(len(self), 'run')}: {self.headline}>"


def explain(frame_or_path: Logs, **how: Unpack[HowToRead]) -> Explanations:
    """Say what the reward teaches, from the rollouts in a data frame, file, folder or list of them.

    A rollout is a completion that the model wrote in training, with its step, prompt and reward.
    The result has an entry for each run, whose `phrases` are those that earn extra reward and are
    spreading, or with no step, just earn it. Both have a `headline`, `to_frame()`, `plot()`,
    `to_markdown()` and `to_latex()`. The keywords say how the rollouts are read, as in
    `columns={"reward": "grade"}`. Raises `ValueError` if there are no rollouts.
    """
    return explain_files(frame_or_path, conventions_of("rollouts", how))


def explain_files(logs: Logs, conventions: Conventions = UNSTATED) -> Explanations:
    if conventions.corrections.better == "lower":
        raise InputError("Training raises a reward, so lower cannot be better among rollouts.")
    if isinstance(logs, pd.DataFrame):
        projects = [open_data(logs, "rollouts", force=ROLLOUTS, conventions=conventions)]
    else:
        projects = _opened(paths_of(logs), conventions)
    runs, readings, without = [], [], []
    failures = [failure for project in projects for failure in project.failures]
    for project in projects:
        for entry in run_entries(project):
            if not rollouts_entry(project, entry):
                without.append(entry.name)
                continue
            try:
                for explanation, reading in _explained(project, entry):
                    runs.append(explanation)
                    readings.append(reading)
            except InputError as error:
                failures.append(project.dataset(entry).failure(error))
    if not runs:
        # A table that was tried has said what it lacks.
        was_tried = len(projects) > 1 or isinstance(logs, pd.DataFrame)
        raise all_failed(failures, _NONE, "No rollouts were found." if was_tried else _NONE)
    if without:
        failures.append(Failure.of(f"No rollouts were found for {listed(without)}."))
    return Explanations(
        tuple(map(ShownExplanation.showing, runs)), tuple(failures), tuple(readings)
    )


def _explained(project: Project, entry: Entry) -> Iterator[tuple[Explanation, Reading]]:
    """The run, or each of the trainings that its rollouts hold."""
    try:
        own = of_run(project, entry, run_log(project, entry).runs[0])
        yield own.explanation().of_whole_run(rows_of(project, entry)[0].summary), own.reading
    except SeveralTrainings as several:
        dataset = project.dataset(rollouts_entry(project, entry) or entry)
        for part, log in read_trainings(dataset, several.trainings).items():
            name = f"{entry.name} {part}"
            found = log.assembled(dataset.home)
            explanation = with_skipped(explain_run(name, found), log)
            summary = explanation.added_to(summarise(found.as_run(name)))
            yield explanation.of_whole_run(summary), log.reading(name, found)


def _opened(paths: list[Path], conventions: Conventions) -> list[Project]:
    """A named table that neither shows rollouts nor is the log of some is tried as rollouts."""
    project = open_data(paths, "runs", conventions=conventions.meant_for(paths))
    used: set[Path] = set()
    for entry in (*project.entries("runs"), *project.entries("rollouts")):
        dataset = project.dataset(entry)
        if rollouts_entry(project, entry) or not dataset.format.is_general:
            used.update(table.path for table in dataset.tables)
    tried = [path for path in paths if path.is_file() and path not in (*used, *project.ignored)]
    if not tried:
        return [project]
    rest = [path for path in paths if path not in tried]
    return [
        open_data(rest, "runs", conventions=conventions.meant_for(paths)),
        open_data(tried, "rollouts", force=ROLLOUTS, conventions=conventions),
    ]


def phrase_frame(run: Explanation) -> pd.DataFrame:
    rows = [
        (p.text, p.part or "", p.since, p.share_start, p.share_now, p.earns) for p in run.phrases
    ]
    return pd.DataFrame(
        rows, columns=["Phrase", "Paid by", "Since step", "At first", "Now", "Earns"]
    )


def explanation_section(run: Explanation, findings: bool = True) -> Section:
    figures = {
        "Completions": f"{run.samples:,}",
        "Tied groups": formatted(run.tied_groups, ".0%"),
        "Tied, all right": formatted(run.all_right, ".0%"),
        "Tied, all wrong": formatted(run.all_wrong, ".0%"),
        "Tied lately": formatted(run.teaches_nothing, ".0%"),
        "Prompts never solved": f"{run.never_solved:,} of {run.prompts:,}",
        "Repetitive lately": formatted(run.repeating, ".0%"),
        "Cut off lately": formatted(run.truncated, ".0%"),
        "Length-reward correlation": formatted(run.length_correlation, "+.2f"),
    }
    formats = {"Since step": ".0f", "At first": ".0%", "Now": ".0%", "Earns": "+.3g"}
    phrases: Sequence[Block] = (
        Chart.of(f"Phrases that spread in {run.name}", phrase_chart, run.phrases),
        Table.of_frame(phrase_frame(run), "phrases", formats),
        Text(_PHRASE_COLUMNS, "caption"),
    )
    if run.lacks_steps:
        del figures["Tied lately"]
        figures = {name.removesuffix(" lately"): figure for name, figure in figures.items()}
        frame = phrase_frame(run).drop(columns=["Since step", "At first"])
        frame = frame.rename(columns={"Now": "Share"})
        phrases = (Table.of_frame(frame, "phrases", {"Share": ".0%", "Earns": "+.3g"}),)
    blocks = (
        *(phrases if run.phrases else ()),
        Figures.of(figures),
        Text(_WITHOUT_STEPS if run.lacks_steps else _FIGURES, "caption"),
        Findings(beyond(run.headline, told_as_one(run.findings)) if findings else ()),
        Notes.of(run.notes),
    )
    return Section(f"Rollouts of {run.name}", run.headline, blocks)
