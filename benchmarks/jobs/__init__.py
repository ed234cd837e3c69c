"""What is timed, each call in a process of its own. A peer's jobs import nothing of rlboard."""
