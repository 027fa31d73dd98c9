"""Tables whose sample eigenvalues are known exactly."""

import numpy as np

WORKED = np.array([50.0, 25, 15, 5, 5])


def with_spectrum(eigenvalues=WORKED, rows=200, columns=None, seed=0):
    rng = np.random.default_rng(seed)
    count = len(eigenvalues)
    noise = rng.standard_normal((rows, count))
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0]
    axes = np.linalg.qr(rng.standard_normal((columns or count, count)))[0]
    return (scores * np.sqrt(np.asarray(eigenvalues) * (rows - 1))) @ axes.T
