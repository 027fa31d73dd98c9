"""Least squares, ridge and PCR, and their cross-validation."""
