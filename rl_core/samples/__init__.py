"""The statistics of samples: results on a benchmark, and the rollouts of a run."""
