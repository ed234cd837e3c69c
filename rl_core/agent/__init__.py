"""A tool-using agent: how it learns, and what its log says."""
