"""The routes, who may call them, alerts, and other servers as sources."""
