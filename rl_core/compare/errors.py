"""The one error that comparing raises."""


class ComparisonError(ValueError):
    """Runs or scores that cannot be compared. The message says why, for the user."""
