"""Is A really better than B? The seed is the unit of evidence, never the episode."""
