"""`rlboard agent`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError
from rl_core.finding import SEVERITIES
from rl_core.wording import listed
from rlboard.cli.flags import option
from rlboard.cli.gate import PartialFlag, finish, gates_among
from rlboard.render.terminal import (
    JsonFlag,
    print_section,
    progress,
    warn,
)

if TYPE_CHECKING:
    from rl_core.agent.comparison import Compared
    from rl_core.agent.coverage import Unchecked
    from rl_core.agent.summary import AgentSummary

_MOST_PROBLEMS = 10
_GATES = ("release_regression", "tool_regression", "tool_slowdown", "reward_misaligned")


def agent(
    database: Annotated[
        str,
        typer.Argument(
            help="Trajectories, an export of traces, a table of tool calls, a SQLite file, a "
            "database URL or a server's address."
        ),
    ],
    project: Annotated[
        str | None, option("NAME", "The server's project. Default: the first with an agent.")
    ] = None,
    agent: Annotated[str | None, option("NAME", "The agent, where the source has several.")] = None,
    baseline: Annotated[
        str | None,
        option("NAME", "Compare with this release, this agent, or the agent in this file."),
    ] = None,
    fail_on: Annotated[
        list[str] | None, option("KIND,...", f"Exit 1 on any of: {', '.join(_GATES)}.")
    ] = None,
    allow_partial: PartialFlag = False,
    as_json: JsonFlag = False,
    conventions: Conventions = UNSTATED,
) -> None:
    """Show how an agent's tools, releases and policy are doing.

    The agent's database is only read, never changed. The exit code is 2 if --fail-on finds nothing
    but could not examine everything, as with outcomes that cannot be read or too few episodes.
    """
    from rlboard.kinds.agent.section import agent_section, policy_figures

    gates = sorted(gates_among(fail_on or [], {"findings": _GATES}))
    failures: list[str] = []
    with progress("Reading the agent's calls"):
        choice = _Choice(agent, baseline, is_gate=bool(gates))
        if database.lower().startswith(("http://", "https://")):
            if conventions != UNSTATED:
                raise InputError(
                    "A server reads its own files, so flags such as --column and --means cannot "
                    "apply. Say how they are read on its Data page, or in rlboard.toml beside them."
                )
            summary = _ask(database, project, choice)
        elif project is not None:
            raise InputError("--project is for a server. Give its address, or leave the flag out.")
        else:
            summary = _read(database, conventions, choice, failures)
    section = agent_section(database, summary).followed_by(policy_figures(summary))
    print_section(section, asdict(summary) if as_json else None)
    warn(*failures, *summary.problems[:_MOST_PROBLEMS])
    if summary.skipped > _MOST_PROBLEMS:
        warn(f"In all, {summary.skipped:,} rows or cells could not be used.")
    tripped = [
        f"--fail-on {found.kind}: {found.message}"
        for found in summary.findings
        if found.kind in gates and found.severity != "info"
    ]
    unexamined = _unexamined(summary, gates, allow_partial)
    finish((), failures, bool(gates), tripped, unexamined, allow_partial)


class _Choice(NamedTuple):
    agent: str | None
    baseline: str | None = None
    is_gate: bool = False

    def among(self, names: Sequence[str], where: str) -> str:
        if self.agent is not None:
            if self.agent not in names:
                raise InputError(f"{where} has no agent {self.agent!r}, only {listed(names, 20)}.")
            return self.agent
        others = [name for name in names if name != self.baseline] or names
        if len(others) > 1:
            several = f"{where} has several agents: {listed(others, 20)}."
            if self.is_gate:
                raise InputError(f"{several} Say which one --fail-on is for, with --agent.")
            warn(f"{several} This is {others[0]}. Choose another with --agent.")
        return others[0]


def _ask(url: str, project: str | None, choice: _Choice) -> "AgentSummary":
    from rlboard.engine.settings import load_settings
    from rlboard.kinds.agent import questions
    from rlboard.server.remote import server_at

    server = server_at(url, load_settings())
    projects = server.projects()
    if project is not None and project not in projects:
        raise InputError(
            f"{server.remote.url} has no project {project!r}, only {listed(projects, 20)}."
        )
    for each in projects if project is None else [project]:
        source = server.source(each)
        must_wait = choice.is_gate and server.is_loading(each)
        names = source.ask(questions.AgentNames())
        has_agent = bool(names) and (project is not None or choice.agent in (None, *names))
        # The project that the server opened on may yet turn out to hold the agent.
        if must_wait and (has_agent or each == projects[0]):
            raise InputError(
                f"The server is still reading {each}, so --fail-on cannot be checked yet. Try "
                "again."
            )
        if not has_agent:
            continue
        name = choice.among(names, f"The project {each}")
        summary = source.ask(questions.SummariseAgent(name))
        for side in (own for own in names if own in (name, choice.baseline)):
            summary = _with_unread(summary, source.ask(questions.UnreadFiles(side)))
        if choice.baseline is None:
            return summary
        if choice.baseline in names and choice.baseline != name:
            return _against(summary, source.ask(questions.CompareAgents(name, choice.baseline)))
        return _against(summary, source.ask(questions.CompareReleases(name, choice.baseline)))
    wanted = "agent" if choice.agent is None else f"agent {choice.agent!r}"
    raise InputError(f"{server.remote.url} has no {wanted} in {project or 'any project'}.")


def _with_unread(summary: "AgentSummary", reasons: Sequence[str]) -> "AgentSummary":
    from rl_core.agent.coverage import Unchecked

    notes = [f"{reason} The server has only what it read before." for reason in reasons]
    unchecked = [Unchecked(kind, note) for kind in _GATES for note in notes]
    return replace(
        summary, notes=(*summary.notes, *notes), unchecked=(*summary.unchecked, *unchecked)
    )


def _read(
    source: str, conventions: Conventions, choice: _Choice, failures: list[str]
) -> "AgentSummary":
    """Summarise the agent in a file or database.

    `failures` gains the logs in a folder that could not be read.
    """
    from rl_core.agent.cohorts import whole_agent
    from rl_core.agent.comparison import side_by_side
    from rl_core.agent.coverage import unchecked_rows
    from rl_core.agent.releases import compare_releases
    from rl_core.agent.summary import summarise
    from rlboard.kinds.agent.summarising import agents_in, with_policy

    agents, baseline = agents_in(source, conventions, failures), choice.baseline
    name = choice.among(list(agents), source)
    log = agents[name].read()
    summary = summarise(with_policy(log))
    if baseline is None:
        return summary
    if baseline in agents and baseline != name:
        old = agents[baseline]
    elif all(release.name != baseline for release in summary.releases):
        if "://" not in baseline and not Path(baseline).expanduser().exists():
            releases = listed([release.name for release in summary.releases] or ["none"], 10)
            raise InputError(
                f"--baseline: There is no release {baseline!r}, and no such agent or file. "
                f"The releases in {source}: {releases}."
            )
        others = agents_in(baseline, conventions, failures)
        if len(others) > 1:
            raise InputError(f"{baseline} has several agents. Give --baseline one agent's file.")
        (old,) = others.values()
    else:
        return _against(summary, compare_releases(log, baseline))
    before, label = old.read(), old.name if old.name != name else f"{old.name} (the baseline)"
    warn(*before.notes, *before.skipped[:_MOST_PROBLEMS])
    lost = tuple(unchecked_rows(before, ["release_regression"], baseline))
    summary = replace(summary, unchecked=summary.unchecked + lost)
    return _against(summary, side_by_side(whole_agent(label, before), whole_agent(name, log)))


def _against(summary: "AgentSummary", compared: "Compared") -> "AgentSummary":
    """With that comparison in place of the usual one. It was asked for, so no rollback ends it."""
    comparison = replace(compared.comparison, withdrawn=False)
    others = (found for found in summary.findings if found.kind != "release_regression")
    findings = sorted((*comparison.findings, *others), key=lambda f: SEVERITIES.index(f.severity))
    is_own = all(side in summary.releases for side in compared.sides)
    releases = summary.releases if is_own else compared.sides
    return replace(summary, findings=tuple(findings), releases=releases, comparison=comparison)


def _unexamined(summary: "AgentSummary", gates: Sequence[str], allow_partial: bool) -> list[str]:
    return [
        f"--fail-on {each.kind} cannot pass. {each.reason}"
        + (" To judge the rest, add --allow-partial." if each.is_partial else "")
        for each in (*_unchecked_releases(summary), *summary.unchecked)
        if each.kind in gates and not (each.is_partial and allow_partial)
    ]


def _unchecked_releases(summary: "AgentSummary") -> "Sequence[Unchecked]":
    from rl_core.agent.coverage import Unchecked

    compared = summary.comparison
    if compared is None:
        why = "It needs two releases, from service.version or a release column, or --baseline."
        return [Unchecked("release_regression", why)]
    if compared.withdrawn:
        return []
    if compared.verdict == "unknown":
        return [Unchecked("release_regression", compared.headline)]
    return compared.unchecked


COMMANDS = (agent,)
