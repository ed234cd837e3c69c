"""Battles, and their counts by pair of models."""
