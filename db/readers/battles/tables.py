"""A table with one battle a row, or with a row for each pair and how often each side won."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arena.battles.compact import Compact, Fetched, as_codes
from arena.battles.log import FIRST_SIDE, LOSS, SECOND_SIDE, TIE, WIN, Battles
from arena.fitting.scale import Experiment
from db.decoding.cells import NOT_GIVEN
from db.decoding.limits import check_models
from db.decoding.table import Table, with_columns
from db.errors import InputError
from db.readers.battles.layout import Layout, find_layout, holds_battles, other_roles
from db.readers.battles.swaps import swap_column, unswapped
from db.readers.battles.verdicts import Sides, Verdicts, read_verdicts, why_unusable
from db.readers.dataset import Dataset, Format
from db.readers.roles import Roles
from db.readers.unnest import unnested
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.typing import BoolArray, FloatArray
from rl_core.vocabulary import word_set, words
from rl_core.wording import counted, listed

#: Set in a table's `meta` if its column `count` was added by a reader, which says so itself.
COUNTED = "counted"
_NO_OPPONENT = NOT_GIVEN - {""} | {"bye"}
#: Tallies that rise so many times, and never fall, do not do so by chance.
_FEWEST_TOTALS = 8
_NO_COUNT = "is not a number of battles"
_OF_PLACES = word_set("first st mover white home host")


@dataclass(frozen=True, eq=False)
class BattleLog:
    """`experiments` is empty unless the battles come from a genarena tree."""

    battles: Battles
    skipped: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    experiments: tuple[Experiment, ...] = ()
    is_blind_sheet: bool = False
    #: What is said of the rows that the logs ranked with it share.
    overlaps: tuple[str, ...] = ()
    reading: Reading | None = None


def no_battles(where: object, skipped: tuple[SkippedRow, ...]) -> InputError:
    if not skipped:
        return InputError(f"{where}: it holds no battles.")
    first = skipped[0]
    place = (
        f"line {first.line}" if first.source == str(where) else f"{first.source}, line {first.line}"
    )
    return InputError(
        f"{where}: no row is a usable battle ({len(skipped):,} skipped; {place}: {first.reason})."
    )


def as_counted_battles(layout: Layout) -> tuple[Table, Verdicts]:
    """A row with a `count` for each tally above zero, and the verdict of each such row."""
    table = layout.table
    counts = np.array([table.numbers(name).values for name in layout.verdict]).T
    # A share, such as 0.6, says nothing of how many battles there were.
    whole = (counts >= 0) & (counts <= LARGEST_COUNT) & (counts == counts.round())
    whys = [why_unusable(table, name, _NO_COUNT) for name in layout.verdict]
    skipped = list(table.skipped)
    for row in np.flatnonzero(~whole.all(axis=1)).tolist():
        why = whys[whole[row].argmin()]
        skipped.append(table.problem(row, why(row)))
    skipped += [
        table.problem(row, f"{listed(layout.verdict)} are all 0")
        for row in np.flatnonzero((counts == 0).all(axis=1)).tolist()
    ]
    notes = [f"{listed(layout.verdict)} were read as numbers of battles."]
    usable = whole.all(axis=1)
    if (last := _last_of_running_totals(table, layout, counts)) is not None:
        usable &= last
        notes.append("they are running totals, so only the last row of each pair counts.")
    elif _is_mirrored(table, layout, counts):
        usable &= pc.less_equal(table.text(layout.a), table.text(layout.b)).to_numpy(False)
        notes.append("each pair is listed both ways round with the same tallies, and counts once.")
    rows, kinds = np.nonzero(usable[:, None] & (counts > 0))
    # A count beside the tallies is their sum.
    spent = {*layout.verdict, table.find("count")}
    kept = table.select({name: name for name in table.columns if name not in spent}, rows)
    cells = kept.cells.append_column("count", pa.array(counts[rows, kinds]))
    verdicts = Verdicts(np.array([WIN, LOSS, TIE])[kinds], str, tuple(notes))
    meta = {**table.meta, COUNTED: True}
    return replace(kept, cells=cells, skipped=tuple(skipped), meta=meta), verdicts


def _last_of_running_totals(table: Table, layout: Layout, counts: FloatArray) -> BoolArray | None:
    """Each pair's last row, if every row adds battles to the pair's row before it."""
    (a, _), (b, names) = table.codes(layout.a), table.codes(layout.b)
    pair = pd.Series(a.astype(np.int64) * len(names) + b)
    added = pd.DataFrame(counts).groupby(pair).diff().dropna().to_numpy()
    is_long = len(added) >= max(_FEWEST_TOTALS, 3 * pair.nunique())
    if not is_long or (added < 0).any() or not added.any(axis=1).all():
        return None
    return ~pair.duplicated(keep="last").to_numpy()


def _is_mirrored(table: Table, layout: Layout, counts: FloatArray) -> bool:
    """Whether each meeting has a row from either side. Clean sweeps alone can match by chance."""
    has_places = not _OF_PLACES.isdisjoint(words(layout.a))  # Each order is then a meeting.
    if has_places or not (counts[:, :2] > 0).all(axis=1).any():
        return False
    a, b = (table.text(name).to_pylist() for name in (layout.a, layout.b))
    wins, losses = np.nan_to_num(counts[:, :2]).T.tolist()
    forward = Counter(zip(a, b, wins, losses, strict=True))
    return forward == Counter(zip(b, a, losses, wins, strict=True))


LARGEST_COUNT = 1e12
#: In a longer table, counting the prompts is left to the ranking, which may not need them.
_MOST_FOR_PROMPTS = 200_000


def read_battle_table(dataset: Dataset) -> BattleLog:
    table = unnested(dataset.tables[0], _has_layout)
    if not len(table):
        raise no_battles(table.path, table.skipped)
    log = battles_in(find_layout(table))
    if not len(log.battles):
        raise no_battles(table.path, log.skipped)
    return replace(log, notes=(*dataset.notes, *log.notes))


def _has_layout(table: Table) -> bool:
    try:
        find_layout(table)
    except InputError:
        return False
    return True


def battles_in(
    layout: Layout, time: FloatArray | None = None, columns: Fetched | None = None
) -> BattleLog:
    """`time` dates the rows in place of the table's own column, and `columns` replace its cells."""
    records, tallied = len(layout.table) + len(layout.table.skipped), None
    if layout.style == "tallies":
        if layout.roles.stated_for("count"):
            raise layout.roles.refusal(
                f"{listed(layout.verdict)} already count the battles, so no other column can."
            )
        table, tallied = as_counted_battles(layout)
        layout = replace(layout, roles=layout.roles.on(table))
    table, found = layout.table, layout.roles
    sides = _read_sides(table, layout)
    verdicts, swapped = tallied or read_verdicts(layout, sides), None
    if swap := swap_column(found):
        verdicts, swapped = unswapped(swap, layout, sides, verdicts)
    weight, why_no_weight = _read_weights(table, "count" if tallied else _count_column(found))
    nameless = 0 if sides.names[:1] == [""] else -1
    byes = _byes(sides, verdicts)
    faults: list[tuple[np.ndarray | np.bool_, Callable[[int], str]]] = [
        (sides.a == nameless, _why_nameless(layout)),
        (sides.b == nameless, lambda _: f"{layout.b} is empty"),
        (np.isin(sides.b, byes) if byes else np.False_, lambda _: "it is a bye, and no battle"),
        (sides.a == sides.b, lambda row: f"{sides.names[sides.a[row]][:60]} is on both sides"),
        (np.isnan(verdicts.outcome), verdicts.why),
        (np.isnan(weight), why_no_weight),
    ]
    usable, skipped = np.ones(len(table), dtype=bool), list(table.skipped)
    for faulty, why in faults:
        skipped += [
            table.problem(row, why(row)) for row in np.flatnonzero(faulty & usable).tolist()
        ]
        usable &= ~faulty
    roles = other_roles(found)
    if swapped is not None:
        first = pa.array(np.where(swapped, SECOND_SIDE, FIRST_SIDE))
        table, (roles["first"],) = with_columns(table, shown_first=first)
    notes = [f"{table.path}: {note}" for note in (*found.remarks, *verdicts.notes)]
    if time is None and "time" in roles:
        times = table.times(roles["time"])
        time = times.values
        notes += undated_note(times.problems, bool(times.present.any()))
    rows = Battles(
        tuple(sides.names),
        sides.a,
        sides.b,
        verdicts.outcome,
        weight,
        columns or as_frame(table),
        roles,
        np.empty(0) if time is None else time,
    )
    usable &= weight > 0
    battles = rows if usable.all() else rows.select(usable)
    summary = counted(float(battles.weight.sum()), "battle")
    if "prompt" in roles and columns is None and len(table) <= _MOST_FOR_PROMPTS:
        summary += f" on {counted(len(np.unique(found[roles['prompt']].codes[usable])), 'prompt')}"
    return BattleLog(
        battles=battles,
        skipped=tuple(sorted(skipped, key=lambda problem: problem.line)),
        notes=tuple(notes),
        reading=found.reading(records, len(skipped), summary, verdicts.means),
    )


