"""Is A really better than B?"""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rl_core.compare.grouping import FOLDER, NAME
from rl_core.compare.presenting import presented, short_numbers
from rl_core.compare.result import Comparison
from rl_core.compare.settings import canonical
from rl_core.curves.listing import Listing
from rl_core.vocabulary import Better
from rl_core.wording import counted, listed
from rlboard import shell
from rlboard.kinds.compare.comparing import comparison_section
from rlboard.kinds.compare.questions import CompareRuns, CompareScores, RunGroups, ScoreTableNames
from rlboard.kinds.training.curves import STEPS
from rlboard.kinds.training.questions import ListRuns
from rlboard.shell.choices import choose
from rlboard.shell.viewer import viewer

RUNS, PATTERNS, REWARD, AUTOMATIC = "Training runs", "name patterns", "The reward", "Automatic"
DIRECTIONS: dict[str, Better | None] = {AUTOMATIC: None, "higher": "higher", "lower": "lower"}


def choose_groups(listing: Listing) -> CompareRuns:
    below = st.container()
    with shell.sidebar():
        by = shell.pick(
            "Group by",
            [NAME, FOLDER, PATTERNS, *listing.settings],
            "by",
            NAME,
            help="By name, runs that differ only in their seed, time or hash form a group.",
        )
        runs, where = choose_runs(listing, below)
        patterns = typed_patterns() if by == PATTERNS else ()
        asked = shell.chosen("metric")
        if asked == REWARD:
            asked = None
        groups = shell.ask(RunGroups(by, patterns, runs, where, asked))
        suggested = [group.name for group in groups if group.suggested or patterns]
        short = short_numbers(group.name for group in groups)
        only = shell.pick_many(
            "Groups",
            sorted(short, key=lambda name: (isinstance(canonical(name), str), canonical(name))),
            "groups",
            format_func=short.get,
            placeholder=", ".join(short[name] for name in suggested) or None,
        )
        chosen = [group for group in groups if group.name in (only or suggested)]
        metrics = {metric for group in chosen or groups for metric in group.metrics}
        metrics |= {m for run in listing.rows for m in run.summary.metrics if m == asked}
        metric = shell.pick_or(REWARD, "Metric", sorted(metrics), "metric")
        better = choose_direction()
        x = choose_axis() if chosen and all(group.monitors for group in chosen) else None
        at = st.number_input(
            "Up to",
            value=None,
            format="%g",
            placeholder="The end",
            help="Compare the runs as they were at this step or episode.",
            **shell.in_url("at", None, float),
        )
    if not chosen and len(groups) > 1:
        shell.answer("No two groups seem to be on the same task, so nothing is compared yet.")
        shell.caption("Pick the groups to compare, group them another way, or filter by a task.")
        shell.end()
    others = [short[group.name] for group in groups if group not in chosen]
    if chosen and others and not only:
        below.caption(
            shell.plain(
                f"Left out as single runs, without the metric or on another task: {listed(others)}."
            )
        )
    names = tuple(group.name for group in chosen)
    x = None if x == STEPS and at is None else x  # The default, which comes with its note.
    return CompareRuns(by, patterns, names, metric, at, x, better, runs, where)


def choose_runs(
    listing: Listing, below: DeltaGenerator
) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    names = sorted(row.name for row in listing.rows)
    settings = {f"{k}={v}": (k, v) for k, values in listing.settings.items() for v in values}
    with shell.menu("Filters", "filter_list"):
        runs = shell.pick_many("Runs", names, "runs", kind="runs", placeholder="All", width=400)
        wanted = shell.pick_many(
            "Hyperparameters", list(settings), "where", placeholder="Any", width=400
        )
    said = [f"{len(runs)} of {counted(len(names), 'run')} ({listed(runs)})"] if runs else []
    if said or wanted:
        with below, shell.row():
            filters = shell.plain(", ".join([*said, *wanted]))
            st.markdown(f":blue-badge[Filtered] {filters}", width="content")
            st.button("Clear the filter", type="tertiary", on_click=clear_filter)
    return runs, tuple(settings[text] for text in wanted)


def clear_filter() -> None:
    choose("where")
    choose("runs")


def choose_direction() -> Better | None:
    meaning = "Whether a higher or a lower value wins. Automatic goes by the metric's name."
    picked = shell.pick("Better is", list(DIRECTIONS), "better", AUTOMATIC, help=meaning)
    return DIRECTIONS[picked]


def choose_axis() -> str:
    """Ask for the x axis. A link that has `at` and no `x` means episodes, as `--at` alone does."""
    axes = ["episode", STEPS] if shell.chosen("at") else [STEPS, "episode"]
    return shell.pick("X axis", axes, "x")


def typed_patterns() -> tuple[tuple[str, str], ...]:
    example = "baseline=ppo_* new=grpo_*"
    typed = st.text_input("Patterns", placeholder=example, **shell.in_url("patterns", ""))
    if not typed.split():
        shell.answer(f"Type a name and a pattern for each group, such as {example}")
        shell.end()
    parts = (word.partition("=") for word in typed.split())
    return tuple((name, pattern or name) for name, _, pattern in parts)


def paper_figure(comparison: Comparison, form: str) -> bytes:
    from plots.paper import bands_file  # Matplotlib is slow to import.

    return bands_file(presented(comparison), form)


listing, tables = shell.ask(ListRuns()), shell.ask(ScoreTableNames())
sources = [RUNS, *tables] if len(listing.rows) > 1 else list(tables)
if not sources:
    shell.empty("scores")
with shell.sidebar():
    source = shell.pick("Compare", sources, "of", kind="scores", hidden=len(sources) < 2)
    of_scores = None if source == RUNS else CompareScores(source, choose_direction())
question = of_scores or choose_groups(listing)
comparison = shell.ask(question)
section = comparison_section(comparison)
grouped = (
    f"Runs are grouped by {question.by}."
    if isinstance(question, CompareRuns)
    else f"The scores are from {source}."
)
viewer().conditions = " ".join((grouped, comparison.method, *comparison.notes))
shell.state_readings(section.readings)
shell.show_section(section, str(question))
if isinstance(question, CompareRuns) and (comparison.is_sweep or comparison.mixed):
    with shell.answer(section.headline):
        shell.link("training", "See which settings matter :material/arrow_forward:", tab="Sweep")
if not comparison.is_sweep and any(group.curve for group in comparison.groups):
    with st.container(horizontal=True):
        for form, mime in (("pdf", "application/pdf"), ("svg", "image/svg+xml")):
            build = partial(paper_figure, comparison, form)
            shell.offer(f"Curves as {form.upper()}", build, f"curves.{form}", mime)
