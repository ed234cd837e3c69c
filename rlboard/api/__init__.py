"""The HTTP API, on the dashboard's own port."""
