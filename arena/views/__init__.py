"""Ways to look at one ranking: pair by pair, group by group, over time and battle by battle."""
