"""The tabs of the Policy page. Each has a `show(agent)`."""
