"""`analyze`, and the parts of its result."""
