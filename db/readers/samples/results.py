"""What every reader of evaluation results gives: each model's samples of each benchmark."""

import re
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from db.decoding.cells import BLANKS, NOT_GIVEN
from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset
from db.readers.roles import Profile, Roles, combinations, combined
from db.readers.unnest import RECORDS
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import Better, direction, is_no_result, verdict_of, words
from rl_core.wording import counted, listed

#: The label that says which of a group's tasks an item is from.
TASK = "task"

_SCORES = {"pass": 1.0, "fail": 0.0, "partial": 0.5}
_NO_ERROR = NOT_GIVEN | {"false", "0", "0.0", "no", "[]", "ok"}
SUMS = ("total", "totals", "average", "avg", "mean", "overall", "sum", "grand total")
_AMOUNTS = {
    "cost": ("cost", "cost_usd", "total_cost", "total_cost_usd", "usd"),
    "tokens": ("tokens", "total_tokens", "usage/total_tokens", "num_tokens", "tokens_used"),
}
_TOKENS = (("input_tokens", "prompt_tokens"), ("output_tokens", "completion_tokens"))
_TEXT_ROLES = ("prompt", "output", "target", "error")
_LONGEST_LABEL, _PRINTED, _MOST_WAYS_TO_FAIL = 100, 200, 12


class Coded(NamedTuple):
    """A text for each row, as an index into the distinct ones."""

    codes: NDArray[np.integer[Any]]
    values: Sequence[str]


class Score(NamedTuple):
    """NaN where a row has none. Some cells say instead that the sample `errored`."""

    values: FloatArray
    errored: BoolArray
    unreadable: IntArray

    @property
    def is_share(self) -> bool:
        return not ((self.values < 0) | (self.values > 1)).any()

    @property
    def is_pass_or_fail(self) -> bool:
        return bool(((self.values == 0) | (self.values == 1) | np.isnan(self.values)).all())


@dataclass(frozen=True, eq=False)
class Results:
    """One model's `rows` of a table. Every other array has a value for each row of the table."""

    path: Path
    rows: IntArray
    #: An index into `ids`.
    item: NDArray[np.integer[Any]]
    ids: pa.Array
    #: By metric, the main one first.
    scores: Mapping[str, FloatArray]
    errored: BoolArray
    #: The columns that may put items into categories.
    labels: Mapping[str, Coded]
    #: `cost` and `tokens`, where the table has them.
    amounts: Mapping[str, FloatArray]
    #: The column of the `prompt`, `output`, `target`, `reason` and `error`. No text is kept.
    texts: Mapping[str, str]
    #: Each is empty unless the file says it.
    model: str = ""
    benchmark: str = ""
    #: Checksums of some items' prompts and targets, which show whether equal ids are equal items.
    prints: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    #: Whether its table holds no other model.
    is_alone: bool = True
    #: What tells it from another evaluation of the same model, if the path does not.
    run: str = ""
    #: Of the logs of one `attempt`, only the last counts.
    attempt: str = ""
    #: Higher for the later of two logs of one `attempt` and `run`.
    edition: tuple[int, ...] = ()
    #: The size of a benchmark whose items are not all listed. The others failed, or else passed.
    total: int = 0
    unlisted_pass: bool = False
    #: For each score that a tool has reduced to one for an item, the score of the single tries.
    reduced: Mapping[str, str] = field(default_factory=dict)
    #: Which way the tool says that each score is better.
    directions: Mapping[str, Better] = field(default_factory=dict)
    #: Whether its benchmark is a group, whose tasks are benchmarks too.
    is_of_group: bool = False
    #: The group's scores in which each task counts the same, however many items it has.
    by_task: Collection[str] = ()
    #: The name of the upload that it is from, and the name that a user gave its model.
    upload: str = ""
    alias: str = ""
    #: The rows of the table whose main score is a word that is not known.
    unreadable: IntArray = field(default_factory=lambda: np.empty(0, int))
    #: How many records of the table could not be decoded.
    damaged: int = 0
    #: How it is known that more results are to come, if it is.
    incomplete: str = ""
    #: What is said of another column that could be the main score, and disagrees with it.
    rival: str = ""
    #: Which way the user says that its scores are better.
    better: Better | None = None
    #: The label by which the user says that its items are related.
    cluster: str | None = None
    #: Whether its rows were found inside the file's own records.
    is_nested: bool = False
    #: Its table, if the reader made that from many files.
    records: Table | None = None
    #: What gives some of the file's rows the columns that `texts` names, if they lack them.
    as_samples: Callable[[Table], Table] | None = None


