"""Tables to runs, battles and calls."""
