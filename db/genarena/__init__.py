"""Writing the files of a genarena tree."""