@dataclass(frozen=True, eq=False)
class ResultLog:
    results: Sequence[Results] = ()
    skipped: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    #: Why any results that it holds are not among them.
    left_out: tuple[str, ...] = ()
    reading: Reading | None = None

    @classmethod
    def of(
        cls, dataset: Dataset, readers: Sequence["SampleReader"], results: Sequence[Results]
    ) -> "ResultLog":
        skipped = (*dataset.skipped, *(row for reader in readers for row in reader.skipped))
        said = (f"{r.table.path}: {remark}" for r in readers for remark in r.roles.remarks)
        left_out = tuple(why for reader in readers for why in reader.left_out)
        count = sum(len(part.rows) for part in results)
        unread = sum(
            len(part.unreadable) and np.isin(part.unreadable, part.rows).sum() for part in results
        )
        reading = readers[0].roles.reading(
            count + len(skipped) - int(unread),
            len(skipped),
            _summary(results, count),
            readers[0].means,
        )
        if results and not reading.better:
            main = next(iter(results[0].scores))
            better = results[0].directions.get(main) or direction(main, of_an_answer=True)
            reading = replace(reading, better=better or "higher")
        return cls(results, skipped, (*dataset.notes, *said), left_out, reading)


def _summary(results: Sequence[Results], count: int) -> str:
    if not results:
        return "no results"
    models = len({part.model for part in results})
    whose = f" of {models:,} models" if models > 1 else ""
    if len({(part.benchmark, part.path) for part in results}) == 1:
        is_used = np.zeros(len(results[0].ids), bool)
        for part in results:
            is_used[part.item[part.rows]] = True
        whose += f" on {counted(int(is_used.sum()), 'item')}"
    main = next(iter(results[0].scores))
    scored = (part for part in results if main in part.scores)
    lacking = sum(int(np.isnan(part.scores[main][part.rows]).sum()) for part in scored)
    but = f" ({lacking:,} without a score)" if lacking else ""
    return f"{counted(count, 'result')}{whose}, scored by {main}{but}"


def score_in(table: Table, column: str, own: Mapping[str, float] | None = None) -> Score:
    """Numbers, and words such as pass and fail. The user's and then a tool's `own` come first."""
    stated, values = table.conventions.corrections, np.full(len(table), np.nan)
    if table.is_numeric(column):
        read = table.numbers(column)
        values = np.where(np.isfinite(read.values), read.values, np.nan)
        if not (read.problems or stated.means):
            return Score(values, np.zeros(len(table), bool), np.empty(0, int))
    codes, cells = table.codes(column)
    said = [stated.meaning_of(cell) for cell in cells]
    verdicts = [meaning or verdict_of(cell) for meaning, cell in zip(said, cells, strict=True)]
    meant = np.array(
        [
            _SCORES.get(meaning, np.nan) if meaning else _meaning(cell, own or {})
            for meaning, cell in zip(said, cells, strict=True)
        ]
    )
    is_said = np.array([meaning is not None for meaning in said], bool)[codes]
    values = np.where(np.isnan(values) | is_said, meant[codes], values)
    errored = np.array([verdict == "error" for verdict in verdicts], bool)[codes]
    blank = np.array([c.casefold() in BLANKS or is_no_result(c) for c in cells], bool)[codes]
    return Score(values, errored, np.flatnonzero(np.isnan(values) & ~(errored | blank | is_said)))


