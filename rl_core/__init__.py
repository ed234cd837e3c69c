"""The mathematics of learning: curves, findings, rewards and Q-learning. No files, no SQL."""
