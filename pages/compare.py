"""Is A really better than B?"""

import streamlit as st

from rl_core.compare.runs import FOLDER, NAME
from rl_core.curves.listing import Listing
from rlboard import shell
from rlboard.kinds.compare.comparing import comparison_section
from rlboard.kinds.compare.questions import CompareRuns, CompareScores, RunGroups, ScoreTableNames
from rlboard.kinds.training.questions import ListRuns

RUNS, PATTERNS, REWARD = "Training runs", "name patterns", "The reward"


def choose_groups(listing: Listing) -> CompareRuns:
    with st.container(horizontal=True):
        by = shell.pick(
            "Group by",
            [NAME, FOLDER, PATTERNS, *listing.settings],
            "by",
            NAME,
            help="By name, runs that differ only in their seed number form a group.",
            width=200,
        )
        patterns = typed_patterns() if by == PATTERNS else ()
        groups = shell.ask(RunGroups(by, patterns))
        suggested = [group.name for group in groups if group.suggested or patterns]
        only = shell.pick_many(
            "Groups", [g.name for g in groups], "groups", placeholder=", ".join(suggested)
        )
        chosen = [group for group in groups if group.name in (only or suggested)]
        metrics = sorted(set.intersection(*(set(group.metrics) for group in chosen)))
        metric = shell.pick("Metric", [REWARD, *metrics], "metric", REWARD, width=220)
        at = st.number_input(
            "Up to",
            value=None,
            format="%g",
            placeholder="The end",
            width=150,
            **shell.in_url("at", None, float),
        )
    names = tuple(group.name for group in chosen)
    return CompareRuns(by, patterns, names, None if metric == REWARD else metric, at)


def typed_patterns() -> tuple[tuple[str, str], ...]:
    example = "baseline=ppo_* new=grpo_*"
    typed = st.text_input("Patterns", placeholder=example, **shell.in_url("patterns", ""))
    if not typed.split():
        shell.caption("Type a name and a pattern for each group.")
        shell.end()
    parts = (word.partition("=") for word in typed.split())
    return tuple((name, pattern or name) for name, _, pattern in parts)


listing, tables = shell.ask(ListRuns()), shell.ask(ScoreTableNames())
sources = [*[RUNS] * (len(listing.rows) > 1), *tables]
if not sources:
    shell.empty("scores")
opening = st.container()
source = shell.pick("Compare", sources, "of", kind="scores", hidden=len(sources) < 2, width=300)
question = choose_groups(listing) if source == RUNS else CompareScores(source)
section = comparison_section(shell.ask(question))
with opening:
    shell.answer(section.headline)
shell.show_blocks(section.blocks, str(question))