def _byes(sides: Sides, verdicts: Verdicts) -> list[int]:
    """Names such as `bye` and `null` stand for no opponent, if they are always second and lose."""
    blank = (code for code, name in enumerate(sides.names) if name.casefold() in _NO_OPPONENT)
    return [
        code
        for code in blank
        if not (sides.a == code).any() and (verdicts.outcome[sides.b == code] == WIN).all()
    ]


def undated_note(problems: Sequence[SkippedRow], any_dated: bool) -> list[str]:
    if not (problems and any_dated):
        return []
    return [f"{problems[0]}. Battles left undated: {len(problems):,}."]


def _read_sides(table: Table, layout: Layout) -> Sides:
    (a, names_a), (b, names_b) = table.codes(layout.a), table.codes(layout.b)
    names = sorted({*names_a, *names_b})
    check_models(table.path, len(names))
    code = {name: i for i, name in enumerate(names)}

    def recoded(side: Compact, own: list[str]) -> Compact:
        return as_codes(np.array([code[name] for name in own]), len(names)).take(side)

    return Sides(names, recoded(a, names_a), recoded(b, names_b))


def _why_nameless(layout: Layout) -> Callable[[int], str]:
    if layout.pair is None:
        return lambda _: f"{layout.a} is empty"
    return why_unusable(layout.table, layout.pair, "does not split clearly into two names")


