"""The Training page's tabs of images and videos, and of the machine's figures."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.tabs.run_list import MEDIA, MOST_DRAWN, RunList
from plots.training import grid_chart
from rl_core.curves.lens import Mark
from rl_core.curves.media import around, latest_at
from rl_core.curves.summary import RunSummary
from rl_core.curves.wording import position
from rl_core.wording import counted, listed
from rlboard import shell
from rlboard.kinds.training.curves import STEPS
from rlboard.kinds.training.media import Clip, ClipContent, RunClips
from rlboard.kinds.training.questions import OverlayRuns, RunChart
from rlboard.kinds.training.system import SystemCharts
from rlboard.shell.choices import choose

MOST_RUNS, NAMES_A_PAGE, CHARTS_A_PAGE = 12, 6, 12

Clips = Mapping[str, Sequence[Clip]]


def show_media(runs: RunList, toolbar: DeltaGenerator) -> None:
    found = {row.name: shell.ask(RunClips(row.name)) for row in runs.ticked}
    having = [run for run, own in found.items() if own]
    if not having:
        shell.answer("No ticked run has images or videos.")
        shell.caption(
            "They are read from event files, Gymnasium's RecordVideo folders, and the media "
            "folders of W&B and trackio. Logger.image and Logger.video write them too."
        )
        others = (row.name for row in runs.listed.rows[:MOST_DRAWN] if row.name not in found)
        if elsewhere := [run for run in others if shell.ask(RunClips(run))][:MOST_RUNS]:
            label = f"Show those of {shell.plain(listed(elsewhere))}"
            shell.link(
                "training", label, **{**runs.kept, "draw": elsewhere, "ticked": []}, tab=MEDIA
            )
        return
    clips: Clips = {run: found[run] for run in having[:MOST_RUNS]}
    summaries = [_along_steps(row.summary) for row in runs.ticked if row.name in clips]
    names = _pick_names(clips, toolbar)
    clips = {run: [clip for clip in own if clip.name in names] for run, own in clips.items()}
    every = [clip for own in clips.values() for clip in own]
    steps = sorted({clip.step for clip in every if clip.step is not None})
    episodes = sorted({clip.episode for clip in every if clip.episode is not None})
    by_step = [summary for summary in summaries if _counts_steps(summary)]
    collapsed = [each for each in by_step if any(_around_collapse(each, clips[each.name]))]
    shell.answer(runs.everything.headline_of(runs.ticked))
    chart = st.container()
    step = _slider("Step", "step", steps)
    episode = _slider("Episode of the recordings that have no step", "episode", episodes)
    if step is not None and by_step:
        with chart:
            _curve(runs, [summary.name for summary in by_step], steps, step)
    _side_by_side(clips, names, step, episode)
    for summary in collapsed:
        show_collapse(summary, clips[summary.name])
    if len(having) > MOST_RUNS:
        shell.caption(f"These are the first {MOST_RUNS} of {len(having)} ticked runs with media.")
    if without := [run for run in found if run not in having]:
        shell.caption(f"There are no images or videos of {listed(without)}.")


def _names(clips: Sequence[Clip]) -> list[str]:
    """The clips' names. Videos first, unless there is nothing in them."""
    ordered = sorted(clips, key=lambda clip: (clip.is_empty, clip.kind != "video"))
    return list(dict.fromkeys(clip.name for clip in ordered))


def _pick_names(clips: Clips, toolbar: DeltaGenerator) -> list[str]:
    names = _names([clip for own in clips.values() for clip in own])
    is_cut = len(names) > NAMES_A_PAGE
    with toolbar:
        st.space("stretch")
        picked = shell.pick_many(
            "Images and videos",
            names,
            "media",
            placeholder=f"The first {NAMES_A_PAGE} of {len(names)}" if is_cut else "All media",
            label_visibility="collapsed",
            width=260,
        )
    return list(picked or names[:NAMES_A_PAGE])


def _slider(label: str, key: str, options: Sequence[float]) -> float | None:
    """Draw a slider, and return its value.

    It stays on the latest until it is moved. A link may hold a number between two options.
    """
    if not options:
        return None
    shell.in_url(key, None, float)
    wanted = shell.chosen(key)
    value = _nearest(options, float(wanted)) if wanted else options[-1]
    if len(options) > 1:
        widget = f"slider of {key}"
        if st.session_state.get(widget) != value:  # Setting it would interrupt a drag.
            st.session_state[widget] = value
        st.select_slider(
            label,
            options,
            format_func=position,
            key=widget,
            on_change=lambda: _move(key, options, st.session_state[widget]),
        )
    return value


def _nearest(options: Sequence[float], wanted: float) -> float:
    return min(options, key=lambda option: abs(option - wanted))


def _move(key: str, options: Sequence[float], wanted: float) -> None:
    choose(key, f"{_nearest(options, wanted):.15g}")


