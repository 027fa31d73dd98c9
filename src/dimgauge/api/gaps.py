"""From rows with missing cells to complete ones."""

from dataclasses import replace

import numpy as np

from dimgauge.api.options import Options
from dimgauge.api.rows import Rows
from dimgauge.core.errors import InputError
from dimgauge.core.source import Source
from dimgauge.methods.missing import fit_factors
from dimgauge.methods.survey import Observed


def close_gaps(rows: Rows, options: Options) -> Rows:
    """Rows without NaN, and notes that say how they came about."""
    block = rows.source.take(np.arange(rows.source.rows))
    if np.isinf(block.values).any() or options.missing == "error":
        raise InputError(f"{rows.table.name} has a missing or infinite cell")
    factors = fit_factors(block.values, block.weights, Observed.of(block).factors).factors
    width = rows.source.width
    scatter = np.zeros((width, width)) if block.rows > width else None
    filled = factors.complete(block.values, seed=options.seed, weights=block.weights, scatter=scatter)
    count = block.rows if block.weights is None else block.weights.sum()
    hidden = None if scatter is None else scatter * factors.noise * factors.noise[:, None] / count
    rows = replace(rows, source=Source.of(filled, block.weights), hidden=hidden, factors=factors)
    return rows.noting("missing", f"Missing cells were filled by probabilistic PCA of rank {factors.rank}.")
