"""Bradley-Terry strengths and their intervals."""
