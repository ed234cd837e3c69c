"""What needs attention, across runs, arenas and agents."""

from dataclasses import dataclass, field, replace

from rl_core.agent.health.finding import AgentFinding
from rl_core.finding import SEVERITIES, Finding
from rlboard.questions.agents import AgentNames, SummariseAgent
from rlboard.questions.arenas import ArenaSummaries
from rlboard.questions.base import ProjectData, Question
from rlboard.questions.runs import RunSummaries


@dataclass(frozen=True)
class Subject:
    """A run, an arena or an agent. `page` shows it when its URL has `key` set to `name`."""

    page: str
    key: str
    name: str
    headline: str
    findings: tuple[Finding, ...] = ()
    #: For each finding, what else the URL needs to show it. Empty if `key` is enough.
    views: tuple[dict[str, str], ...] = ()
    view: dict[str, str] = field(default_factory=dict)

    @property
    def selection(self) -> dict[str, str]:
        return {self.key: self.name, **self.view}

    def showing(self, index: int) -> "Subject":
        """With the `selection` that shows one of its findings."""
        return replace(self, view=self.views[index]) if self.views else self


@dataclass(frozen=True)
class Overview:
    runs: tuple[Subject, ...]
    arenas: tuple[Subject, ...]
    agents: tuple[Subject, ...]

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.arenas or self.agents)

    @property
    def attention(self) -> list[tuple[Subject, Finding]]:
        """Every finding that is more than a remark, worst first."""
        subjects = (*self.runs, *self.arenas, *self.agents)
        found = [
            (s.showing(i), f)
            for s in subjects
            for i, f in enumerate(s.findings)
            if f.severity != "info"
        ]
        return sorted(found, key=lambda pair: SEVERITIES.index(pair[1].severity))

    @property
    def troubled(self) -> list[tuple[Subject, list[Finding]]]:
        """`attention` by subject, which is set to show its worst finding. Causes come first."""
        worst = {(s.page, s.name): s for s, _ in reversed(self.attention)}
        subjects = (
            worst[key] for key in dict.fromkeys((s.page, s.name) for s, _ in self.attention)
        )
        return [(s, [f for f in s.findings if f.severity != "info"]) for s in subjects]

    @property
    def headline(self) -> str:
        troubled = [subject.name for subject, _ in self.troubled]
        if not troubled:
            return "No check has found a problem."
        named = troubled[:3] + [f"{len(troubled) - 3} more"] * (len(troubled) > 3)
        listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
        return f"{listed} {'needs' if len(troubled) == 1 else 'need'} attention."


@dataclass(frozen=True)
class Survey(Question[Overview]):
    def answer(self, data: ProjectData) -> Overview:
        runs = data.ask(RunSummaries())
        return Overview(
            tuple(Subject("training", "run", r.name, r.headline, r.findings) for r in runs),
            tuple(
                Subject("arena", "arena", a.name, a.headline) for a in data.ask(ArenaSummaries())
            ),
            tuple(_agent(data, name) for name in data.ask(AgentNames())),
        )


def _agent(data: ProjectData, name: str) -> Subject:
    try:
        summary = data.ask(SummariseAgent(name))
    except ValueError as error:
        return Subject("agent", "agent", name, str(error))
    found = summary.findings
    plain = tuple(Finding(f.kind, f.message, f.at, f.advice, f.severity) for f in found)
    return Subject("agent", "agent", name, summary.headline, plain, tuple(map(_view, found)))


def _view(finding: AgentFinding) -> dict[str, str]:
    return {"tab": "Outcomes"} if finding.tool is None else {"tool": finding.tool}
