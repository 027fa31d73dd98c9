"""`estimate`, and the registry of rules that it shares with `analyze` and `fit`."""
