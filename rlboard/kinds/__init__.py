"""One package for each kind of data: its questions, findings and sections."""
