"""What another reward, learning rate or discount would have taught the agent."""

from dataclasses import dataclass

import pandas as pd

from rl_core.agent.offline import NO_CONTEXTS, Recipe, Replayed, Steps, replay
from rl_core.agent.tools import known
from rl_core.wording import counted

_MOST_LISTED = 200
_MOST_DRAWN = 2000


@dataclass(frozen=True)
class Switch:
    """A context whose best tool changes. `lead` is the new best tool's over the old one."""

    context: str
    calls: int
    before: str
    after: str
    lead: float


@dataclass(frozen=True)
class Shift:
    tool: str
    context: str
    before: float
    after: float


@dataclass(frozen=True)
class WhatIf:
    """Both sides are replays of the same calls, so only the settings differ between them."""

    #: Those in which more than one tool was tried: no other can change its choice.
    contested: int
    changed: int
    #: The share of all calls that were made in a context that changes.
    share_of_calls: float
    switches: tuple[Switch, ...]
    shifts: tuple[Shift, ...]
    #: The mean reward of solved and of failed episodes, each before and after.
    solved: tuple[float | None, float | None]
    failed: tuple[float | None, float | None]
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        among = f"{counted(self.contested, 'context')} with a choice of tools"
        if not self.changed:
            return f"The best tool would stay the same in all {among}."
        return (
            f"The best tool would change in {self.changed:,} of {among}, "
            f"where {self.share_of_calls:.0%} of the calls were made."
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [tuple(vars(switch).values()) for switch in self.switches]
        return pd.DataFrame(rows, columns=["Context", "Calls", "Best now", "Would be best", "Lead"])


def what_if(steps: Steps, before: Replayed, recipe: Recipe) -> WhatIf:
    after, calls = replay(steps, recipe), steps.calls["context"].value_counts()
    switches = []
    for key, count in calls.items():
        old, new = before.values[str(key)], after.values[str(key)]
        was, now = max(old, key=old.__getitem__), max(new, key=new.__getitem__)
        if new[now] > new[was]:
            switches.append(
                Switch(_named(steps, str(key)), int(count), was, now, new[now] - new[was])
            )
    shifts = (
        Shift(tool, _named(steps, key), before.values[key][tool], after.values[key][tool])
        for (key, tool), _ in before.visits.most_common(_MOST_DRAWN)
    )
    return WhatIf(
        contested=sum(len(options) > 1 for options in before.values.values()),
        changed=len(switches),
        share_of_calls=sum(switch.calls for switch in switches) / max(1, len(steps.calls)),
        switches=tuple(switches[:_MOST_LISTED]),
        shifts=tuple(shifts),
        solved=(_mean_reward(steps, before, 1), _mean_reward(steps, after, 1)),
        failed=(_mean_reward(steps, before, -1), _mean_reward(steps, after, -1)),
        notes=() if steps.knows_queries else (NO_CONTEXTS,),
    )


def _named(steps: Steps, key: str) -> str:
    return str(steps.contexts.get(key) or key[:12])


def _mean_reward(steps: Steps, replayed: Replayed, outcome: int) -> float | None:
    chosen = steps.calls["outcome"] == outcome
    return known(replayed.rewards[chosen].groupby(steps.calls["episode"][chosen]).sum().mean())
