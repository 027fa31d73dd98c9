"""Linear relations among columns."""
