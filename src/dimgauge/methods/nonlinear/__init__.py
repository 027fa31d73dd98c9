"""Intrinsic dimension and autoencoders."""
