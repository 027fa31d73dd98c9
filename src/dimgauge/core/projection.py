"""The arithmetic of a fitted PCA: rows to scores and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimgauge.core.arrays import Array, Floats, beside, namespace
from dimgauge.core.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Projection:
    """A scaling and orthonormal `components`, a row each, with an entry for every column."""

    scaling: Scaling
    components: Floats

    @cached_property
    def _encoder(self) -> Floats:
        return (self.components / self.scaling.scale).T

    def transform(self, values: Array) -> Array:
        xp = namespace(values)
        shifted = xp.astype(values, xp.float64, copy=False) - beside(self.scaling.center, values)
        return shifted @ beside(self._encoder, values)

    def inverse_transform(self, scores: Array) -> Array:
        xp = namespace(scores)
        decoder = beside(self.components * self.scaling.scale, scores)
        return xp.astype(scores, xp.float64, copy=False) @ decoder + beside(self.scaling.center, scores)

    def residuals(self, values: Array) -> Array:
        """What the components miss of the scaled varying columns."""
        scaled = self.scaling.apply(values)
        axes = beside(self.components[:, self.scaling.varying], values)
        return scaled - (scaled @ axes.T) @ axes


def fix_signs(axes: Floats) -> Floats:
    """Make each row's largest entry positive. Among near ties the first decides, so rounding cannot."""
    if axes.size == 0:
        return axes
    size = np.abs(axes)
    leading = (size >= size.max(axis=1, keepdims=True) * (1 - 1e-5)).argmax(axis=1)
    np.multiply(axes, np.sign(axes[np.arange(len(axes)), leading])[:, None], out=size)
    return size
