"""One module a subject. Its `run(folder)` makes the input there and yields a `Row` per target."""
