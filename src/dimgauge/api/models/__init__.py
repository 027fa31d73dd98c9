"""Fitting, applying and storing PCA models."""