def _meaning(cell: str, own: Mapping[str, float]) -> float:
    if cell in own:
        return own[cell]
    if re.fullmatch(r"-?\d{1,9}(\.\d+)?", cell):
        return float(cell)
    return _SCORES.get(verdict_of(cell) or "", np.nan)


def is_usable(score: Score) -> bool:
    """Leaving out many words that are not known, such as kinds of failure, would bend the mean."""
    return 9 * len(score.unreadable) < int(np.isfinite(score.values).sum())


def constant(table: Table, value: str) -> Coded:
    return Coded(np.zeros(len(table), np.int8), [value])


def joined(first: Coded, second: Coded, form: str) -> Coded:
    """Each pair of values that occurs. An empty one leaves the other as it is."""
    size = len(second.values)
    pairs, codes = np.unique(first.codes.astype(int) * size + second.codes, return_inverse=True)
    sides = ((first.values[pair // size], second.values[pair % size]) for pair in pairs.tolist())
    return Coded(codes, [form.format(a, b) if a and b else a or b for a, b in sides])


def found(table: Table, **spellings: Sequence[str]) -> dict[str, str]:
    return {role: name for role, names in spellings.items() if (name := table.find(*names))}


class SampleReader:
    """Gathers what is said about one table while it is read."""

    def __init__(self, roles: Roles) -> None:
        self.roles, self.table = roles, roles.table
        #: The score that the user named, which for a tool need not be a column.
        self.wanted = next(iter(roles.stated.all_for("score")), None)
        #: The rows that count, if not all do.
        self.kept: BoolArray | None = None
        self.skipped: list[SkippedRow] = []
        self.left_out: list[str] = []
        #: What each word among the main scores was taken to mean.
        self.means: dict[str, str] = {}

    def note(self, sentence: str) -> None:
        self.roles.notes.append(sentence)

    def leave_out(self, sentence: str) -> None:
        self.left_out.append(f"{self.table.path}: {sentence}")

    def count_repeats(self, *keys: Coded | Profile) -> int:
        """How many of the rows that count are like an earlier one in all these."""
        if self.kept is None:
            return len(self.table) - combinations(*keys)
        own = combined(*keys)[0][self.kept]
        return len(own) - len(np.unique(own))

    def skip_blank(self, names: Coded, role: str) -> None:
        """Leave out the rows with no name, which would otherwise pass for repeats of each other."""
        if "" not in names.values or len(names.values) == 1:
            return
        is_blank = names.codes == names.values.index("")
        kept = np.ones(len(self.table), bool) if self.kept is None else self.kept
        rows = np.flatnonzero(kept & is_blank).tolist()
        why = f"it names no {role}, or is a total"
        self.skipped += (self.table.problem(row, why) for row in rows)
        self.kept = kept & ~is_blank

    def keep_last(self, *keys: Coded) -> None:
        rows = np.arange(len(self.table)) if self.kept is None else np.flatnonzero(self.kept)
        last = np.unique(combined(*keys)[0][rows[::-1]], return_index=True)[1]
        self.kept = np.isin(np.arange(len(self.table)), rows[::-1][last])

    def scores(
        self, metrics: Mapping[str, str], own: Mapping[str, float] | None = None
    ) -> dict[str, Score]:
        """`metrics` has each one's column. The one that the user named takes their place."""
        table, wanted = self.table, self.wanted
        if wanted:
            column = metrics.get(wanted) or self.roles.column(wanted)
            if column is None:
                known = listed(list(metrics), 12) or "none"
                raise self.roles.refusal(f"it has no score {wanted!r}. It has {known}.")
            metrics = {wanted if wanted in metrics else column: column}
        read = {name: self._score(column, own) for name, column in metrics.items()}
        if not read:
            raise self.roles.refusal(f"none of its {len(table):,} samples has a score.")
        if not (usable := {name: score for name, score in read.items() if is_usable(score)}):
            name = next(iter(read))
            raise self._not_scores(name, metrics[name], read[name])
        main = next(iter(usable))
        if main != (first := next(iter(read))):
            self.note(f"{first} does not hold a number for each sample, so the score is {main}.")
        self.roles.take("score", metrics[main], self.roles.basis.get("score", "format"))
        self.report(metrics[main], usable[main])
        self._note_means(self.roles[metrics[main]], usable[main])
        return usable

    def _score(self, column: str, own: Mapping[str, float] | None) -> Score:
        """Where one word passes and none plainly fails, the other words are ways to fail."""
        score = score_in(self.table, column, own)
        if not len(score.unreadable) or (score.values < 1).any() or not (score.values == 1).any():
            return score
        profile = self.roles[column]
        others = [profile.values[code] for code in np.unique(profile.codes[score.unreadable])]
        is_mixed = any(verdict_of(word) in ("pass", "partial") for o in others for word in words(o))
        if is_mixed or profile.holds != "labels" or profile.distinct > _MOST_WAYS_TO_FAIL:
            return score
        self.roles.doubt(
            f"in {column}, {listed([repr(word[:30]) for word in others], 6)} count as failed. "
            "That is wrong if one of them is a pass.",
            *("--means", f"{others[0]}=pass"),
        )
        values = score.values.copy()
        values[score.unreadable] = 0
        return Score(values, score.errored, np.empty(0, int))

    def _not_scores(self, name: str, column: str, score: Score) -> InputError:
        cells = self.table.text(column).take(score.unreadable[:200]).unique().to_pylist()
        holds = listed([repr(cell[:30]) for cell in cells]) if cells else "no score"
        # Beside a word that is known to pass, the others are likely kinds of failure.
        is_few = len(cells) <= 8 and (score.values == 1).any()
        flags = [part for cell in cells for part in ("--means", f"{cell}=fail")] if is_few else []
        return self.roles.refusal(
            f"{name} holds {holds}. A score is a number, true or false, or pass or fail. Say what "
            "these mean, or name another column as the score.",
            *flags,
        )

    def _note_means(self, profile: Profile, score: Score) -> None:
        if profile.holds == "labels" and profile.distinct < 50:
            named = {value: meaning for meaning, value in _SCORES.items()}
            rows = np.unique(profile.codes, return_index=True)[1]
            for cell, row in zip(profile.values, rows, strict=True):
                meaning = "error" if score.errored[row] else named.get(score.values[row])
                self.means |= {cell: meaning} if meaning else {}

    def report(self, column: str, score: Score) -> None:
        rows = score.unreadable
        cells = self.table.text(column).take(rows).to_pylist() if len(rows) else []
        for row, cell in zip(rows.tolist(), cells, strict=True):
            why = f"{column} is {cell[:60]!r}, which is not a score"
            self.skipped.append(self.table.problem(row, why))

    def samples(
        self,
        item: str | Coded,
        scores: Mapping[str, Score],
        texts: Mapping[str, str],
        spent: Collection[str] = (),
    ) -> Results:
        """All the rows that name an item. The columns that are `spent` are no categories."""
        table, roles = self.table, self.roles
        stated = {role: names[0] for role in _TEXT_ROLES if (names := roles.stated_for(role))}
        texts = {**texts, **stated}
        for role in (role for role in _TEXT_ROLES if role in texts):
            roles.columns[role] = texts[role]
            roles.basis[role] = "stated" if role in stated else "name"
        if isinstance(item, str):
            spent = {*spent, item}
            roles.take("item", item, "format")
            item = Coded(*table.codes(item))
        ids = pa.array(item.values, pa.large_string())
        if item.values and item.values[0].endswith(".0"):  # As pandas writes a column with gaps.
            ids = pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
        is_unusable = np.asarray(pc.equal(ids, "")).copy()
        last = int(item.codes[-1])
        if item.values[last].casefold().rstrip(":") in SUMS:
            is_unusable |= np.array([id.casefold().rstrip(":") in SUMS for id in item.values])
        rows = np.arange(len(table)) if self.kept is None else np.flatnonzero(self.kept)
        if is_unusable.any():
            why = "it names no item, or is a total"
            self.skipped += (table.problem(row, why) for row in rows[is_unusable[item.codes[rows]]])
            rows = rows[~is_unusable[item.codes[rows]]]
        main = next(iter(scores.values()))
        errored = main.errored
        if error := texts.get("error"):
            codes, cells = table.codes(error)
            errored = errored | np.array([c.casefold() not in _NO_ERROR for c in cells])[codes]
        labels = _labels(roles, {*spent, *scores, *(texts.get(k, "") for k in ("output", "error"))})
        for cluster in roles.stated.all_for("cluster")[:1]:
            if column := roles.take("cluster", roles.stated_for("cluster"), "stated"):
                labels[cluster] = Coded(*table.codes(column))
        values = {name: score.values for name, score in scores.items()}
        return Results(
            path=table.path,
            rows=rows,
            item=item.codes,
            ids=ids,
            scores=values,
            errored=errored,
            labels=labels,
            amounts=_amounts(table),
            texts=texts,
            unreadable=main.unreadable,
            damaged=len(table.skipped),
            better=roles.stated.better,
            cluster=roles.stated.all_for("cluster")[0] if "cluster" in roles.columns else None,
            is_nested=RECORDS in table.meta,
        )

    def split(self, whole: Results, model: Coded, benchmark: Coded) -> Iterator[Results]:
        """A part for each model and benchmark."""
        count = len(model.values)
        # Small integers are sorted by their digits, which is several times as fast.
        small = np.min_scalar_type(count * len(benchmark.values))
        keys = (benchmark.codes.astype(small) * count + model.codes.astype(small))[whole.rows]
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order])) + 1
        for rows in np.split(whole.rows[order], starts) if len(order) else ():
            name, of = (
                model.values[model.codes[rows[0]]],
                benchmark.values[benchmark.codes[rows[0]]],
            )
            if count > 1 and (not name or name.casefold().rstrip(":") in SUMS):
                why = "it names no model, or is a total"
                self.skipped += (self.table.problem(row, why) for row in rows)
                continue
            part = replace(whole, rows=rows, model=name, benchmark=of, is_alone=count == 1)
            is_sure = self.roles.is_stated("item") or (count > 1 and not of)
            yield part if is_sure else replace(part, prints=_prints(self.table, part))


