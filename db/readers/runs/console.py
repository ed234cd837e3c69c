"""A console or Slurm log: which of its figures are metrics, and which counts the steps."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.console import ERROR, SYNTAX, has_log_name
from db.decoding.printed_lines import BAR, is_counter, is_goal
from db.decoding.table import Table, concatenate
from db.errors import InputError
from db.readers.dataset import Dataset, Format, file_label
from db.readers.runs.any_log import is_played
from db.readers.runs.assembly import RunLog
from db.readers.runs.columns import Part, by_launch, launch_note, part_names
from db.readers.runs.tagged import assemble_tags, rows_by_tag
from rl_core.curves import names
from rl_core.curves.names import RECORD_NUMBER
from rl_core.curves.recognition import (
    counts_turns,
    has_row_for_each_turn,
    metric_doubt,
    single_turns_doubt,
    turns_doubt,
)
from rl_core.curves.run import Run, beginnings
from rl_core.reading import Doubt, Reading
from rl_core.spelling import column_key
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import words

_OF_BASELINES = ("time/total_timesteps", "misc/total_timesteps", "total_timesteps")
_PROSE_NAMES = frozenset({"readme", "note", "changelog", "todo", "license", "example", "doc"})
_NEARLY_ALL = 0.9
_LONGEST_DEMO, _FEWEST_FOR_CURVE = 200, 10
#: So many figures nearly always show what a long log is.
_TELLING = 100_000


class _Figures:
    """Those of one log. A record is known by its first line, counted on through rotations."""

    def __init__(self, table: Table) -> None:
        self.record = lines = table.lines
        if (is_rotated := lines[1:] < lines[:-1]).any():
            self.record = lines + np.cumsum(np.r_[0, np.where(is_rotated, lines[:-1], 0)])
        self.value = table.cells["value"].to_numpy()
        self._of_tool = table.cells["text"].is_valid().to_numpy()
        self.all = rows_by_tag(table.cells["tag"]) if len(table) else {}
        errors = self.all.pop(ERROR, np.empty(0, np.intp))
        #: The last line of a traceback, if the job printed no figure after it.
        self.error: str | None = None
        if len(errors) and errors[-1] == len(table) - 1:
            self.error = table.cells["text"][-1].as_py()
        self.metrics = self._metrics()
        self._drop_single_turns()

    def _metrics(self) -> dict[str, IntArray]:
        """A figure that is printed once is a setting or a remark.

        Beside a tool's own records, the rest is chatter, unless it alone has a reward.
        """
        every = {tag: rows for tag, rows in self.all.items() if not tag.startswith(BAR)}
        own = {tag: rows[self._of_tool[rows]] for tag, rows in every.items()}
        recurring, own_recurring = (
            {tag: rows for tag, rows in found.items() if len(rows) > 1} for found in (every, own)
        )
        reward = names.training_reward(recurring)
        longest = max(map(len, own_recurring.values()), default=0)
        only_chatter_has_it = reward and 2 * len(recurring[reward]) >= longest
        if any(map(is_goal, own_recurring)) and (
            names.training_reward(own_recurring) or not only_chatter_has_it
        ):
            single = {tag for tag, rows in own.items() if len(rows) and names.is_evaluation(tag)}
            return {tag: rows for tag, rows in own.items() if tag in single or len(rows) > 1}
        return recurring if any(not is_counter(tag) for tag in recurring) else every

    def _drop_single_turns(self) -> None:
        """Beside the reward of each episode, that of each of its turns is chatter."""
        rewards = [tag for tag in self.metrics if names.training_reward([tag])]
        counters = list(filter(names.counts_episodes, self.metrics))
        if len(rewards) < 2 or not counters:
            return
        counter = max(counters, key=lambda tag: len(self.metrics[tag]))
        episodes = {tag: self.at(counter, self.record[self.metrics[tag]]) for tag in rewards}
        of_turns = [tag for tag, x in episodes.items() if has_row_for_each_turn(counter, x)]
        if len(of_turns) < len(rewards):
            self.metrics = {tag: rows for tag, rows in self.metrics.items() if tag not in of_turns}

    def lead(self) -> str | None:
        figures = {tag: len(rows) for tag, rows in self.metrics.items() if not is_counter(tag)}
        most = max(figures.values(), default=0)
        frequent = [tag for tag, count in figures.items() if 50 * count >= most]
        curves = (tag for tag in frequent if not self.is_remark(tag))
        goal = names.default_metric(curves) or names.default_metric(frequent)
        return goal or max(figures, key=figures.__getitem__, default=None)

    def is_remark(self, tag: str) -> bool:
        """Whether it is printed a few times between two steps, as closing tests are."""
        records = self.record[self.metrics[tag]]
        if not 1 < len(records) < _FEWEST_FOR_CURVE:
            return False
        counters = [c for c, rows in self.all.items() if is_counter(c) and np.ptp(self.value[rows])]
        return bool(counters) and all(len(np.unique(self.at(c, records))) == 1 for c in counters)

    def earlier_reward(self, lead: str) -> str | None:
        """One that was taken for chatter, but had a longer curve before `lead` first appeared."""
        own = self.metrics[lead]
        return names.training_reward(
            tag
            for tag, rows in self.all.items()
            if tag not in self.metrics
            and len(rows) > max(len(own), _FEWEST_FOR_CURVE)
            and rows[-1] < own[0]
        )

    @property
    def has_begun(self) -> bool:
        """Whether it shows a step of training, and not only the settings of a job."""
        counters = [rows for tag, rows in self.all.items() if is_counter(tag)]
        counted = self.record[np.concatenate([np.empty(0, np.intp), *counters])]
        goals = (rows for tag, rows in self.all.items() if is_goal(tag))
        if any(len(np.unique(self.value[r])) > 1 or self.record[r[0]] in counted for r in goals):
            return True
        named = (self.value[rows] for tag, rows in self.all.items() if names.x_candidates([tag]))
        return any(len(np.unique(values)) > 2 for values in named)

    def at(self, counter: str, records: IntArray) -> FloatArray:
        """Its value in each of some ascending records, or else the last printed before."""
        rows = self.metrics.get(counter, self.all[counter])
        starts = np.searchsorted(records, self.record[rows])
        lasting = np.diff(starts, prepend=0, append=len(records))
        return np.repeat(np.r_[np.nan, self.value[rows]], lasting)

    def without_redraws(self, rows: IntArray) -> IntArray:
        """A progress bar is drawn many times at one position, and the last counts."""
        bars = [tag for tag in self.all if tag.startswith(BAR)]
        if not bars:
            return rows
        position = np.full(len(rows), np.nan)
        for bar in bars:
            on_bar = np.isin(self.record[rows], self.record[self.all[bar]])
            position[on_bar] = self.at(bar, self.record[rows[on_bar]])
        kept: IntArray = rows[np.append(position[1:] != position[:-1], True) | self._of_tool[rows]]
        return kept


def _axis(figures: _Figures, leading: IntArray) -> tuple[str, FloatArray, str]:
    """The name of x, its value for each figure, and how it was found."""
    named = names.x_candidates(figures.metrics)
    epochs = [tag for tag in named if "epoch" in words(tag)]
    bars = [tag for tag in figures.all if tag.startswith(BAR)]
    ranked = [*(t for t in _OF_BASELINES if t in named), *(t for t in named if t not in epochs)]
    values = {tag: figures.at(tag, leading) for tag in (*ranked, *bars[:50], *epochs)}
    moves = {t: np.diff(x) for t, x in values.items() if np.isfinite(x).mean() >= _NEARLY_ALL}

    def outer(tag: str) -> str | None:
        """The counter that goes up whenever this one starts again."""
        falls = moves[tag] < 0
        around = (t for t in moves if falls.any() and (moves[t][falls] != 0).mean() >= _NEARLY_ALL)
        # `epochs: 50` is the planned length of each launch.
        counters = (t for t in around if words(t) != words(tag) and "total" not in words(t))
        return next((t for t in counters if (moves[t] < 0).sum() < falls.sum()), None)

    def found(tag: str, x: FloatArray, more: str = "") -> tuple[str, FloatArray, str]:
        is_bar = tag.startswith(BAR)
        source = "the progress bar" if is_bar else tag
        return "step" if is_bar else tag, x, f"the x axis is taken from {source}{more}"

    rising = {t: (move > 0).mean() if len(move) else 1.0 for t, move in moves.items()}
    # Going back to the very start is what the next training does, however short they are.
    setbacks = {t: ((moves[t] < 0) & (values[t][1:] != values[t][0])).sum() for t in moves}
    climbing = [t for t in moves if rising[t] > 3 * setbacks[t] / len(leading)]
    plain = [tag for tag in climbing if not outer(tag)]
    for tag in plain:
        if rising[tag] >= _NEARLY_ALL:
            return found(tag, figures.at(tag, figures.record))
    for tag in moves:
        if rising[tag] > 0.5 and (around := outer(tag)):
            inner, turn = (figures.at(each, figures.record) for each in (tag, around))
            length = np.nanmax(values[tag]) + (np.nanmin(values[tag]) == 0 and tag not in bars)
            x = (turn - np.nanmin(values[around])) * length + inner
            return found(tag, x, f", counted on through each {around}")
    for tag in plain:
        if rising[tag] > 0.5 or (tag not in bars and not (values[tag] % 1 > 0).any()):
            return found(tag, figures.at(tag, figures.record))
    for tag in names.x_candidates(tag for tag in figures.all if tag not in figures.metrics):
        if len(leading) > 1 and (np.diff(figures.at(tag, leading)) > 0).all():
            return found(tag, figures.at(tag, figures.record))
    order = np.searchsorted(leading, figures.record, side="right").astype(float)
    return RECORD_NUMBER, order, "no figure counts its steps, so its records are numbered"


def steps_across(old: Table, new: Table) -> tuple[FloatArray, FloatArray] | None:
    """The steps of a log's records, and the other steps of those that were printed afterwards.

    None if nothing counts its steps.
    """
    alone = _Figures(old)
    if (lead := alone.lead()) is None:
        return np.empty(0), np.empty(0)
    x_name = _axis(alone, alone.record[alone.metrics[lead]])[0]
    if x_name == RECORD_NUMBER:
        return None
    lines = pc.add(new.cells["step"], pc.max(old.cells["step"]))
    later = replace(new, cells=new.cells.set_column(1, "step", lines))
    both = _Figures(concatenate([old, later]))
    rows = both.metrics.get(lead, both.all[lead])
    name, steps, _ = _axis(both, both.record[rows])
    if name != x_name:  # Its counter started again.
        return np.empty(0), np.empty(0)
    rows = rows[np.isfinite(steps[rows])]
    before, after = steps[rows[rows < len(old)]], steps[rows[rows >= len(old)]]
    # Until the counter is printed again, a record has the last step from before.
    return before, after[after != before[-1]] if len(before) else after


class _Launches(NamedTuple):
    """The trainings in a log, each with a table of its values by step."""

    parts: list[Part]
    tables: list[Table]
    x_name: str
    records: int
    #: Why a run must not be judged unasked, if there is a reason.
    doubt: Callable[[Run], Doubt | None]


def read(dataset: Dataset, x: str | None = None) -> RunLog:
    (table,) = dataset.tables
    found = _launches(table, x)
    x = None if x is None or column_key(x) == column_key(found.x_name) else x
    runs = []
    run_names = part_names(dataset.name, found.parts)
    for name, part, own in zip(run_names, found.parts, found.tables, strict=True):
        alone = replace(dataset, name=name, tables=(own,))
        (run,) = assemble_tags(alone, {}, x, step_name=found.x_name).runs
        runs.append(replace(run, doubt=found.doubt(run), part=part.key, closed=part.closed))
    every_note = dict.fromkeys(note for run in runs for note in run.notes)
    reading = Reading("", rows=found.records, basis={"x": "name"})
    return RunLog(tuple(runs), dataset.skipped, tuple(every_note), reading)


def _launches(table: Table, x: str | None) -> _Launches:
    figures = _Figures(table)
    if figures.error and not figures.has_begun:
        raise InputError(f"{table.path}: the job died before its first step. {figures.error}")
    if (lead := figures.lead()) is None:
        raise InputError(
            f"{table.path}: no line of it has a named figure, such as `step=3 reward=5`."
        )
    metrics = {tag: figures.without_redraws(rows) for tag, rows in figures.metrics.items()}
    x_name, steps, how = _axis(figures, figures.record[metrics[lead]])
    leading = np.zeros(len(table), np.bool_)
    leading[metrics[lead]] = True
    counter, counted_steps = x_name, steps
    own = next((tag for tag in metrics if x and column_key(tag) == column_key(x)), x_name)
    if own != x_name:
        x_name, steps, how = own, figures.at(own, figures.record), f"the x axis is taken from {own}"
    metrics.pop(x_name, None)
    if counter != RECORD_NUMBER and not figures.is_remark(lead):
        # Several values at one step would be told as a change.
        metrics = {
            tag: rows
            for tag, rows in metrics.items()
            if not (figures.is_remark(tag) and np.ptp(figures.value[rows]))
        }
    is_kept = _without_repeats(figures, metrics.values(), x_name, steps)
    rows = np.flatnonzero(is_kept)
    records = int(np.count_nonzero(np.diff(figures.record[rows], prepend=-1)))
    cells = table.cells.select(["wall_time", "tag", "value"]).append_column("step", pa.array(steps))
    parts = [Part({}, rows)]
    is_of_turns = _follows_turns(figures, counter, counted_steps[leading])
    if not is_of_turns:
        parts = by_launch(parts[0], counted_steps, leading)
    notes = (f"it was read as printed output, and {how}.", *launch_note(parts, counter))
    if figures.error:
        notes += (f"it ends with an error. {figures.error}",)
    tables = []
    for part in parts:
        span = slice(part.rows[0], part.rows[-1] + 1) if len(part.rows) else slice(0, 0)
        own_cells = cells[span].filter(is_kept[span])  # Unlike `take`, this joins no chunks first.
        tables.append(replace(table, cells=own_cells, lines=table.lines[part.rows], notes=notes))
    earlier = figures.earlier_reward(lead)
    is_of_a_turn = names.is_reward(lead) and has_row_for_each_turn(counter, counted_steps[leading])

    def doubt(run: Run) -> Doubt | None:
        if is_of_turns:
            return turns_doubt(counter, run.reward)
        if is_of_a_turn:
            return single_turns_doubt(counter, lead)
        if earlier and not run.doubt:
            return _earlier_training_doubt(earlier, run.reward)
        return run.doubt

    return _Launches(parts, tables, x_name, records, doubt)


def _without_repeats(
    figures: _Figures, metrics: Iterable[IntArray], x_name: str, steps: FloatArray
) -> BoolArray:
    """Mark the metrics' rows. A line that is printed again, as by each process, is one record."""
    counted = figures.record[figures.all.get(x_name, [])]
    is_kept = np.zeros(len(steps), np.bool_)
    for rows in metrics:
        at, value = steps[rows], figures.value[rows]
        again = rows[1:][(at[1:] == at[:-1]) & (value[1:] == value[:-1])]
        is_kept[rows] = True
        is_kept[again[np.isin(figures.record[again], counted)]] = False
    return is_kept


