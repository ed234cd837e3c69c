"""Who gets in, and what they may reach."""
