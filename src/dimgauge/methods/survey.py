"""Where a source's cells are missing, and what its observed cells say of each column."""

from dataclasses import dataclass

import numpy as np

from dimgauge.core.arrays import Floats, Indices, Mask, namespace
from dimgauge.core.source import Block, Source, join
from dimgauge.methods.factors import Factors

# The incomplete rows are held in memory, and so filled only once, up to this many cells.
HELD_CELLS = 1 << 24


@dataclass(frozen=True, eq=False)
class Survey:
    """
    Attributes
    ----------
    by_column
        The number of missing cells in each column.
    rows, by_row
        The positions of the incomplete rows, and the number of missing cells in each.
    first_missing, first_infinite
        The row and column of the first such cell, if there is one.
    sample
        The rows that were asked for.
    held
        The incomplete rows, or None if they are too many.
    """

    by_column: Indices
    rows: tuple[Indices, ...] = ()
    by_row: tuple[Indices, ...] = ()
    first_missing: tuple[int, int] | None = None
    first_infinite: tuple[int, int] | None = None
    sample: tuple[Block, ...] = ()
    held: tuple[Block, ...] | None = ()

    @staticmethod
    def of(block: Block, sampled: Indices) -> "Survey":
        picked = block.pick(block.within(sampled))
        sample = (Block(0, picked.dense(), picked.weights),)
        rows = suspect_rows(block)
        values = block.pick(rows).dense()
        gaps = np.isnan(values)
        by_row = np.count_nonzero(gaps, axis=1)
        weights = None if block.weights is None else block.weights[rows]
        return Survey(
            np.count_nonzero(gaps, axis=0),
            (block.start + rows,),
            (by_row,),
            _first(gaps, block.start + rows),
            _first(np.isinf(values), block.start + rows),
            sample,
            (Block(0, values, weights),),
        )

    def __add__(self, other: "Survey") -> "Survey":
        held = None if self.held is None or other.held is None else self.held + other.held
        return Survey(
            self.by_column + other.by_column,
            self.rows + other.rows,
            self.by_row + other.by_row,
            self.first_missing or other.first_missing,
            self.first_infinite or other.first_infinite,
            self.sample + other.sample,
            held if held and sum(block.values.size for block in held) <= HELD_CELLS else None,
        )


def suspect_rows(block: Block) -> Indices:
    """The positions within the block of the rows that hold a NaN or an infinity."""
    if hasattr(block.values, "tocoo"):
        cells = block.values.tocoo()
        return np.unique(cells.row[~np.isfinite(cells.data)]).astype(np.intp)
    xp = namespace(block.values)
    finite = xp.isfinite(block.values)
    if xp.all(finite):
        return np.zeros(0, np.intp)
    return np.flatnonzero(~Block(0, xp.all(finite, axis=1)).dense())


def _first(cells: Mask, positions: Indices) -> tuple[int, int] | None:
    if not cells.any():
        return None
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    return int(positions[row]), int(column)


@dataclass(frozen=True)
class Observed:
    """Each column's Σw, mean and Σw (x − mean)² over its observed cells. A constant's are exact."""

    count: Floats
    mean: Floats
    scatter: Floats

    @staticmethod
    def of(block: Block) -> "Observed":
        values = block.dense()
        weights = np.ones(block.rows) if block.weights is None else block.weights
        seen = ~np.isnan(values)
        count = weights @ seen
        shift = np.where(count > 0, np.fmax.reduce(values, axis=0, initial=-np.inf), 0).astype(np.float64)
        shifted = np.where(seen, values - shift, 0)
        offset = weights @ shifted / np.maximum(count, 1e-300)
        shifted -= offset
        shifted *= seen
        with np.errstate(over="ignore"):
            return Observed(count, shift + offset, weights @ np.square(shifted, out=shifted))

    def __add__(self, other: "Observed") -> "Observed":
        count = self.count + other.count
        share, step = other.count / np.maximum(count, 1e-300), other.mean - self.mean
        with np.errstate(over="ignore"):
            scatter = self.scatter + other.scatter + (step * np.sqrt(self.count * share)) ** 2
        return Observed(count, self.mean + step * share, scatter)

    @property
    def factors(self) -> Factors:
        return Factors.independent(self.mean, np.sqrt(self.scatter / np.maximum(self.count - 1, 1)))
