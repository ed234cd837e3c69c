"""Seeded, simulated input that several cases share."""
