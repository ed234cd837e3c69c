"""The learning service that a tool-using agent calls."""
