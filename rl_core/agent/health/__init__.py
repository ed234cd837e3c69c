"""What is wrong with an agent's tools and episodes, and since when."""
