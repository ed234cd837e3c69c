"""An agent's releases in their order, and which of them to compare."""

from dataclasses import dataclass, replace

import pandas as pd

from rl_core.agent.cohorts import (
    Cohort,
    release_of,
    whole_agent,
)
from rl_core.agent.comparison import Compared, ReleaseComparison, compare
from rl_core.agent.log import (
    ALL_TIME,
    AgentLog,
    Period,
    cut,
)
from rl_core.agent.succession import Succession, succession_of
from rl_core.wording import listed


@dataclass(frozen=True)
class Releases:
    """An agent's releases. Which is the newer is settled once, on the whole log."""

    #: Oldest first.
    groups: dict[str, Cohort]
    succession: Succession

    @classmethod
    def of(cls, log: AgentLog) -> "Releases":
        if log.episodes is None or "release" not in log.episodes or log.episodes.empty:
            return cls({}, Succession((), {}, frozenset()))
        whole = whole_agent("", log)
        succession, own = succession_of(whole.episodes), whole.episodes.groupby("release")
        groups = {
            name: Cohort(
                name, own.get_group(name), whole.events, True, succession.replaced.get(name)
            )
            for name in succession.order
        }
        return cls(groups, succession)

    def within(self, bounds: tuple[pd.Timestamp, pd.Timestamp] | None) -> "Releases":
        cuts = (g._replace(episodes=cut(g.episodes, bounds)) for g in self.groups.values())
        return replace(self, groups={group.name: group for group in cuts if len(group.episodes)})

    @property
    def current(self) -> str | None:
        return self.succession.current(list(self.groups))

    def baseline(self, new: str | None) -> str | None:
        """The release that `new` replaced, if both have episodes here."""
        old = self.succession.replaced.get(new or "")
        return old if old in self.groups else None

    def compare(self, old: str, new: str) -> ReleaseComparison:
        found = compare(self.groups[old], self.groups[new])
        return replace(found, withdrawn=new in self.succession.withdrawn)

    def latest(self) -> ReleaseComparison | None:
        """The newest against the one that it replaced. A fault that is being served comes first."""
        found = []
        for new in dict.fromkeys([self.current, next(reversed(self.groups), None)]):
            old = self.baseline(new)
            if new and old:
                found.append(self.compare(old, new))
        is_serving_worse = found and found[0].verdict == "worse"
        return found[0 if is_serving_worse else -1] if found else None


def compare_releases(
    log: AgentLog, old: str | None = None, new: str | None = None, period: Period = ALL_TIME
) -> Compared:
    """By default the newest, and the one that `new` replaced."""
    releases = Releases.of(log).within(period.bounds(log.calls))
    names = list(releases.groups)
    for name in filter(None, (old, new)):
        if name not in names:
            there = "Name releases with service.version in spans, or with a release column."
            if names:
                there = f"There are {listed(names, 10)}."
            raise ValueError(f"There is no release {name!r}. {there}")
    if old and not new:
        place = names.index(old)
        new = releases.succession.current(names[place + 1 :] or names[:place])
    old = old or releases.baseline(new)
    found = releases.compare(old, new) if old and new and old != new else None
    found = found if new or old else releases.latest()
    if found is None:
        raise ValueError(
            "A comparison needs two releases. They are named by service.version in the spans, or "
            "by a release column."
        )
    old_side, new_side = (release_of(releases.groups[name]) for name in (found.old, found.new))
    return Compared((old_side, new_side), found)
