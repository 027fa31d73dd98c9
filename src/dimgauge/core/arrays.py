"""Array types, and the little that lets one code path serve NumPy and other Array API libraries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array of any Array API library, on any device."""
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = str | int
"""A column's name, or its position in unnamed input."""

EPS = float(np.finfo(np.float64).eps)


def namespace(array: Array) -> Any:
    if isinstance(array, np.ndarray):
        return np
    import array_api_compat

    return array_api_compat.array_namespace(array)


def to_numpy(array: Array) -> NDArray[Any]:
    if isinstance(array, np.ndarray):
        return array
    return np.from_dlpack(array, device="cpu")


def beside(values: NDArray[Any], other: Array) -> Array:
    """`values` in the library and on the device of `other`."""
    if isinstance(other, np.ndarray):
        return values
    return namespace(other).asarray(np.ascontiguousarray(values), device=other.device)
