"""A run's rollouts in a project: what they teach, and their text, which is fetched by row."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from db.decoding.corrections import Corrections
from db.decoding.table import Table, concatenate
from db.errors import InputError, NotFound
from db.readers.samples.rollouts import (
    ROLLOUTS,
    Records,
    RolloutLog,
    is_read_whole,
    parts_of_files,
    read_all,
    read_together,
)
from rl_core.curves.names import is_evaluation
from rl_core.curves.run import Run
from rl_core.finding import Finding
from rl_core.progress import stepping
from rl_core.reading import Reading
from rl_core.samples.explain import Explanation, explain_run
from rl_core.samples.rollouts import Rollouts, RunRollouts
from rl_core.typing import BoolArray, IntArray
from rlboard.engine.project import Entry, Project, digest

if TYPE_CHECKING:
    from db.store.scanning import StoredStretch

#: The stored records that give one batch.
Part = tuple["StoredStretch", ...]
#: The newest parts of a dataset may still grow, so they are added anew each time.
_UNSETTLED = 3


def rollouts_entry(project: Project, entry: Entry) -> Entry | None:
    """The dataset that holds the rollouts of a run's dataset: itself, another or none."""
    owned = (each for each in project.entries("rollouts") if each.owner == entry.home)
    return entry if entry.format == ROLLOUTS.name else next(owned, None)


def run_entries(project: Project) -> list[Entry]:
    """The logs of runs, and the rollouts that belong to none."""
    alone = (entry for entry in project.entries("rollouts") if not entry.owner)
    return [*project.entries("runs"), *alone]


def _parts(project: Project, entry: Entry) -> list[Part]:
    def listed() -> list[Part]:
        stretches = [stretch for stretch in project.stretches(entry) if stretch.chunks]
        files = read_together(stretches)

        def look(last: tuple["StoredStretch", bool] | None) -> tuple["StoredStretch", bool]:
            first = stretches[0]
            return last if last and last[0] == first else (first, is_read_whole(first.load()))

        if len(files) < len(stretches) and project.carry("read whole", entry, look)[1]:
            return files
        return [(stretch,) for stretch in stretches]

    return project.remember("parts", [entry], listed)


def _loaded(part: Part) -> Table:
    return concatenate([stretch.load() for stretch in part])


def stated_for(project: Project, entry: Entry) -> Corrections:
    """What is said of a dataset of rollouts, without loading its text."""
    parts = _parts(project, entry)
    return parts[0][0].conventions.corrections if parts else project.dataset(entry).corrections


def rollout_log(project: Project, entry: Entry) -> RolloutLog:
    """A new step costs only its own records."""

    def settle(
        last: tuple[Sequence[object], RolloutLog] | None,
    ) -> tuple[Sequence[object], RolloutLog]:
        done, log = last if last and last[0] == settled[: len(last[0])] else ((), RolloutLog())
        for part in stepping("reading rollouts", settled[len(done) :]):
            log = log.adding(_loaded(part))
        return settled, log

    def read() -> RolloutLog:
        if not parts:
            return read_all(project.dataset(entry))
        log = project.carry("settled rollouts", entry, settle)[1]
        for part in parts[len(settled) :]:
            log = log.adding(_loaded(part))
        return log

    parts = _parts(project, entry)
    settled = parts[:-_UNSETTLED]
    return project.remember("rollouts", [entry], read)


def with_skipped(found: Explanation, log: RolloutLog) -> Explanation:
    if not log.skipped:
        return found
    note = f"Records skipped: {len(log.skipped):,}. The first is {log.skipped[0]}."
    return replace(found, notes=(*found.notes, note))


