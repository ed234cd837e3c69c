"""An audit and a plan, for the terminal."""

from typing import TYPE_CHECKING

from rlboard.cli.output import print_table, say

if TYPE_CHECKING:
    from arena.audit.check import Check
    from arena.audit.report import Audit
    from arena.ranking.planning import Plan

MOST_ROWS = 10
MOST_NEIGHBOURS = 30


def print_audit(audit: "Audit") -> None:
    """Every verdict, and the figures behind each concern."""
    from arena.audit.check import STATUS_WORDS

    say(f"Audit: {audit.headline}")
    for check in audit.checks:
        say(f"\n[{STATUS_WORDS[check.status]}] {check.title}\n{check.sentence}")
        if check.figures and (check.status == "concern" or check.key == "position"):
            _print_figures(check)
    say("\n" + " ".join(audit.notes))


def _print_figures(check: "Check") -> None:
    from arena.audit.check import figures_frame, measured_columns, value_text

    frame, measured = figures_frame(check), measured_columns(check)
    columns = []
    for heading in frame.columns:
        unit = check.legend.unit if heading in measured else "whole"
        cells = frame[heading].head(MOST_ROWS)
        columns.append([c if isinstance(c, str) else value_text(c, unit) for c in cells])
    say()
    print_table(list(frame.columns), zip(*columns, strict=True))
    _say_rest(len(frame) - MOST_ROWS)


def print_plan(plan: "Plan") -> None:
    from arena.ranking.planning import OUTLOOKS
    from rl_core.wording import count_text

    say(plan.headline)
    if plan.pairs:
        say(f"\nThe best use of the next {plan.budget:,} battles:\n")
        print_table(
            ["Model", "Against", "Battles to run", "Met so far"],
            [(pair.a, pair.b, f"{pair.battles:,}", count_text(pair.met)) for pair in plan.pairs],
            text_columns=2,
        )
        say("\nTo separate neighbours:\n")
        rows = [
            (n.upper, n.lower, OUTLOOKS[n.outlook], f"{n.gap:.0f}", _count(n.battles))
            for n in plan.neighbours[:MOST_NEIGHBOURS]
        ]
        print_table(["Model", "Next below", "Outlook", "Gap", "More battles"], rows, text_columns=3)
        _say_rest(len(plan.neighbours) - MOST_NEIGHBOURS)
    say("\n" + " ".join(plan.notes))


def _count(battles: int | None) -> str:
    return f"{battles:,}" if battles else ""


def _say_rest(count: int) -> None:
    if count > 0:
        say(f"... and {count:,} more, which --json lists.")
