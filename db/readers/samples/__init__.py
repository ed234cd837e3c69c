"""Readers of samples: results on benchmarks, and the rollouts of runs."""