@dataclass(frozen=True, eq=False)
class OfRun:
    """`run` is as its own log has it, or as the rollouts alone give it."""

    project: Project
    entry: Entry
    run: Run

    @cached_property
    def _evaluated_at(self) -> tuple[float, ...] | None:
        if not self.entry.owner:
            return None
        name = self.run.evaluation or next(filter(is_evaluation, self.run.metrics), None)
        return tuple(self.run.metrics[name].x.tolist()) if name else ()

    @cached_property
    def all(self) -> RunRollouts:
        def assemble() -> RunRollouts:
            log = rollout_log(self.project, self.entry)
            return log.assembled(self.entry.home, self._evaluated_at)

        return self.project.remember(("assembled", self._evaluated_at), [self.entry], assemble)

    @property
    def reading(self) -> Reading:
        return rollout_log(self.project, self.entry).reading(self.entry.name, self.all)

    def explanation(self) -> Explanation:
        def explain() -> Explanation:
            return with_skipped(explain_run("", self.all), rollout_log(self.project, self.entry))

        name = f"explanation {digest(self._evaluated_at)}"
        return replace(
            self.project.derived(self.entry, name, Explanation, explain), name=self.run.name
        )

    def texts(self, samples: Rollouts, places: IntArray) -> list[tuple[str, str]]:
        """The prompt and the completion of each."""
        found = [("", "")] * len(places)
        for records, own in self._records(samples, places):
            rows = samples.row[places[own]]
            cells = (
                column.take(rows).to_pylist() for column in (records.prompts, records.completions)
            )
            for index, prompt, completion in zip(own, *cells, strict=True):
                found[index] = (prompt or "", completion or "")
        return found

    def containing(self, samples: Rollouts, places: IntArray, text: str) -> BoolArray:
        """Whether each completion has the text, in any letter case, as it is or as JSON has it."""
        found = np.zeros(len(places), bool)
        for records, own in self._records(samples, places):
            for form in {text, json.dumps(text, ensure_ascii=False)[1:-1]}:
                has = pc.match_substring(records.completions, form, ignore_case=True).fill_null(
                    False
                )
                found[own] |= has.to_numpy()[samples.row[places[own]]]
        return found

    def _records(self, samples: Rollouts, places: IntArray) -> Iterator[tuple[Records, IntArray]]:
        """Each part that holds some of the samples, and which of `places` those are."""
        parts, batch = _parts(self.project, self.entry), samples.batch[places]
        order = np.argsort(batch, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(batch[order])) + 1) if len(order) else []
        roles = rollout_log(self.project, self.entry).roles
        for own in stepping("reading completions", groups):
            at = batch[own[0]]
            if parts:
                table = _loaded(parts[at])
            else:  # A file that is one JSON object may have no records but those inside it.
                files = read_together(self.project.dataset(self.entry).tables)
                table = next(islice(chain.from_iterable(map(parts_of_files, files)), at, None))
            yield Records.of(table, roles), own


def explanation_of(project: Project, entry: Entry, run: Run) -> Explanation | None:
    """None if the run has no rollouts that can be read. The Data page says why they cannot."""
    with suppress(InputError):
        if own := rollouts_entry(project, entry):
            return OfRun(project, own, run).explanation()
    return None


def of_run(project: Project, entry: Entry, run: Run) -> OfRun:
    if own := rollouts_entry(project, entry):
        return OfRun(project, own, run)
    raise NotFound(f"{run.name} has no rollouts.")


_SHOWN_BY = {
    "no_signal": "tied",
    "truncated_completions": "cut off",
    "length_growth": "longest",
    "length_reward": "longest",
    "repetition": None,
    "alike_answers": None,
}


def samples_view(finding: Finding) -> dict[str, str]:
    """The choices on the Training page that show the samples behind a finding, if any do."""
    if finding.kind == "suspected_hacking":
        return {"tab": "Rollouts"}
    if finding.kind not in _SHOWN_BY:
        return {}
    # Where no column says which were cut off, the longest were.
    is_by_length = finding.kind == "truncated_completions" and "len" in (finding.metric or "")
    show = "longest" if is_by_length else _SHOWN_BY[finding.kind]
    where: dict[str, str] = {"show": show} if show else {}
    if finding.at is not None:
        where["since"] = f"{finding.at:.15g}"
    return {"tab": "Rollouts", "view": "Groups", **where}
