"""Battles and their leaderboards."""
