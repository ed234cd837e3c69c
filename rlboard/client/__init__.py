"""Send metrics and battles from a job to an rlboard server. Standard library only."""
