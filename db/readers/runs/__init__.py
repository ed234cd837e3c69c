"""Training logs. A format's `read(dataset, x=None, by=None)` gives a `RunLog`."""
