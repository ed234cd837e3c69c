"""Checks on whether a leaderboard deserves trust. `report.audit` runs them all."""
