"""The tabs and controls of the pages."""
