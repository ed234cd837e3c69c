"""The views of the Agent page."""
