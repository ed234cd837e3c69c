"""What a page can ask a source, one module an area."""
