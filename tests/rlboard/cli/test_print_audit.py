from arena.audit.report import audit
from arena.battles.log import Battles
from arena.ranking.fit import fit_battles
from arena.ranking.planning import plan
from rlboard.cli.arena import print_audit, print_plan

BATTLES = Battles.from_names(["[b]x", "y", "y"], ["y", "[b]x", "[b]x"], [1, 1, 0], [50, 45, 5])


def test_each_check_is_printed_with_its_status_and_a_concern_with_its_figures(capsys):
    print_audit(audit(BATTLES))
    out = capsys.readouterr().out
    assert "[Concern] First-position bias\nThe first side won 95.0%" in out
    assert "[Cannot be checked] Self-preference\nThis needs a judge column" in out
    assert ["[b]x", "beat", "y", "11"] in [line.split() for line in out.splitlines()]


def test_the_plan_lists_pairs_and_neighbours(capsys):
    print_plan(plan(fit_battles(BATTLES), 60))
    out = capsys.readouterr().out
    assert ["[b]x", "y", "60", "100"] in [line.split() for line in out.splitlines()]
    assert "Needs more battles" in out
