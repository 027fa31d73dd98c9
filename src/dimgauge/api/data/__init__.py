"""From an input to prepared, measured rows: where every call starts."""
