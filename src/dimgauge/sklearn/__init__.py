"""Estimators for scikit-learn pipelines."""

from dimgauge.sklearn.pca import PCA

__all__ = ["PCA"]
