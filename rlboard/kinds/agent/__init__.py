"""Tool-using agents."""
