"""The Evals page's views of single items, each beside two models' answers to it."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.column_config import Column
from streamlit.delta_generator import DeltaGenerator

from rl_core.samples.evidence import FEWEST_TO_INVERT, Items, contrasting_tries
from rl_core.samples.history import history_sentence, item_story
from rl_core.samples.scores import Benchmark
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.evals.questions import FlippedItems, ItemTranscripts, SuspectItems
from rlboard.kinds.evals.section import flips_sentence
from rlboard.kinds.evals.versions import history_blocks
from rlboard.render.section import Undrawn
from rlboard.shell.choices import choose


def pick_two(result: Benchmark, first: str, second: str) -> tuple[str, str]:
    names = [model.name for model in result.models]
    with shell.sidebar():
        a = shell.pick("Model", names, "a", first)
        others = [name for name in names if name != a] or [a]
        return a, shell.pick("Against", others, "b", second if second in others else others[0])


def pick_pair(result: Benchmark) -> tuple[str, str]:
    """Ask which two models to compare. A history opens on its latest regression, if it has one."""
    worse = [change for change in result.history if change.verdict == "worse"]
    if worse and result.leads_with_history:
        return pick_two(result, worse[-1].model, worse[-1].previous)
    pair = result.main_pair or result.pairs[0]
    return pick_two(result, pair.a, pair.b)


def show_flips(result: Benchmark, metric: str | None, bar: DeltaGenerator) -> None:
    a, b = pick_pair(result)
    found = shell.ask(FlippedItems(result.name, a, b, metric))
    shell.answer(flips_sentence(result, a, b, found))
    newer = result.newer(a, b)
    if newer is None:
        gained, lost = f"{a} did better", f"{b} did better"
    elif newer.name == a:
        gained, lost = f"{a} fixed", f"{a} broke"
    else:
        gained, lost = f"{b} broke", f"{b} fixed"
    lists = {gained: found.gained, lost: found.lost}
    which = _pick_list(lists, bar)
    _show_items(result, metric, (a, b), lists[which], (a, b))


def show_history(result: Benchmark, metric: str | None) -> None:
    """The timeline, and under it the items that one version broke or fixed."""
    changes = {change.model: change for change in result.history}
    worst = [c.model for c in result.history if c.verdict == "worse"] or result.lineages[0]
    with shell.sidebar():
        version = shell.pick("Version", list(changes), "version", opening=worst[-1])
    lineage = next(own for own in result.lineages if version in own)
    shell.answer(result.headline if result.leads_with_history else history_sentence(result))
    chart, *rest = history_blocks(result, lineage)
    assert isinstance(chart, Undrawn)

    def open_version(name: str) -> None:
        if name in changes:
            choose("version", name)

    shell.chart("history", chart.draw, *chart.arguments, view=result.name, on_open=open_version)
    shell.show_blocks(rest)
    previous = changes[version].previous
    found = shell.ask(FlippedItems(result.name, version, previous, metric))
    bar = shell.row()
    bar.subheader(shell.plain(f"{version} against {previous}"), anchor=False, width="content")
    lists = {"Broke": found.lost, "Fixed": found.gained}
    which = _pick_list(lists if found.lost.count else dict(reversed(lists.items())), bar)
    _show_items(result, metric, (version, previous), lists[which], (version, previous))


def show_suspects(result: Benchmark, metric: str | None, bar: DeltaGenerator) -> None:
    found = shell.ask(SuspectItems(result.name, metric))
    lists = {"Nobody solves": found.nobody, "Everybody solves": found.everybody}
    said = f"Nobody solves {counted(found.nobody.count, 'item')}, and everybody solves "
    said += f"{found.everybody.count:,}. "
    if found.inverted is None:
        said += f"It takes {FEWEST_TO_INVERT} models to see where weak ones beat strong ones."
    else:
        lists = {"Weak beat strong": found.inverted} | lists
        said += f"On {found.inverted.count:,}, the weaker half of the models beats the stronger."
    shell.answer(said)
    which = _pick_list(dict(sorted(lists.items(), key=lambda each: not each[1].count)), bar)
    models = pick_two(result, result.models[0].name, result.models[-1].name)
    titles = ("Stronger", "Weaker") if lists[which] is found.inverted else ("Mean",)
    _show_items(result, metric, models, lists[which], titles)
    shell.caption("Where nobody solves an item, or weak models do best, its label may be wrong.")


def _pick_list(lists: dict[str, Items], bar: DeltaGenerator) -> str:
    with bar:
        return shell.tabs(list(lists), "items", "Items", format_func=shell.label)


def _show_items(
    result: Benchmark,
    metric: str | None,
    models: Sequence[str],
    items: Items,
    titles: Sequence[str],
) -> None:
    """List the items, beside the answers to the chosen one.

    `titles` are those of the items' first scores.
    """
    if not items.count:
        shell.caption("There is no such item.")
        return
    ids = [item.id for item in items.listed]
    frame = pd.DataFrame(
        [(item.id, result.shown(item.first), result.shown(item.second)) for item in items.listed],
        columns=["Item", "first", "second"],
    ).iloc[:, : 1 + len(titles)]
    columns = {"Item": Column(width=70)}
    for name, title in zip(("first", "second"), titles, strict=False):
        columns[name] = Column(title, width=80)
    listing, *sides = st.columns(3)
    with listing:
        item = shell.pick_row(frame, ids, "item", columns, rows=10)
        shell.caption(item_story(result, item))
        if items.count > len(ids):
            shell.caption(f"These are the first {len(ids):,} of {items.count:,}.")
    every = [shell.ask(ItemTranscripts(result.name, model, item, metric)) for model in models]
    # A model that is on both sides shows its best try beside its worst.
    if models[0] == models[-1] and len(every[0]) < 2:
        every = every[:1]
    opening = contrasting_tries([[each.score for each in tries] for tries in every])
    for side, tries in enumerate(every):
        with sides[side], st.container(border=True, gap="xsmall"):
            st.markdown(f"**{shell.plain(models[side])}**")
            if not tries:
                shell.caption("Its results hold no answer to this item.")
                continue
            number = shell.pick(
                "Try",
                [str(n + 1) for n in range(len(tries))],
                f"try-{'ab'[side]}",
                str(opening[side] + 1),
                hidden=len(tries) < 2,
                width=160,
                help="The model answered this item more than once.",
            )
            shown = tries[int(number) - 1]
            score = "No score" if shown.score is None else f"Score {shown.score:.4g}"
            shell.caption(f"{score}. From {shown.place}.")
            shell.transcript(shown)
