"""What a result says, whatever shows it. Every text is literal, never markup.

A `Section` is shown by `shell.show_blocks`, `html.report_html`, `html.notebook_html`,
`terminal.print_section` and `text.markdown`. Once it is `drawn`, it survives JSON.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from rl_core.curves.wording import number
from rl_core.finding import Finding
from rl_core.reading import Reading, read_as
from rl_core.wording import capped
from rlboard.render.intervals import Interval

if TYPE_CHECKING:
    import pandas as pd

    from plots.theme import PlotlyFigure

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

    @classmethod
    def of(cls, figures: Mapping[str, str | None]) -> "Figures":
        """Those that are unknown are left out."""
        return cls(tuple((label, value) for label, value in figures.items() if value is not None))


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

    @staticmethod
    def of(
        title: str,
        draw: Callable[..., "PlotlyFigure"],
        *arguments: Any,
        caption: str = "",
        place: Place = "wide",
        instead: str = "",
    ) -> "Undrawn":
        """A chart that is drawn only at need.

        `draw(*arguments)` is called only by what shows pictures. The others say `instead`.
        """
        return Undrawn(
            title, "", 0, caption, place, draw=draw, arguments=arguments, instead=instead
        )


@dataclass(frozen=True, kw_only=True)
class Undrawn(Chart):
    draw: Callable[..., "PlotlyFigure"]
    arguments: tuple[Any, ...]
    instead: str

    def plain(self) -> Chart:
        figure = self.draw(*self.arguments)
        return Chart(self.title, figure.to_json(), figure.layout.height, self.caption, self.place)


@dataclass(frozen=True)
class Table:
    """The first `left` columns are words. `curves` has each row's small line, from 0 to 1 high.

    `intervals` has one for each row, to be drawn beside the column `drawn_after`.
    """

    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    left: int = 1
    curves: tuple[tuple[float, ...], ...] = ()
    intervals: tuple[Interval | None, ...] = ()
    drawn_after: str = ""
    kind: Literal["table"] = "table"

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[str]], left: int = 1) -> "Table":
        return cls(tuple(columns), tuple(zip(*columns.values(), strict=True)), left)

    @staticmethod
    def of_frame(
        frame: "pd.DataFrame", name: str, formats: Mapping[str, str] | None = None
    ) -> "Sortable":
        """A table of a data frame.

        `name` is that of its CSV file. `formats` has specs such as `.0f` or `.1%` by column.
        """
        formats = formats or {}
        words = [name for name in frame if any(isinstance(cell, str) for cell in frame[name])]
        cells = frame.astype(object).where(frame.notna(), None)
        columns = {
            str(column): [_cell(value, formats.get(str(column))) for value in cells[column]]
            for column in dict.fromkeys([*words, *frame])
        }
        return Table.of(columns, len(words)).sorting_as(frame, name, formats)

    def drawing(self, intervals: Iterable[Interval | None], after: str) -> "Table":
        return replace(self, intervals=tuple(intervals), drawn_after=after)

    def sorting_as(
        self, frame: "pd.DataFrame", name: str = "", formats: Mapping[str, str] | None = None
    ) -> "Sortable":
        return Sortable(**vars(self), frame=frame, name=name, formats=formats or {})


@dataclass(frozen=True, kw_only=True)
class Sortable(Table):
    """A page shows and downloads its `frame`, in which the figures are still numbers."""

    frame: "pd.DataFrame" = field(compare=False)
    name: str
    formats: Mapping[str, str]

    def plain(self) -> Table:
        return Table(
            self.headers, self.rows, self.left, self.curves, self.intervals, self.drawn_after
        )


def _cell(value: object, form: str | None) -> str:
    if value is None:
        return "—"
    if form:
        return format(value, form)
    return number(value) if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Findings:
    """Those that are more than a remark are also listed at the top of the report."""

    found: tuple[Finding, ...]
    kind: Literal["findings"] = "findings"


@dataclass(frozen=True)
class Notes:
    """Not shown if there are no lines. With a title, they are folded away under it.

    Those with no title say what was assumed, so a command writes them to stderr.
    """

    lines: tuple[str, ...]
    title: str = ""
    kind: Literal["notes"] = "notes"

    @classmethod
    def of(cls, lines: Sequence[str], title: str = "") -> "Notes":
        """A `Failure` among the lines stays one, so that a command can say how to settle it."""
        return cls((*lines[:MOST_NOTES], *capped(lines, MOST_NOTES)[MOST_NOTES:]), title)


Block = Text | Figures | Chart | Table | Findings | Notes


@dataclass(frozen=True)
class Section:
    """One run, leaderboard or agent. A `folded` one shows only its headline until it is opened."""

    title: str
    headline: str
    blocks: tuple[Block, ...] = ()
    folded: bool = False
    #: How its sources were read. Pages and reports say that once for all their sections.
    readings: tuple[Reading, ...] = ()

    def followed_by(self, *blocks: Block) -> "Section":
        return replace(self, blocks=(*self.blocks, *blocks))

    def as_blocks(self) -> tuple[Block, ...]:
        """To be a part of another section."""
        return (Text(self.title, "heading"), Text(self.headline), *self.blocks)

    def drawn(self) -> "Section":
        """With its charts drawn, and nothing left that JSON cannot hold."""
        blocks = (b.plain() if isinstance(b, Undrawn | Sortable) else b for b in self.blocks)
        return replace(self, blocks=tuple(blocks))

    def in_words(self) -> Iterator[Block]:
        """The blocks that have something to say where no picture can be shown."""
        if line := read_as(self.readings):
            yield Text(line, "caption")
        captions: list[Block] = []
        for block in self.blocks:
            match block:
                case Undrawn(instead=instead) if instead:
                    captions.append(Text(instead, "caption"))
                case Chart() | Text("") | Figures(()) | Table(rows=()) | Findings(()) | Notes(()):
                    continue
                case _:  # The table after a chart takes its place, and so its caption.
                    yield from [block, *captions] if block.kind == "table" else [*captions, block]
                    captions = []
        yield from captions


@dataclass(frozen=True)
class Chapter:
    """One area. `summary` opens the report, and `method` closes it."""

    title: str
    summary: tuple[str, ...]
    sections: tuple[Section, ...]
    method: tuple[str, ...]
    #: What it assumed, left out or could not check.
    caveats: Notes = Notes(())
    #: How its sources were read, in one line.
    read_as: str = ""

    @classmethod
    def of(
        cls,
        title: str,
        sections: Sequence[Section],
        method: Sequence[str],
        caveats: Notes = Notes(()),
    ) -> "Chapter | None":
        """Summed up by the headlines of its sections. With none, there is no chapter."""
        summary = (f"{s.title}: {s.headline}" if sections[1:] else s.headline for s in sections)
        chapter = cls(title, tuple(summary), tuple(sections), tuple(method), caveats)
        return chapter if sections else None

    def drawn(self) -> "Chapter":
        return replace(self, sections=tuple(section.drawn() for section in self.sections))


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
