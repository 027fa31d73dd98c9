"""The time of `signal`, beside scikit-dimension's parallel analysis and, on other shapes, one plain PCA."""

import numpy as np
from harness import compare, table
from skdim.id import lPCA
from sklearn.decomposition import PCA

import dimgauge as dg

SHAPES = [
    (178, 13, np.float64),
    (200_000, 100, np.float64),
    (100_000, 768, np.float32),
    (100, 20_000, np.float64),
    (20_000, 4096, np.float32),
]

if __name__ == "__main__":
    values = table(20_000, 200)
    compare(
        "signal, 20,000 x 200 (parallel analysis; target 50x)",
        lambda: dg.estimate(values, "signal"),
        lambda: lPCA(ver="parallel").fit(values),
    )
    for rows, columns, dtype in SHAPES:
        values = table(rows, columns, dtype)
        compare(
            f"signal, {rows:,} x {columns:,} {dtype.__name__} (scikit-learn's PCA)",
            lambda values=values: dg.estimate(values, "signal"),
            lambda values=values: PCA().fit(values),
        )
