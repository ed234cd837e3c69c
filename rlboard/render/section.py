"""What a report says, as plain values that survive JSON. Every text is literal, never markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from rl_core.finding import Finding
from rl_core.wording import capped

if TYPE_CHECKING:
    import plotly.graph_objects as go

MOST_NOTES = 200

Place = Literal["wide", "half", "folded"]


@dataclass(frozen=True)
class Text:
    text: str
    kind: Literal["heading", "paragraph", "caption"] = "paragraph"


@dataclass(frozen=True)
class Figures:
    """Headline numbers, as labels and values."""

    items: tuple[tuple[str, str], ...]
    kind: Literal["figures"] = "figures"


@dataclass(frozen=True)
class Chart:
    """`title` is read out in place of the picture, and is shown unless the chart is `wide`.

    `half` charts stand two abreast where there is room. A `folded` one is left out of print.
    """

    title: str
    figure: str
    height: int
    caption: str = ""
    place: Place = "wide"
    kind: Literal["chart"] = "chart"

    @classmethod
    def of(
        cls, title: str, figure: "go.Figure", caption: str = "", place: Place = "wide"
    ) -> "Chart":
        return cls(title, figure.to_json(), figure.layout.height, caption, place)


@dataclass(frozen=True)
class Table:
    """The first `left` columns are words. `curves` has a small line to draw for each row."""

    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    left: int = 1
    curves: tuple[tuple[float, ...], ...] = ()
    kind: Literal["table"] = "table"

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[str]], left: int = 1) -> "Table":
        return cls(tuple(columns), tuple(zip(*columns.values(), strict=True)), left)


@dataclass(frozen=True)
class Findings:
    """Those that are more than a remark are also listed at the top of the report."""

    found: tuple[Finding, ...]
    kind: Literal["findings"] = "findings"


@dataclass(frozen=True)
class Notes:
    """Not shown if there are no lines. With a title, they are folded away under it."""

    lines: tuple[str, ...]
    title: str = ""
    kind: Literal["notes"] = "notes"

    @classmethod
    def of(cls, lines: Sequence[str], title: str = "") -> "Notes":
        return cls(tuple(capped(lines, MOST_NOTES)), title)


Block = Text | Figures | Chart | Table | Findings | Notes


@dataclass(frozen=True)
class Section:
    """One run, leaderboard or agent. A `folded` one shows only its headline until it is opened."""

    title: str
    headline: str
    blocks: tuple[Block, ...] = ()
    folded: bool = False


@dataclass(frozen=True)
class Chapter:
    """One area. `summary` opens the report, and `method` closes it."""

    title: str
    summary: tuple[str, ...]
    sections: tuple[Section, ...]
    method: tuple[str, ...]
    #: What it assumed, left out or could not check.
    caveats: Notes = Notes(())


@dataclass(frozen=True)
class Fingerprint:
    name: str
    format: str
    records: int
    skipped: int
    sha256: str


@dataclass(frozen=True)
class Report:
    title: str
    made: datetime | None
    chapters: tuple[Chapter, ...]
    #: Why each file or arena that is not in the report is not.
    left_out: tuple[str, ...]
    #: What was assumed or skipped in reading each source.
    remarks: tuple[Notes, ...]
    sources: tuple[Fingerprint, ...]
    #: False if some of the project's files had yet to be read.
    complete: bool = True
