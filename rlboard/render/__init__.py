"""A section as HTML, in a notebook or on a terminal."""
