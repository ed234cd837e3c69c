"""What is said of a comparison."""

from plots.compare import group_curves, group_results, improvement_chances, pair_differences
from rl_core.compare.result import Comparison
from rlboard.render.section import Chart, Notes, Section, Table, Text


def comparison_section(comparison: Comparison) -> Section:
    of_scores = comparison.x is None
    curves = "Performance profiles" if of_scores else "Mean curves across seeds"
    blocks = (
        Chart.of("Each group", group_results, comparison, place="half"),
        Chart.of("Differences from the best", pair_differences, comparison, place="half"),
        Text(comparison.method, "caption"),
        *[Chart.of("Probability of improvement", improvement_chances, comparison)] * of_scores,
        Chart.of(curves, group_curves, comparison, caption=curves),
        Notes(comparison.notes),
        Table.of_frame(comparison.to_frame(), "groups"),
        Table.of_frame(comparison.pairs_frame(), "pairs", {"Chance A beats B": ".1%"}),
    )
    return Section("Comparison", comparison.headline, blocks)
