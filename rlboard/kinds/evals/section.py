"""What is said of evaluation results, on the page, in the report, in a notebook and by `score`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

from plots.evals import model_scores, score_against, slice_differences
from plots.timeline import timeline
from rl_core.curves.wording import number
from rl_core.reading import Reading
from rl_core.samples.evidence import Flips, Slice
from rl_core.samples.newer import age_word
from rl_core.samples.scores import Benchmark, ModelScore, Pair, Scores
from rl_core.samples.winners import BaselineStanding, standings
from rl_core.wording import counted, listed
from rlboard.kinds.evals.versions import broken_items, history_blocks, versions_of
from rlboard.render.intervals import Interval
from rlboard.render.section import Block, Chart, Notes, Section, Table, Text
from rlboard.render.shown import Shown
from rlboard.render.transcript import failing_blocks

if TYPE_CHECKING:
    import pandas as pd

    from plots.theme import PlotlyFigure

METHOD = (
    "A model's score on a benchmark is the mean over items of the mean over an item's repeats. "
    "Two models are compared on the items that both have, by McNemar's exact test for single "
    "passes and failures and otherwise by a paired t test. A winner must hold after Holm's "
    "correction for the number of pairs in its benchmark, with errored samples left out and with "
    "them failed, and, until the evaluation has finished, however often it is looked at. "
    "Intervals are 95%, each on its own.",
)
#: With more, only the pairs of the baseline or the best model are shown.
_MOST_PAIRS = 15
_MOST_MODELS_ACROSS = 6


@dataclass(frozen=True, eq=False, repr=False)
class ShownBenchmark(Shown, Benchmark):
    """One benchmark of what `rlboard.score` returns."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model."""
        return Scoreboard((self,)).to_frame()

    def plot(self) -> "PlotlyFigure":
        """The models' scores, with their intervals."""
        return model_scores(self)

    def section(self) -> Section:
        return benchmark_section(self)

    def __repr__(self) -> str:
        return f"<Benchmark {self.name}: {self.headline}>"


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard(Shown):
    benchmarks: tuple[Benchmark, ...]
    baseline: str | None = None
    #: Those of the benchmarks, then what reading assumed or skipped, then the `failures`.
    notes: tuple[str, ...] = ()
    #: Why each file that is left out is.
    failures: tuple[str, ...] = ()
    #: Each other model against the baseline, or else against the one that most benchmarks have.
    standings: tuple[BaselineStanding, ...] = ()
    readings: tuple[Reading, ...] = field(default=(), compare=False)

    @classmethod
    def compared(
        cls,
        judged: Sequence[tuple[Scores, Benchmark]],
        baseline: str | None,
        notes: Sequence[str],
        failures: Sequence[str],
    ) -> "Scoreboard":
        board = cls.of((benchmark for _, benchmark in judged), baseline, notes, failures)
        if not judged or (baseline is None and len(judged) == 1):
            return board
        return replace(board, standings=standings(judged, _baseline_of(board)))

    @classmethod
    def of(
        cls,
        benchmarks: Iterable[Benchmark],
        baseline: str | None,
        notes: Sequence[str] = (),
        failures: Sequence[str] = (),
    ) -> "Scoreboard":
        every = tuple(map(ShownBenchmark.showing, benchmarks))
        own = (f"{each.name}: {n}" if len(every) > 1 else n for each in every for n in each.notes)
        return cls(every, baseline, (*own, *notes, *failures), tuple(failures))

    @property
    def headline(self) -> str:
        return scoreboard_section(self).headline

    def to_frame(self) -> "pd.DataFrame":
        """A row for each benchmark and model."""
        return self._frame("models")

    def pairs_frame(self) -> "pd.DataFrame":
        return self._frame("pairs")

    def plot(self, benchmark: str | None = None) -> "PlotlyFigure":
        """The scores on the benchmark of that name, or on the first. Versions get a timeline."""
        for each in self.benchmarks:
            if benchmark not in (None, each.name):
                continue
            if each.leads_with_history:
                return timeline(versions_of(each, each.lineages[0]), each.metric, each.is_share)
            return model_scores(each)
        raise ValueError(f"There is no benchmark called {benchmark!r}.")

    def section(self) -> Section:
        return scoreboard_section(self)

    def _frame(self, of: str) -> "pd.DataFrame":
        import pandas as pd

        rows = ({"benchmark": b.name, **asdict(r)} for b in self.benchmarks for r in getattr(b, of))
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return self.headline


