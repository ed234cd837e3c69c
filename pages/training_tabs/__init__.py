"""The tabs of the Training page. Each has a `show(listing)`."""
