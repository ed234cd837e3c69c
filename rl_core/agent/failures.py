"""How an agent fails: its errors, its loops, and a reward that pays for the wrong outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pandas as pd

from rl_core.agent.differences import gap_of_means
from rl_core.agent.episodes import arrows, iso_time
from rl_core.agent.log import NO_MESSAGE, AgentLog, crashes, failures, is_judged, known, numbered
from rl_core.confidence import ALPHA
from rl_core.finding import AgentFinding
from rl_core.samples import scores
from rl_core.transcripts.failing import failing_actions, telling_episodes
from rl_core.transcripts.transcript import FailingAction
from rl_core.wording import counted

_MOST_GROUPS = 200


@dataclass(frozen=True)
class ErrorGroup:
    tool_name: str
    #: With # for each number and id. Empty where the call has no message.
    message: str
    calls: int
    first_seen: str | None
    last_seen: str | None
    #: The latest message as written, and its session.
    example: str
    session_id: str | None


@dataclass(frozen=True)
class Errors:
    failures: int
    kinds: int
    #: Commonest first, and at most 200.
    groups: tuple[ErrorGroup, ...]
    #: The errors that ended whole sessions. They have no tool, and `calls` counts sessions.
    crashes: tuple[ErrorGroup, ...] = ()

    @property
    def has_messages(self) -> bool:
        return any(group.message for group in self.groups)

    @property
    def headline(self) -> str:
        said = []
        if self.crashes:
            sessions = counted(sum(group.calls for group in self.crashes), "session")
            message = (self.crashes[0].message or NO_MESSAGE)[:80].rstrip(".")
            said.append(f"{sessions} ended in an error, most often “{message}”.")
        if not self.failures:
            return " ".join([*said, "No call has failed, for this choice of tool and time range."])
        first = self.groups[0]
        why = f" with “{first.message[:80].rstrip('.')}”" if first.message else ""
        return " ".join(
            [*said, f"{counted(self.failures, 'call')} failed, most often {first.tool_name}{why}."]
        )

    def crashes_frame(self) -> pd.DataFrame:
        frame = replace(self, groups=self.crashes).to_frame()
        return frame.drop(columns="Tool").rename(columns={"Calls": "Sessions"})

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (g.tool_name, g.message or NO_MESSAGE, g.calls, g.first_seen, g.last_seen,
             g.session_id, g.example)
            for g in self.groups
        ]  # fmt: skip
        times = ["First seen (UTC)", "Last seen (UTC)"]
        titles = ["Tool", "Error", "Calls", *times, "Latest session", "Latest message"]
        frame = pd.DataFrame(rows, columns=titles).astype(dict.fromkeys(times, "datetime64[us]"))
        return frame.dropna(axis="columns", how="all")


def errors_of(log: AgentLog, tool: str | None = None) -> Errors:
    """The failed calls of one `tool`, or else those of all tools and the sessions that raised."""
    if tool:
        return _grouped(failures(log.calls[log.calls["tool_name"] == tool]))
    return replace(_grouped(failures(log.calls)), crashes=_grouped(crashes(log)).groups)


def _grouped(failed: pd.DataFrame) -> Errors:
    if failed.empty:
        return Errors(0, 0, ())
    groups = (
        failed.assign(at=pd.to_datetime(failed["created_at"]))
        .groupby(["tool_name", "masked"], as_index=False)
        .agg(
            calls=("success", "size"),
            first=("at", "min"),
            last=("at", "max"),
            example=("written", "last"),
            session=("session_id", "last"),
        )
    )
    rows = groups.nlargest(_MOST_GROUPS, "calls").itertuples(index=False)
    return Errors(
        len(failed),
        len(groups),
        tuple(
            ErrorGroup(
                name, text, int(count), iso_time(first), iso_time(last), example,
                None if pd.isna(session) else str(session),
            )
            for name, text, count, first, last, example, session in rows
        ),
    )  # fmt: skip


ROUNDS = 3
_LONGEST_CYCLE, _MOST_LOOPS = 3, 50


@dataclass(frozen=True)
class Loop:
    """A tool, or a cycle of tools, that came at least `ROUNDS` times in a row."""

    tools: tuple[str, ...]
    sessions: int
    calls: int
    failed_calls: int
    most_rounds: int
    #: The session with the most rounds.
    session_id: str


@dataclass(frozen=True)
class Loops:
    sessions: int
    looping: int
    #: Most calls first.
    loops: tuple[Loop, ...]

    @property
    def headline(self) -> str:
        return (
            f"{self.looping:,} of {self.sessions:,} sessions repeat a tool, or a cycle of tools, "
            f"{ROUNDS} or more times in a row."
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (arrows(p.tools), p.sessions, p.calls, p.failed_calls / p.calls, p.most_rounds,
             p.session_id)
            for p in self.loops
        ]  # fmt: skip
        titles = ["Repeated", "Sessions", "Calls", "Calls that failed", "Most rounds", "In session"]
        return pd.DataFrame(rows, columns=titles)


def find_loops(log: AgentLog) -> Loops:
    calls = numbered(log.calls[log.calls["session_id"].notna()])
    sessions, ids = pd.factorize(calls["session_id"])
    tools, names = pd.factorize(calls["tool_name"], sort=True)
    order = np.argsort(sessions, kind="stable")
    sessions, tools = sessions[order], tools[order]
    failed_so_far = np.concatenate([[0], np.cumsum(~calls["success"].to_numpy(bool)[order])])
    found = pd.DataFrame(
        [
            (cycle, sessions[a], b - a, failed_so_far[b] - failed_so_far[a], (b - a) // len(cycle))
            for length in range(1, _LONGEST_CYCLE + 1)
            for cycle, a, b in _repeats(sessions, tools, length)
        ],
        columns=["cycle", "session", "calls", "failed", "rounds"],
    ).sort_values("rounds", ascending=False, kind="stable")
    groups = found.groupby("cycle", sort=False).agg(
        sessions=("session", "nunique"),
        calls=("calls", "sum"),
        failed=("failed", "sum"),
        rounds=("rounds", "first"),
        session=("session", "first"),
    )
    rows = (
        groups.sort_values("calls", ascending=False, kind="stable").head(_MOST_LOOPS).itertuples()
    )
    loops = tuple(
        Loop(tuple(names[list(cycle)]), int(n), int(count), int(failed), int(rounds), str(ids[at]))
        for cycle, n, count, failed, rounds, at in rows
    )
    return Loops(len(ids), found["session"].nunique(), loops)


def _repeats(
    sessions: np.ndarray, tools: np.ndarray, length: int
) -> Iterator[tuple[tuple[int, ...], int, int]]:
    echoes = (tools[length:] == tools[:-length]) & (sessions[length:] == sessions[:-length])
    starts, stops = np.flatnonzero(np.diff(echoes, prepend=False, append=False)).reshape(-1, 2).T
    enough = stops - starts >= (ROUNDS - 1) * length
    for start, stop in zip(starts[enough].tolist(), stops[enough].tolist(), strict=True):
        cycle = tuple(tools[start : start + length].tolist())
        if length == 1 or len(set(cycle)) > 1:
            # a, b, a, b and b, a, b, a are one loop.
            yield min(cycle[i:] + cycle[:i] for i in range(length)), start, stop + length


FEWEST_OF_AN_OUTCOME = 5


@dataclass(frozen=True)
class OutcomeGroup:
    outcome: str
    episodes: int
    mean_reward: float | None
    mean_calls: float


@dataclass(frozen=True)
class PassRate:
    """The chance that `k` tries at a task all succeed."""

    k: int
    rate: float
    tasks: int
    #: The one that made the tries, where episodes name it.
    release: str | None = None


def outcome_groups(episodes: pd.DataFrame) -> tuple[OutcomeGroup, ...]:
    """The episodes of each outcome, from success to failure."""
    groups = [
        OutcomeGroup(
            str(outcome),
            len(own),
            known(own["episode_reward"].mean()),
            fmean(map(len, own["tool_sequence"].to_numpy())),
        )
        for outcome, own in episodes[["outcome", "episode_reward", "tool_sequence"]].groupby(
            "outcome"
        )
    ]
    return tuple(reversed(groups))


def outcomes_frame(groups: tuple[OutcomeGroup, ...]) -> pd.DataFrame:
    rows = [(g.outcome.capitalize(), g.episodes, g.mean_reward, g.mean_calls) for g in groups]
    frame = pd.DataFrame(rows, columns=["Outcome", "Episodes", "Mean reward", "Mean calls"])
    return frame.dropna(axis="columns", how="all")


def misaligned_reward(episodes: pd.DataFrame, origin: str = "agent") -> tuple[AgentFinding, ...]:
    """The finding that the reward disagrees with the outcome, if it does.

    Found when failures earn more than successes, by a test that holds at every look. Spans and
    trajectories have no reward to be wrong. For a table it is a remark on the policy learned from
    it.
    """
    if origin in ("spans", "trajectories"):
        return ()
    solved, failed = (
        episodes["episode_reward"][episodes["outcome"] == outcome].dropna().to_numpy(float)
        for outcome in ("success", "failure")
    )
    if min(len(solved), len(failed)) < FEWEST_OF_AN_OUTCOME or failed.mean() <= solved.mean():
        return ()
    gap = gap_of_means(solved, failed, is_share=False)
    if gap is None or not gap.holds(ALPHA):
        return ()
    if origin == "table":
        remark = (
            "This log records no reward, so the Policy page learns from rlboard's default "
            f"reward. That would pay failed episodes {failed.mean():.1f} on average, and "
            f"successful ones {solved.mean():.1f}."
        )
        return (AgentFinding("reward_misaligned", remark, severity="info"),)
    return (
        AgentFinding(
            "reward_misaligned",
            f"The reward disagrees with the outcome: failed episodes earn {failed.mean():.1f} on "
            f"average, and successful ones {solved.mean():.1f}.",
            advice="Reward the episode's outcome. Where every call that works is paid, "
            "long episodes and loops earn the most.",
        ),
    )


def pass_rates(episodes: pd.DataFrame, release: str | None) -> tuple[PassRate, ...]:
    """pass^k of one release, as `score` gives it: up to the fewest tries that a task has."""
    if "task_id" not in episodes:
        return ()
    own = episodes if release is None else episodes[episodes["release"] == release]
    judged = own[own["outcome"].notna()]
    tasks = (judged["outcome"] == "success").groupby(judged["task_id"])
    tries, passes = np.asarray(tasks.size(), np.intp), np.asarray(tasks.sum(), np.intp)
    if not is_judged(own) or not (tries > 1).any():
        return ()
    _, rates = scores.pass_rates(passes, tries)
    return tuple(PassRate(k, float(rate), len(tries), release) for k, rate in enumerate(rates, 1))


def actions_of_failures(log: AgentLog) -> tuple[FailingAction, ...]:
    """What failed episodes do that solved ones of the same task do not."""
    if log.episodes is None or "task_id" not in log.episodes:
        return ()
    episodes = log.episodes
    episodes = episodes[
        episodes["outcome"].isin(("success", "failure")) & episodes["task_id"].notna()
    ]
    task, failed = episodes["task_id"].factorize()[0], (episodes["outcome"] == "failure").to_numpy()
    rows = telling_episodes(task, failed)
    if not len(rows):
        return ()
    episodes = episodes.iloc[rows]
    calls = log.calls[log.calls["session_id"].isin(episodes["session_id"])]
    cells = calls.reindex(columns=["session_id", "tool_name", "arguments"]).astype("str").fillna("")
    made: dict[str, list[tuple[str, str]]] = {id: [] for id in episodes["session_id"]}
    for session, tool, arguments in cells.to_numpy().tolist():
        made[session].append((tool, arguments))
    owners = episodes.reindex(columns=["release", "agent"]).astype("str").fillna("")
    owner = (owners["release"] + owners["agent"]).factorize()[0]
    return failing_actions(
        [made[id] for id in episodes["session_id"]], task[rows], failed[rows], owner
    )