def scoreboard_section(board: Scoreboard) -> Section:
    sections = [benchmark_section(each, with_notes=False) for each in board.benchmarks]
    if len(sections) == 1:
        whole = sections[0]
    else:
        whole = baseline_section(board).followed_by(*(b for s in sections for b in s.as_blocks()))
    return replace(whole.followed_by(Notes.of(board.notes)), readings=board.readings)


def benchmark_section(
    benchmark: Benchmark, with_notes: bool = True, may_quote: bool = True, with_history: bool = True
) -> Section:
    """All that is said of one benchmark.

    Without `may_quote` it names no item, since an id can be a whole prompt.
    """
    lineages = benchmark.lineages if with_history else []
    histories = [block for own in lineages if own[2:] for block in history_blocks(benchmark, own)]
    broken = broken_items(benchmark) if may_quote and with_history else []
    about = Text(_about(benchmark), "caption"), Notes.of(benchmark.notes if with_notes else ())
    models = _models(benchmark)
    if with_history and benchmark.leads_with_history:
        # The history has the scores, but no counts of errors and no pass@k.
        more = [] if models.headers[-1] == "Items" else [models]
        blocks = [*histories, *broken, *more, *about]
    else:
        blocks = [models, *about, *_pairs(benchmark), *histories, *broken]
    blocks += failing_blocks(benchmark.failing_actions, may_quote)
    return Section(benchmark.name, benchmark.headline, tuple(blocks))


def _about(benchmark: Benchmark) -> str:
    about = f"These are means of “{benchmark.metric}”, over {counted(benchmark.items, 'item')}."
    others = [name for name in benchmark.metrics if name != benchmark.metric]
    if others:
        about += f" The files also have {listed(others, 6)}."
    if benchmark.cluster:
        about += f" Items with the same {benchmark.cluster} count as one cluster."
    return about


def _models(benchmark: Benchmark) -> Table:
    models, shown = benchmark.models, benchmark.shown
    columns = {
        "Model": [model.name for model in models],
        "Score": [shown(model.score) for model in models],
        "95% interval": [_between(shown(m.ci_lower), shown(m.ci_upper)) for m in models],
        "Items": [f"{model.items:,}" for model in models],
    }
    if any(model.samples != model.items for model in models):
        columns["Samples"] = [f"{model.samples:,}" for model in models]
    for count in ("errors", "unscored", "off_scale", "missing"):
        if any(getattr(model, count) for model in models):
            columns[count.replace("_", " ").capitalize()] = [
                f"{getattr(model, count):,}" for model in models
            ]
    if k := min((len(m.pass_k) for m in models if len(m.pass_k) > 1), default=0):
        for title, rates in (("pass@", "pass_at_k"), ("pass^", "pass_k")):
            at_k = (next(iter(getattr(model, rates)[k - 1 :]), None) for model in models)
            columns[f"{title}{k}"] = list(map(shown, at_k))
    return Table.of(columns).drawing(map(_interval, models), after="Score")


def _interval(model: ModelScore) -> Interval | None:
    if model.score is None:
        return None
    has_bounds = model.ci_lower is not None
    return Interval(model.score, model.ci_lower, model.ci_upper, has_bounds, model.finished)


def scores_csv(benchmark: Benchmark) -> bytes:
    """A row for each model, with a column for each k of pass@k and pass^k."""
    import pandas as pd

    from rlboard.render.text import inert_csv, stating

    rows = []
    for model in benchmark.models:
        row = {"benchmark": benchmark.name, **asdict(model)}
        for title, rates in (("pass@", row.pop("pass_at_k")), ("pass^", row.pop("pass_k"))):
            row |= {f"{title}{k}": rate for k, rate in enumerate(rates, 1)}
        rows.append(row)
    said = [_about(benchmark), f"A {benchmark.better} score is better."]
    if benchmark.baseline:
        said.append(f"The baseline is {benchmark.baseline}.")
    conditions = " ".join([*said, *benchmark.notes])
    return inert_csv(stating(pd.DataFrame(rows), {"Conditions": conditions}))


def _between(low: str, high: str) -> str:
    return "—" if low == "—" else f"{low} to {high}"


