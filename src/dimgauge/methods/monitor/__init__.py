"""Normal operation, its limits, and drift from it."""
