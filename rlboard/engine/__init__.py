"""Opening data, and answering questions about it through one cache and one pool of workers."""
