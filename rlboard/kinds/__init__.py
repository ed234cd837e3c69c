"""One package for each kind of data: its questions, findings and sections."""

#: In the order of their pages. See `rlboard.kinds.base.Kind` for what each package holds.
KINDS = ("training", "compare", "evals", "arena", "agent")
