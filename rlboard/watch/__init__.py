"""Findings over time, with no browser open: what opened, what resolved, and who is told."""
