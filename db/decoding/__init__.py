"""Bytes to tables, with no opinion on what the columns mean."""
