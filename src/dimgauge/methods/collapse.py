"""Signs of collapsed embeddings that a centred spectrum hides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dimgauge.core.arrays import Floats
from dimgauge.core.source import Block, Source
from dimgauge.core.sparse import in_dense_pieces


@dataclass(frozen=True, eq=False)
class Directions:
    """Sums over the unit rows u that are not zero: Σw u, Σw and Σw²."""

    total: Floats
    weight: float
    squares: float

    def __add__(self, other: "Directions") -> "Directions":
        return Directions(self.total + other.total, self.weight + other.weight, self.squares + other.squares)


def mean_cosine(source: Source, origin: Floats | None = None) -> float | None:
    """The mean cosine over all pairs of different rows, from ‖Σu‖² = n + Σ cos. Zero rows have none."""

    def measure(block: Block) -> Directions:
        values = block.dense() + (np.zeros(source.width) if origin is None else origin)
        lengths = np.linalg.norm(values, axis=1)
        weights = (lengths > 0) * (1.0 if block.weights is None else block.weights)
        total = weights / np.where(lengths > 0, lengths, 1) @ values
        return Directions(total, float(weights.sum()), float(weights @ weights))

    sums = in_dense_pieces(source).fold(measure)
    pairs = sums.weight**2 - sums.squares
    return float(np.clip((sums.total @ sums.total - sums.squares) / pairs, -1, 1)) if pairs > 0 else None


def duplicate_rows(source: Source) -> int:
    """How many rows equal an earlier one. Only a 64-bit hash of each is kept."""
    salts = np.random.default_rng(0).integers(1 << 63, size=source.width, dtype=np.uint64) * 2 + 1

    def hashes(block: Block) -> list[NDArray[np.uint64]]:
        # Adding zero makes −0 the same as 0.
        bits = np.add(block.dense(), 0.0, dtype=np.float64).view(np.uint64)
        for _ in range(2):
            bits ^= bits >> 32
            bits *= salts
        return [bits.sum(axis=1)]

    return source.rows - np.unique(np.concatenate(in_dense_pieces(source).fold(hashes))).size
