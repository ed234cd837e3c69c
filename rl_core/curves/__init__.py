"""Training curves: what a run is, its figures, and whether it is learning."""
