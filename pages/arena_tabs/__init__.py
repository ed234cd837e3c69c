"""The tabs of the Arena page. Each has a `show(selection)`."""
