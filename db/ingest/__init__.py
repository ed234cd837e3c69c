"""How data gets into the store and leaves it: following, posts, uploads, edits and pruning."""
