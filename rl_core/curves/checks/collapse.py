"""Most of what the run gained is lost, and stays lost."""

from rl_core.curves.collapse import Collapse
from rl_core.curves.evidence import Evidence
from rl_core.curves.wording import number, title
from rl_core.finding import Finding


def collapse(evidence: Evidence) -> Finding | None:
    if found := evidence.collapse:
        return Finding(
            "collapse",
            describe_collapse(evidence, found),
            at=float(evidence.series.x[found.index]),
            advice="Resume from a checkpoint before that point with a lower learning rate, and "
            "check whether the task, the data or the reward changed there.",
            severity="critical",
            metric=evidence.metric,
        )
    return None


def describe_collapse(evidence: Evidence, found: Collapse) -> str:
    before, after, index = found.before, found.after, found.index
    return (
        f"{title(evidence.metric)} {'fell' if after < before else 'rose'} from about "
        f"{number(before)} to {number(after)} at {evidence.place(evidence.series.x[index])} "
        "and has not recovered."
    )
