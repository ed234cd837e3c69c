"""Comparisons of groups of runs, and of tables of scores."""
