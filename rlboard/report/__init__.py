"""One page that holds every answer about some data, and needs nothing else to be read."""