def _earlier_training_doubt(earlier: str, metric: str) -> Doubt:
    why = f"The log prints {earlier} before {metric} begins, so it may hold several trainings."
    return metric_doubt(f"{why} Only the last was read. Give each its own file.", metric)


def is_evident(table: Table) -> bool:
    """A reward, score or loss recurs, or a training job died. It must be more log than prose."""
    start = table.head(_TELLING)
    return _shows_training(start) or (len(table) > _TELLING and _shows_training(table))


def _shows_training(table: Table) -> bool:
    figures = _Figures(table)
    lead = figures.lead()
    named = words(table.path.stem)
    if figures.error and not figures.has_begun and _PROSE_NAMES.isdisjoint(named):
        return "slurm" in named or any(map(names.is_of_training, (*named, *figures.all)))
    if lead is None or _PROSE_NAMES.intersection(named):
        return False
    rows = figures.metrics[lead]
    records = figures.record[rows]
    if not is_goal(lead):
        return False
    x_name, steps, _ = _axis(figures, records)
    if len(records) < _FEWEST_FOR_CURVE and x_name == RECORD_NUMBER:
        return len(records) > 2 and table.cells["text"].null_count < len(table)
    is_learning = any(map(names.is_of_an_update, figures.metrics))
    if not is_learning and _follows_turns(figures, x_name, steps[rows]):
        return False
    if is_played(table.path, figures.metrics, figures.value[rows]):
        return False
    if has_log_name(table.path.name):
        return len(records) > 1
    return len(records) >= 20 or (len(records) > 2 and 2 * len(set(figures.record)) > records[-1])


def _follows_turns(figures: _Figures, x_name: str, steps: FloatArray) -> bool:
    """Whether it prints episodes action by action. If nothing is being learned, a few show that."""
    steps = steps[np.isfinite(steps)]
    if words(x_name) == ("step",) and not any(map(names.is_of_an_update, figures.metrics)):
        episodes = len(beginnings(steps))
        if episodes > 2 and steps.max() < len(steps) < _LONGEST_DEMO * episodes:
            return True
    return counts_turns(x_name, steps)


def _label(home: Path) -> str:
    """W&B keeps a run's output as `files/output.log`."""
    return home.parts[-3] if home.parts[-2:] == ("files", "output.log") else file_label(home)


CONSOLE = Format(
    "console log",
    "runs",
    lambda table: table.meta.get("syntax") == SYNTAX,
    read,
    label=_label,
    is_evident=is_evident,
)