def _count_column(roles: Roles) -> str | None:
    if roles.is_stated("count"):
        return roles.take("count", roles.stated_for("count"), "stated")
    count = roles.table.find("count")
    if count and roles.table.meta.get(COUNTED):
        return roles.take("count", count, "format")
    if count and (roles[count].numbers != 1).any():
        roles.doubt(
            f"{count} was taken as the number of battles that each row stands for.",
            "--weight",
            "none",
        )
    if not count and (unused := roles.table.find("weight")):
        roles.doubt(
            f"each row counts as one battle, whatever its {unused}. That is wrong if it is a "
            "number of battles.",
            "--weight",
            unused,
        )
    return roles.take("count", count or (), "name")


def _read_weights(table: Table, column: str | None) -> tuple[FloatArray, Callable[[int], str]]:
    if column is None:
        return np.broadcast_to(1.0, len(table)), str
    count = table.numbers(column).values
    weight = np.where((count >= 0) & (count <= LARGEST_COUNT), count, np.nan)
    return weight, why_unusable(table, column, _NO_COUNT)


def as_frame(table: Table) -> pd.DataFrame:
    """Text and numbers stay in the table's own memory."""
    kept = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_float64)
    cells = {
        name: column if any(test(column.type) for test in kept) else table.text(name)
        for name, column in zip(table.columns, table.cells.columns, strict=True)
    }
    return pd.DataFrame({n: pd.arrays.ArrowExtensionArray(c) for n, c in cells.items()}, copy=False)


BATTLE_TABLE = Format("battle table", "battles", holds_battles, read_battle_table, is_general=True)
