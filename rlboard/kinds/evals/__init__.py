"""Evals: models compared on the items of a benchmark."""