def _pairs(benchmark: Benchmark) -> list[Block]:
    pairs: Sequence[Pair] = benchmark.pairs
    about = "Each pair is compared on the items that both have."
    if len(pairs) > 1:
        about += f" “Beyond noise” allows for all {len(pairs):,} pairs being tested."
    if len(pairs) > _MOST_PAIRS:
        name = benchmark.baseline or benchmark.leader.name
        pairs = benchmark.pairs_of(name)
        about += f" These are the pairs of {name}."
    gap = benchmark.gap
    columns = {
        "Ahead": [pair.a for pair in pairs],
        "Behind": [pair.b for pair in pairs],
        "Beyond noise": ["Yes" if pair.winner else "No" for pair in pairs],
        "Gap in points" if benchmark.is_share else "Gap": [gap(pair.difference) for pair in pairs],
        "95% interval": [_between(gap(pair.ci_lower), gap(pair.ci_upper)) for pair in pairs],
        "Items": [f"{pair.items:,}" for pair in pairs],
    }
    newest = [newer for pair in pairs if (newer := benchmark.newer(pair.a, pair.b))]
    if len(newest) < len(pairs):
        columns["Better on"] = [f"{pair.gained:,}" for pair in pairs]
        columns["Worse on"] = [f"{pair.lost:,}" for pair in pairs]
        about += " The last two columns count items, for the model that is ahead."
    elif pairs:
        moved = [
            (pair.gained, pair.lost) if newer.name == pair.a else (pair.lost, pair.gained)
            for pair, newer in zip(pairs, newest, strict=True)
        ]
        columns["Newer"] = [newer.name for newer in newest]
        columns["Fixed"] = [f"{fixed:,}" for fixed, _ in moved]
        columns["Broke"] = [f"{broke:,}" for _, broke in moved]
        about += f" “Newer” goes by {listed(sorted({newer.basis for newer in newest}))}."
    return [Table.of(columns, 3), Text(about, "caption")] if pairs else []


def flips_sentence(benchmark: Benchmark, a: str, b: str, found: Flips) -> str:
    """Say on how many items each model did better. `found` is of `a` against `b`."""
    gained, lost, newer = found.gained.count, found.lost.count, benchmark.newer(a, b)
    if newer is None:
        said = f"{a} did better than {b} on {counted(gained, 'item')}, and worse on {lost:,}."
    else:
        older, fixed, broke = (b, gained, lost) if newer.name == a else (a, lost, gained)
        said = f"Against {older}, {newer.name} fixed {counted(fixed, 'item')} and broke {broke:,}."
        said += f" It counts as the newer, going by {newer.basis}."
    pair = benchmark.pair(a, b)
    if gained != lost and not (pair and pair.winner):
        said += " The difference could be luck."
    return said


def _baseline_of(board: Scoreboard) -> str:
    """With no baseline given, it is the model that is in most benchmarks."""
    counts = Counter(model.name for each in board.benchmarks for model in each.models)
    return board.baseline or min(counts, key=lambda m: (-counts[m], age_word(m) >= 0, m))


def baseline_section(board: Scoreboard) -> Section:
    """Model by benchmark."""
    every, baseline = board.benchmarks, _baseline_of(board)
    names = [baseline, *(standing.model for standing in board.standings)]
    verdicts = {(s.model, name): "worse" for s in board.standings for name in s.worse_on}
    verdicts |= {(s.model, name): "better" for s in board.standings for name in s.better_on}
    cells = [
        [_cell(each, name, baseline, verdicts.get((name, each.name), "")) for each in every]
        for name in names
    ]
    labels, titles = [f"{baseline} (baseline)", *names[1:]], [each.name for each in every]
    if len(names) <= _MOST_MODELS_ACROSS < len(every):
        rows = zip(titles, *cells, strict=True)
        table = Table(("Benchmark", *labels), tuple(rows))
    else:
        table = Table(
            ("Model", *titles), tuple((n, *r) for n, r in zip(labels, cells, strict=True))
        )
    worse_first = sorted(board.standings, key=lambda standing: not standing.is_worse)
    sentences = list(filter(None, map(standing_sentence, worse_first)))
    if len(sentences) > 3:
        sentences[2:] = [f"{len(sentences) - 2:,} more models clearly differ from it somewhere."]
    headline = " ".join(sentences) or (
        f"No model is clearly better or worse than {baseline} on any of {len(every):,} benchmarks."
        if any(pair.items for each in every for pair in each.pairs_of(baseline))
        else f"No other model has the items of {baseline}, in any of {len(every):,} benchmarks."
    )
    alone = [each.name for each in every if any(p.winner for p in each.pairs_of(baseline))]
    if alone and not sentences:
        headline += f" Taken alone, {listed(alone)} would have a winner, which could be luck."
    about = (
        "In brackets is the difference from the baseline on shared items, in points for a "
        "percentage. Better and worse hold after correcting for all the models and benchmarks."
    )
    return Section("All benchmarks", headline, (table, Text(about, "caption")))


