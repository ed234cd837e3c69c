"""Is the new model better on my benchmark?"""

from dataclasses import replace

import streamlit as st

from pages.tabs.items import pick_pair, show_flips, show_history, show_suspects
from rlboard import shell
from rlboard.kinds.arena.polls import ArenaOfBenchmark
from rlboard.kinds.evals import section
from rlboard.kinds.evals.questions import (
    DifferenceBy,
    ListBenchmarks,
    ScoreBenchmark,
    ScoreEveryBenchmark,
    SourcesOf,
)
from rlboard.shell.editing import offer_replacing
from rlboard.shell.model_names import offer_model_names
from rlboard.shell.reading_form import offer_form

BASELINE = "Compare each model with this one, such as the model that you use today."
CLUSTER = (
    "Items with the same value in this column, such as questions on one passage, count as one "
    "piece of evidence."
)


def show_scores() -> None:
    shown = section.benchmark_section(benchmark, with_history=False)
    headline = shown.headline
    if baseline and not benchmark.baseline:
        headline += f" The baseline {baseline} was not run on {name}."
    shell.answer(headline)
    shell.show_blocks(shown.blocks, f"{name} {metric}", first=["Beyond noise"])
    board = section.Scoreboard.of([benchmark], benchmark.baseline, listed.notes)
    board = replace(board, readings=sources.readings)
    with shell.row():
        shell.offer("Download CSV", lambda: section.scores_csv(benchmark), "scores.csv", "text/csv")
        shell.offer_latex(shown, "scores")
        shell.offer("Markdown", lambda: board.to_markdown().encode(), "scores.md", "text/markdown")
        if arena := shell.ask(ArenaOfBenchmark(name)):
            shell.link("arena", ":primary[Vote on the answers]", arena=arena, tab="Vote")


def show_slices() -> None:
    a, b = pick_pair(benchmark)
    with shell.sidebar():
        by = shell.pick("Split by", benchmark.columns, "by")
    found = shell.ask(DifferenceBy(name, a, b, by, metric, benchmark.cluster))
    shown = section.slices_section(benchmark, a, b, by, found)
    first = [f"By {by}", "Winner", "Gap", "Gap in points", "95% interval"]
    shell.show_section(shown, f"{name} {a} {b} {by}", first=first)


def show_cost() -> None:
    amounts = section.amounts_of(benchmark)
    with shell.sidebar():
        amount = shell.pick("Cost in", amounts, "against", hidden=len(amounts) < 2)
    shell.show_section(section.cost_section(benchmark, amount), f"{name} {amount}")


def show_all() -> None:
    board = shell.ask(ScoreEveryBenchmark(baseline))
    shell.state_readings(())  # Those of one benchmark would seem to be of all.
    shell.show_section(section.baseline_section(board))
    shell.notes("Notes on the benchmarks", board.notes)


listed = shell.ask(ListBenchmarks())
if not listed.benchmarks:
    for failure in listed.failures[:5]:
        st.warning(shell.plain(failure))
    offer_form("evals", is_needed=True)
    shell.empty("samples")
offer_replacing()
with shell.sidebar():
    is_one = len(listed.benchmarks) == 1
    name = shell.pick("Benchmark", list(listed.benchmarks), "benchmark", hidden=is_one)
usual = shell.ask(ScoreBenchmark(name))
with shell.sidebar():
    metrics = usual.metrics or (usual.metric,)
    picked = shell.pick("Score", metrics, "score", metrics[0], hidden=len(metrics) < 2)
    metric = None if picked == metrics[0] else picked
    every = sorted({model for models in listed.benchmarks.values() for model in models})
    baseline = shell.pick_or("None", "Baseline", every, "baseline", help=BASELINE)
    cluster = None
    if usual.columns:
        cluster = shell.pick_or("None", "Cluster by", usual.columns, "cluster", help=CLUSTER)
    is_history = False
    if len(usual.history) < len(usual.models) - 1:
        is_history = st.toggle("These are versions of one model", **shell.in_url("history", False))
benchmark = shell.ask(ScoreBenchmark(name, metric, cluster, baseline, is_history))
sources = shell.ask(SourcesOf(name))
shell.state_readings(sources.readings)

bar = shell.row()
views = {
    "Scores": (show_scores, True),
    "History": (lambda: show_history(benchmark, metric), benchmark.history),
    "Flipped items": (lambda: show_flips(benchmark, metric, bar), benchmark.pairs),
    "Slices": (show_slices, benchmark.pairs and benchmark.columns),
    "Suspect items": (lambda: show_suspects(benchmark, metric, bar), True),
    "Cost": (show_cost, section.amounts_of(benchmark)),
    "All benchmarks": (show_all, not is_one),
}
with bar:
    offered = [view for view, (_, is_offered) in views.items() if is_offered]
    view = shell.tabs(offered, opening="History" if benchmark.leads_with_history else None)
views[view][0]()
shell.notes(
    f"⚠ Results that are left out: {len(listed.failures):,}", listed.failures, expanded=True
)
shell.notes("What was assumed or skipped in reading", listed.notes, len(listed.notes) < 4)
offer_model_names(listed.benchmarks[name])
offer_form("evals", sources.homes)
