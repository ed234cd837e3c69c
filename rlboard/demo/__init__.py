"""A seeded simulation that fills every page."""
