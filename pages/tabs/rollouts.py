"""The Training page's tab about a run's rollouts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, get_args

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.tabs.run_list import ROLLOUTS, RunList
from pages.tabs.training import pick_run, state_readings
from plots.rollouts import steps_chart
from rl_core.curves.lens import Line
from rl_core.curves.wording import number, position
from rl_core.samples.explain import Explanation
from rl_core.transcripts.transcript import Transcript, spans_of
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.training.browsing import (
    CompareSteps,
    Completion,
    ExplainRun,
    PromptChange,
    RolloutGroup,
    RolloutGroups,
    RolloutSteps,
    SearchRollouts,
    Show,
    Steps,
)
from rlboard.kinds.training.explaining import METHOD, explanation_section
from rlboard.shell.choices import choose
from rlboard.shell.viewer import viewer

#: Draws a link to some groups of the open run, given its label and its choices.
Link = Callable[..., None]

TEACHES, GROUPS, STRETCHES = "What it teaches", "Groups", "Compare steps"
GROUP = (
    "A group is the completions of one prompt at one step. In a tied group they all got the same "
    "reward, so it teaches nothing."
)


def show_rollouts(runs: RunList, toolbar: DeltaGenerator) -> None:
    with toolbar:
        row = pick_run([row for row in runs.everything.rows if row.has_rollouts])
        run = shell.ask(ExplainRun(row.name))
        offered = [TEACHES, GROUPS] if run.lacks_steps else [TEACHES, GROUPS, STRETCHES]
        view = shell.tabs(offered, "view", "Rollouts view")
        held_out = not run.samples
        if view != TEACHES and run.evaluation_samples and run.samples:
            held_out = st.toggle("Evaluation samples", **shell.in_url("evaluation", False))
    state_readings([run.name], rollouts=True)
    place = {"evaluation": "true"} if held_out and run.samples else {}
    link = partial(runs.link, tab=ROLLOUTS, view=GROUPS, run=run.name, **place)
    if view == TEACHES:
        _teaches(run, link)
    elif view == GROUPS:
        _groups(run, held_out, link)
    else:
        _stretches(run, held_out, link)


def _teaches(run: Explanation, link: Link) -> None:
    section = explanation_section(run)
    shell.answer(section.headline)
    viewer().conditions = f"The training rollouts of {run.name}, over the whole run."
    shell.show_blocks(section.blocks[:1], run.name)
    with st.container(horizontal=True):
        for phrase in run.phrases[:4]:
            link(f"Read completions with “{shell.plain(phrase.search)}”", text=phrase.search)
            if phrase.since is not None:
                link(f"Since step {position(phrase.since)}", step=f"{phrase.since:.15g}")
        if run.tied_groups:
            link("Read tied groups", show="tied")
    shell.show_blocks(section.blocks[1:], run.name)
    if run.lacks_steps:
        return
    if run.phrases:
        shell.subheading(f"Where {run.phrases[0].quoted} paid most")
        for step in run.phrases[0].examples:
            link(f"Step {position(step)}", step=f"{step:.15g}")
    shell.caption(METHOD[0])


def _followed(run: Explanation, held_out: bool) -> tuple[str, Steps]:
    """The prompt that is followed and its steps, or nothing and the steps of all prompts."""
    shell.in_url("prompt", "")  # It is chosen by a link, and has no widget.
    if prompt := shell.chosen("prompt"):
        with suppress(ValueError):
            return prompt, shell.ask(RolloutSteps(run.name, held_out, prompt))
        st.info("These samples lack the prompt that you were following, so all prompts are shown.")
    return "", shell.ask(RolloutSteps(run.name, held_out))


def _groups(run: Explanation, held_out: bool, link: Link) -> None:
    with st.container():
        prompt, curve = _followed(run, held_out)
    shell.in_url("since", None, float)  # The link of a finding says when it began.
    since = shell.chosen("since")
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input("Completion contains", **shell.in_url("text", ""))
        step = None if run.lacks_steps else _number("Step", "step", "Any")
        last = None if run.lacks_steps else _number("Up to step", "until", "That step")
        show: Any = shell.pick(
            "Groups",
            get_args(Show),
            "show",
            "any",
            width=120,
            help=GROUP,
            format_func=str.capitalize,
        )
        with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
            part = _pick_part(run)
            within = _number("Reward from", "least", "Any"), _number("Reward up to", "most", "Any")
    is_filtered = bool(text or prompt or show != "any" or within != (None, None))
    if step is None and last is None and since and not run.lacks_steps:
        step, last = min(float(since), curve.steps[-1]), curve.steps[-1]
    if step is None and last is None and not (is_filtered or run.lacks_steps):
        step = curve.steps[-1]
    first = curve.steps[0] if step is None else step
    steps = None if step is None and last is None else (first, first if last is None else last)
    pick_step = partial(_pick_step, curve.steps)
    lines: dict[str, tuple[Sequence[Line], str, str]] = {
        "steps": ((curve.reward,), "Mean reward", "")
    }
    if text:
        use = shell.ask(SearchRollouts(run.name, held_out, text))
        lines = {
            "share": ((use.share,), "Share with the text", ".0%"),
            "with": (use.rewards, "Mean reward", ""),
        }
    charts = [] if run.lacks_steps else list(lines.items())
    columns = above.columns(len(lines))
    for (name, (drawn, label, form)), column in zip(charts, columns, strict=False):
        with column:
            marked = (steps,) if steps else ()
            shell.chart(
                name, steps_chart, drawn, label, marked, form, view=run.name, on_click=pick_step
            )
    if charts:
        shell.caption("Click the curve, or type a step, to see the groups of that step.")
    if shell.chosen("prompt"):
        st.button("Stop following this prompt", on_click=choose, args=("prompt",))
    listed = st.container()
    page = shell.pick_page()
    found = shell.ask(
        RolloutGroups(run.name, held_out, steps, show, part, within, text, prompt, page)
    )
    where = "" if steps is None else f" at step {position(steps[0])}"
    where += f" to {position(steps[1])}" if steps and steps[1] != steps[0] else ""
    groups, completions = counted(found.total, "group"), counted(found.matching, "completion")
    if prompt:
        groups += " of one prompt"
    if is_filtered:
        completions += " that match"
    matching = f"{groups}{where}, with {completions}."
    shell.answer(use.headline if text else matching)
    with listed:
        if text or found.pages > 1:
            shell.caption(f"{matching} Page {found.page:,} of {found.pages:,}.")
        for group in found.groups:
            _group(group, run, None if prompt else link)


def _number(label: str, key: str, placeholder: str) -> float | None:
    kept = shell.in_url(key, None, float)
    value: float | None = st.number_input(
        label, step=1.0, format="%g", placeholder=placeholder, width=110, **kept
    )
    return value


def _pick_part(run: Explanation) -> str:
    meaning = "Look at the whole reward, or at one of the parts that add up to it."
    part = shell.pick_or("Reward", "Reward part", run.components, "part", width=150, help=meaning)
    return part or ""


def _pick_step(steps: Sequence[float], x: float) -> None:
    choose("step", f"{min(steps, key=lambda step: abs(step - x)):.15g}")
    choose("until")
    choose("since")
    choose("page")


def _group(group: RolloutGroup, run: Explanation, follow: Link | None) -> None:
    """Its best and worst completions, whether or not they match, and then the others that do."""
    with st.container(border=True):
        is_filtered = len(group.completions) < group.size
        with shell.row():
            count = f"{len(group.completions)} of {counted(group.size, 'completion')}"
            tied = " · tied" if group.tied else ""
            step = "" if run.lacks_steps else f"**Step {position(group.step)}** · "
            st.markdown(f"{step}{count}{tied}", width="content")
            if follow:
                follow("Follow this prompt", prompt=group.prompt_id)
        shell.transcript(Transcript(group.prompt))
        ends = [("Best", group.best), ("Worst", group.worst)]
        if group.best.reward == group.worst.reward:
            ends = [("", completion) for completion in group.completions[:2]]
        others = list(group.completions)
        for (label, completion), column in shell.in_rows(ends, len(ends)):
            with column:
                _completion(completion, label)
                if completion in others:
                    others.remove(completion)
                else:
                    shell.caption("It does not match the filter.")
        if others:
            with st.expander(f"The other {counted(len(others), 'completion')}", is_filtered):
                for completion in others:
                    _completion(completion, "")


def _completion(completion: Completion, label: str) -> None:
    figures = {"reward": completion.reward, **completion.parts, "advantage": completion.advantage}
    said = [f"{name} {number(value)}" for name, value in figures.items()]
    said.append(counted(completion.length, "character"))
    if completion.truncated:
        said.append("cut off")
    badge = {"Best": ":blue-badge[Best] ", "Worst": ":orange-badge[Worst] ", "": ""}[label]
    st.caption(badge + shell.plain(" · ".join(said)))
    shell.transcript(Transcript(completion.turns, spans_of(completion.turns)))


def _stretches(run: Explanation, held_out: bool, link: Link) -> None:
    curve = shell.ask(RolloutSteps(run.name, held_out))
    steps, fifth = curve.steps, (len(curve.steps) - 1) // 5
    usual = {
        "Earlier, from step": ("a", steps[0]),
        "Earlier, up to": ("a-until", steps[fifth]),
        "Later, from step": ("b", steps[-1 - fifth]),
        "Later, up to": ("b-until", steps[-1]),
    }
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = [_number(label, key, position(step)) for label, (key, step) in usual.items()]
        part = _pick_part(run)
    a, b, c, d = (
        step if own is None else own for own, (_, step) in zip(typed, usual.values(), strict=True)
    )
    with above:
        marked = ((a, b), (c, d))
        shell.chart("steps", steps_chart, (curve.reward,), "Mean reward", marked, view=run.name)
    found = shell.ask(CompareSteps(run.name, held_out, (a, b), (c, d), part))
    shell.answer(found.headline)
    sides = [("gained", found.gained), ("lost", found.lost)] if found.difference else []
    for (verb, changes), column in shell.in_rows(sides, 2):
        with column:
            shell.subheading(f"Prompts that {verb} most")
            shell.caption("Mean reward, earlier and later." if changes else f"No prompt {verb}.")
            _changes(changes, link)


def _changes(changes: Sequence[PromptChange], link: Link) -> None:
    for change in changes:
        figures = f"**{number(change.before)} → {number(change.after)}**"
        link(f"{figures} {shell.plain(change.text[:100])}", prompt=change.id)
