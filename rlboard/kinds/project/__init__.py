"""What spans every kind: the Overview, the list of files and the report."""
