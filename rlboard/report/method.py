"""How the figures were worked out, for a reader who has never used rlboard."""

from collections.abc import Sequence

from arena.ranking.leaderboard import Leaderboard

TRAINING = (
    "A run is judged by its training reward. The verdict says where it is now, from its last "
    "third: improving, declining, on a plateau, or collapsed when most of what it had gained is "
    "lost and stays lost. With too few values or too much noise, it is unclear.",
    "A trend counts only if it is more than noise explains, allowing for neighbouring values being "
    "alike. No rule depends on the reward's scale: each threshold is a share of the run's own "
    "range or a multiple of its own noise.",
    "Findings come from checks for known ways to fail, such as a jump in KL, entropy running out, "
    "or evaluation falling while reward rises. A finding is evidence to look at, not proof. "
    "A check that lacks its columns does not run, and is listed as not checked.",
    "Figures cover every finite value, less any that a restart replaced. Charts of long runs show "
    "fewer points, chosen so that spikes survive.",
)

CHECKPOINTS = (
    "Where a run's checkpoints have battled in an arena, their ratings, from all of its battles, "
    "are drawn under the reward. A rating that clearly falls while the reward climbs suggests that "
    "the run has found something that the reward pays for and the judges do not."
)

AGENT = (
    "A tool's success rate is the share of its calls that succeeded. Its 95% interval is wide "
    "where the calls are few. The rate for the agent is the mean over tools, so a rarely used "
    "tool counts as much as a busy one.",
    "To find when a tool changed, its calls are cut into stretches with a steady rate or time, "
    "wherever the difference is more than chance explains given the number of tools. A fall in "
    "success or a rise in time that is large enough to matter is a finding. A tool that has always "
    "been poor has no change, and so no finding: look for it in the table.",
)

_RATINGS = (
    "A battle is one comparison of two models. Ratings are those that make the results most "
    "likely under the Bradley-Terry model, with a tie as half a win, so the order of the battles "
    "does not matter. Only differences mean anything: a lead of 100 points is a 64% chance to "
    "win, and 400 points are odds of ten to one."
)
_INTERVALS = {
    "bootstrap": "A 95% interval from the bootstrap shows how far a rating moves when the fit is "
    "repeated many times with the battles weighted at random.",
    "sandwich": "A 95% interval from the sandwich estimator is worked out from how much the "
    "results scatter about what the ratings predict.",
}
_GROUPED = (
    "Battles that share a prompt or a voter are alike. Where a chart says that they were grouped, "
    "each group counts as one piece of evidence."
)
_RANKS = (
    "“Could rank” is the range of ranks that the battles allow, with 95% confidence for all models "
    "at once. Going down the table, a new tier starts at a model clearly below one in the current "
    "tier, so neighbours across a boundary may still be close."
)
_STATUSES = {
    "provisional": "A provisional model has no firm rating, as when it never lost or never won. "
    "Its place is a weak guess, its interval is open where the battles set no limit, and it moves "
    "no other rating.",
    "disconnected": "A disconnected model never met the ranked models, even through others. It has "
    "no rank, and its rating compares only with those of its own group.",
}
_FIXED = "A fixed rating was set beforehand, and the others are measured from it."
_CONTROL = (
    "Style control fits the effect of a trait such as length together with the ratings, which are "
    "then those at equal style. It removes whatever goes with that trait, real quality included."
)
_LIMITS = (
    "The intervals cover chance alone. They do not cover a biased judge, or prompts unlike those "
    "that you care about."
)


def arena(boards: Sequence[Leaderboard]) -> tuple[str, ...]:
    """Only what applies to one of these leaderboards."""
    models = [model for board in boards for model in board.models]
    used = {board.ci.method for board in boards}
    intervals = [words for name, words in _INTERVALS.items() if name in used]
    grouped = [_GROUPED] * any(board.ci.clusters for board in boards)
    statuses = {model.status for model in models}
    return (
        _RATINGS,
        *([" ".join([*intervals, *grouped, _LIMITS]), _RANKS] if intervals else []),
        *(words for status, words in _STATUSES.items() if status in statuses),
        *[_FIXED] * any(model.fixed for model in models),
        *[_CONTROL] * any(board.controls for board in boards),
    )
