"""From fitted strengths to a leaderboard, and to the battles to run next."""
