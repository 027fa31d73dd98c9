"""What every solver returns, and the dense eigendecomposition that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from dimgauge.core.arrays import Array, Floats, namespace, to_numpy
from dimgauge.core.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A spectrum, and `axes(m)`: its first m axes as unit rows over the varying columns, with any signs."""

    spectrum: Spectrum
    axes: Callable[[int], Floats]
    solver: str


def eigenpairs(matrix: Array, vectors: bool = True) -> tuple[Floats, Callable[[int], Floats]]:
    """A symmetric matrix's eigenvalues, descending, and a function for the first m vectors as rows.

    Vectors cost as much again as values. With `vectors=False` they are computed only if called for.
    """
    linalg = namespace(matrix).linalg
    solve = cache(lambda: linalg.eigh(matrix))
    values = to_numpy(solve()[0] if vectors else linalg.eigvalsh(matrix))[::-1]
    return np.maximum(values, 0), lambda count: to_numpy(solve()[1][:, len(values) - count :]).T[::-1]


def whole_spectrum(values: Floats, length: int) -> Spectrum:
    """The first `length` values, with zeros for any that repeated rows add."""
    values = np.concatenate([values[:length], np.zeros(max(0, length - len(values)))])
    return Spectrum(values, float(values.sum()))