def standing_sentence(standing: BaselineStanding) -> str:
    """Say where a model clearly differs from the baseline. Empty if nothing is clear."""
    baseline, clear = standing.baseline, []
    for verdict, names in (("worse", standing.worse_on), ("better", standing.better_on)):
        if names:
            clear.append(f"{verdict} than {baseline} on {listed(names)}")
        elif standing.overall == verdict:
            clear.append(f"{verdict} than {baseline} over all the benchmarks together")
    return f"{standing.model} is clearly {', and '.join(clear)}." if clear else ""


def _cell(benchmark: Benchmark, name: str, baseline: str, verdict: str) -> str:
    model, pair = benchmark.model(name), benchmark.pair(name, baseline)
    score = benchmark.shown(model.score if model else None)
    if pair is None or pair.difference is None:
        return score
    gap = pair.difference if pair.a == name else -pair.difference
    said = f"+{benchmark.gap(gap)}" if gap > 0 else benchmark.gap(gap)
    return f"{score} ({said}, {verdict})" if verdict else f"{score} ({said})"


def slices_section(
    benchmark: Benchmark, a: str, b: str, column: str, found: Sequence[Slice]
) -> Section:
    won = {name: [each.value for each in found if each.winner == name] for name in (a, b)}
    said = [f"{name} is clearly better on {listed(on)}." for name, on in won.items() if on]
    shown, gap = benchmark.shown, benchmark.gap
    headers = (
        f"By {column}",
        "Winner",
        "Items",
        f"Score of {a}",
        f"Score of {b}",
        "Gap in points" if benchmark.is_share else "Gap",
        "95% interval",
    )
    rows = tuple(
        (
            s.value,
            s.winner or "No winner",
            f"{s.items:,}",
            shown(s.first),
            shown(s.second),
            gap(s.difference),
            _between(gap(s.ci_lower), gap(s.ci_upper)),
        )
        for s in found
    )
    blocks = (
        Chart.of(f"The difference by {column}", slice_differences, benchmark, a, b, found),
        Table(headers, rows, 2),
        Text(f"A winner holds after correcting for {counted(len(found), 'slice')}.", "caption"),
    )
    none = f"No single {column} shows a clear difference between {a} and {b}."
    return Section(f"By {column}", " ".join(said) or none, blocks)


def amounts_of(benchmark: Benchmark) -> list[str]:
    return [a for a in ("cost", "tokens") if _having(benchmark, a)]


def _having(benchmark: Benchmark, amount: str) -> list[ModelScore]:
    return [m for m in benchmark.models if getattr(m, amount) and m.score is not None]


def cost_section(benchmark: Benchmark, amount: str) -> Section:
    """Score against cost. `amount` is one of `amounts_of(benchmark)`."""
    best, *_ = models = _having(benchmark, amount)
    beaten = {pair.b for pair in benchmark.pairs if pair.winner == best.name}
    least = min((m for m in models if m.name not in beaten), key=lambda m: getattr(m, amount))

    def spends(model: ModelScore) -> str:
        spent = number(getattr(model, amount))
        return f"costs {spent} a sample" if amount == "cost" else f"takes {spent} tokens a sample"

    headline = f"{best.name} scores best, and {spends(best)}."
    if least is not best:
        headline += f" {least.name} {spends(least)}, and is not clearly worse."
    elif models[1:]:
        headline += " Every model that uses less is clearly worse."
    rows = tuple((m.name, benchmark.shown(m.score), number(getattr(m, amount))) for m in models)
    blocks = (
        Chart.of(f"Score against {amount}", score_against, benchmark, amount),
        Table(("Model", "Score", f"{amount.title()} per sample"), rows),
    )
    return Section(f"Score against {amount}", headline, blocks)
