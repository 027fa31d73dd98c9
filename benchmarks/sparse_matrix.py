"""Sparse PCA beside scikit-learn's ARPACK solver: 100,000 x 20,000 at 0.2%, column j scaled by j^-0.3."""

import numpy as np
import scipy.sparse as sp
from harness import peak_megabytes, seconds, show
from sklearn.decomposition import PCA

import dimgauge as dg

ROWS, COLUMNS, COMPONENTS = 100_000, 20_000, 50


def main():
    cells = sp.random_array((ROWS, COLUMNS), density=0.002, format="csr", rng=np.random.default_rng(0))
    matrix = (cells @ sp.diags_array(np.arange(1, COLUMNS + 1) ** -0.3)).sorted_indices()
    peer = PCA(COMPONENTS, svd_solver="arpack", random_state=0)
    theirs = seconds(lambda: peer.fit(matrix))
    spectrum = dg.fit(matrix, components=COMPONENTS).spectrum
    variance = 1 - spectrum.errors[COMPONENTS - 1 : COMPONENTS + 1].mean()
    gap = np.abs(spectrum.eigenvalues[:COMPONENTS] / peer.explained_variance_ - 1).max()
    ours = seconds(lambda: dg.fit(matrix, components=COMPONENTS), budget=3)
    show(f"sparse, components={COMPONENTS}", ours, theirs, f"eigenvalues agree to {gap:.0e}")
    show(
        f"sparse, variance={variance:.4f}",
        seconds(lambda: dg.fit(matrix, variance=variance), budget=3),
        theirs,
    )
    print(f"peak memory of the fit: {peak_megabytes(lambda: dg.fit(matrix, components=COMPONENTS)):.0f} MB")


if __name__ == "__main__":
    main()
