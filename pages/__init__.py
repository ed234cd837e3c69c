"""One script a page: widgets and layout only."""
