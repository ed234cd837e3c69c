"""Everything that a user can ask of a ranking."""

from dataclasses import dataclass

from arena.intervals import IntervalOptions


@dataclass(frozen=True)
class ModelInfo:
    """`name` is as the log has it. Models that share an `alias` count as one, under that name."""

    name: str
    alias: str | None = None
    organisation: str | None = None
    hidden: bool = False


@dataclass(frozen=True)
class RankOptions:
    """`since` and `until` are ISO dates or times, and both ends are included."""

    intervals: IntervalOptions = IntervalOptions()  # noqa: RUF009
    where: tuple[tuple[str, str], ...] = ()
    controls: tuple[tuple[str, str], ...] = ()
    anchors: tuple[tuple[str, float], ...] = ()
    min_battles: int = 0
    until: str | None = None
    since: str | None = None
    models: tuple[ModelInfo, ...] = ()
