"""What reading an arena gives."""

from dataclasses import dataclass

from arena.battles import Battles
from arena.experiments import Experiment
from db.decoding.table import Problem
from db.errors import InputError


@dataclass(frozen=True, eq=False)
class BattleLog:
    """`experiments` is empty unless the battles come from a genarena tree."""

    battles: Battles
    skipped: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    experiments: tuple[Experiment, ...] = ()


def no_battles(where: object, skipped: tuple[Problem, ...]) -> InputError:
    if not skipped:
        return InputError(f"{where}: it holds no battles.")
    first = skipped[0]
    place = f"line {first.line}" if first.file == str(where) else f"{first.file}, line {first.line}"
    return InputError(
        f"{where}: no row is a usable battle ({len(skipped):,} skipped; {place}: {first.reason})."
    )