def _curve(runs: RunList, names: Sequence[str], steps: Sequence[float], step: float) -> None:
    shell.chart(
        "media",
        grid_chart,
        shell.ask(OverlayRuns(tuple(names))),
        {name: runs.colours[name] for name in names},
        {names[0]: Mark(step, " ")},
        170,
        on_click=partial(_move, "step", steps),
    )


def _side_by_side(
    clips: Clips, names: Sequence[str], step: float | None, episode: float | None
) -> None:
    across = min(4, len(clips)) if len(clips) > 1 else 3
    grid = st.grid(across, min_column_width=200, gap="xsmall")
    for name in names:
        for run, own in clips.items():
            alike = [clip for clip in own if clip.name == name]
            if not alike:
                continue
            clip = _current(alike, step, episode)
            with grid.cell(), st.card(shell.label(run)):
                if clip:
                    _show(run, clip, "now")
                else:
                    shell.caption(f"{name} begins at {_when(alike[0])}.")


def _current(clips: Sequence[Clip], step: float | None, episode: float | None) -> Clip | None:
    if step is not None and any(clip.step is not None for clip in clips):
        return latest_at(clips, step)
    reached = [clip for clip in clips if (clip.episode or 0) <= (episode or 0)]
    return reached[-1] if reached else None


def _when(clip: Clip) -> str:
    if clip.step is not None:
        return f"step {position(clip.step)}"
    return "an unknown step" if clip.episode is None else f"episode {clip.episode:,}"


def _show(run: str, clip: Clip, slot: str) -> None:
    content = shell.later(ClipContent(run, clip.id))
    label = f"{clip.name} at {_when(clip)}"
    shell.media(
        f"{slot} {run} {clip.name}",
        f"{clip.id} {clip.version}",
        lambda: base64.b64decode(content()),
        clip.mime,
        f"{run}: {label}",
    )
    shell.caption(label)


def _along_steps(summary: RunSummary) -> RunSummary:
    """The summary by step, where the run has steps.

    A Stable-Baselines3 monitor is judged by episode, but also knows its steps.
    """
    if summary.x == "episode" and {"r", "l"} <= set(summary.metrics):
        with suppress(ValueError):
            return shell.ask(RunChart(summary.name, x=STEPS)).summary
    return summary


def _counts_steps(summary: RunSummary) -> bool:
    """Whether a run's x is in steps. Along episodes or time, a step has no place on the curve."""
    return "step" in summary.x.lower()


def _collapse_at(summary: RunSummary) -> float | None:
    return next((found.at for found in summary.findings if found.kind == "collapse"), None)


def _around_collapse(summary: RunSummary, clips: Sequence[Clip]) -> tuple[Clip | None, Clip | None]:
    """Of one name: a video if there is one, and one that has both sides if any does."""
    at = _collapse_at(summary)
    if at is None or not _counts_steps(summary):
        return None, None
    names = _names(clips)
    pairs = [around([clip for clip in clips if clip.name == name], at) for name in names]
    return min(pairs, key=lambda pair: pair.count(None), default=(None, None))


def show_collapse(summary: RunSummary, clips: Sequence[Clip]) -> None:
    pair = _around_collapse(summary, clips)
    if not any(pair):
        return
    heading = f"{summary.name} collapsed at step {position(_collapse_at(summary) or 0)}"
    shell.subheading(heading)
    grid = st.grid(2, min_column_width=200, gap="xsmall")
    for side, clip in zip(("Before", "After"), pair, strict=True):
        with grid.cell(), st.card(side):
            if clip:
                _show(summary.name, clip, side)
            else:
                shell.caption(f"Nothing was recorded {side.lower()} it.")


def show_in_story(runs: RunList, summary: RunSummary) -> None:
    """For the tab about one run."""
    if clips := shell.ask(RunClips(summary.name)):
        show_collapse(_along_steps(summary), clips)
        label = f"See its {counted(len(clips), 'clip')}"
        runs.link(label, run=summary.name, tab=MEDIA, draw=summary.name, ticked="")


def show_system(runs: RunList, toolbar: DeltaGenerator) -> None:
    charts = shell.ask(SystemCharts(tuple(row.name for row in runs.ticked)))
    if not charts:
        shell.answer("No ticked run has system metrics from W&B, trackio or MLflow.")
        return
    having = list(dict.fromkeys(line.label for own in charts.values() for line in own.lines))
    shell.answer(f"{counted(len(charts), 'system metric')} of {listed(having)}.")
    # What a training job most often waits for comes first.
    metrics = sorted(charts, key=lambda name: [word not in name for word in ("gpu", "cpu", "mem")])
    grid = st.grid(3, min_column_width=270, gap="xsmall")
    for metric in shell.page_of(metrics, CHARTS_A_PAGE):
        colours = {line.label: runs.colours[line.label] for line in charts[metric].lines}
        with grid.cell(), st.card(shell.label(metric)):
            shell.chart(f"system-{metric}", grid_chart, charts[metric], colours, {}, 190, lazy=True)
    shell.caption("Time runs from each run's first reading. No verdict rests on these figures.")
