"""The one way that ranking fails."""


class RankingError(ValueError):
    """These battles cannot be ranked as asked. The message says why, for the user."""