def _labels(roles: Roles, spent: Collection[str]) -> dict[str, Coded]:
    labels = {}
    for profile in (own for name, own in roles.profiles.items() if name not in spent):
        values = profile.sample.codes(profile.name)[1]
        is_short = max(map(len, values)) <= _LONGEST_LABEL and not values[0].startswith("[")
        if is_short and 1 < len(values) <= max(2, 0.6 * len(profile.sample)):
            name = re.sub(r"^(metadata|doc|info|vars)/", "", profile.name)
            labels[name] = Coded(profile.codes, profile.values)
    return labels


def _amounts(table: Table) -> dict[str, FloatArray]:
    amounts = {role: table.numbers(name).values for role, name in found(table, **_AMOUNTS).items()}
    for within in ("", "usage/", "token_usage/") if "tokens" not in amounts else ():
        parts = [table.find(*(within + name for name in names)) for names in _TOKENS]
        if parts[1]:
            amounts["tokens"] = np.sum([table.numbers(part).values for part in parts if part], 0)
    return amounts


def _prints(table: Table, part: Results) -> dict[str, dict[str, int]]:
    columns = {role: part.texts[role] for role in ("prompt", "target") if role in part.texts}
    if not columns:
        return {}
    items, first = np.unique(part.item[part.rows], return_index=True)
    ids = part.ids.take(items)
    keys = pa.table({"length": pc.binary_length(ids), "id": ids})
    lowest = pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")])[:_PRINTED]
    few = table.select({c: c for c in columns.values()}, part.rows[first][lowest.to_numpy()])
    return {
        role: {
            id: zlib.crc32(text.removesuffix(".0").encode())
            for id, text in zip(ids.take(lowest).to_pylist(), few.text(c).to_pylist(), strict=True)
            if text
        }
        for role, c in columns.items()
    }
