"""The SQL store: projects, the files they follow, and what was read from them."""
