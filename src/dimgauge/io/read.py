"""Any input as a `Table`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dimgauge.core.arrays import Column
from dimgauge.core.source import Source
from dimgauge.io.table import Reading, Table


def read_table(data: Any, reading: Reading, aside: Mapping[Column, str] | None = None) -> Table:
    """Open `data`. `aside` maps columns to hold apart to their role, such as "target"."""
    values = np.asarray(data)
    values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    return Table(Source.of(values), tuple(range(values.shape[1])), "the array")
