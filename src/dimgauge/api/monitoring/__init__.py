"""`monitor`, and its checks of new rows."""
