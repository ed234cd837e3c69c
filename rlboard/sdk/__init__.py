"""What runs inside users' training jobs and agents."""
