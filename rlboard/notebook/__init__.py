"""What `rank` and `curve` return: results that show themselves in a notebook, and can be drawn."""
