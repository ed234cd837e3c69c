"""Figures of a training run: `interactive` for the page, `png` for files."""
