"""Estimators for scikit-learn pipelines."""

from dimgauge.sklearn.detector import ReconstructionDetector
from dimgauge.sklearn.pca import PCA
from dimgauge.sklearn.regression import PCR

__all__ = ["PCA", "PCR", "ReconstructionDetector"]
