"""Any input as a `Table`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dimgauge.core.arrays import Column
from dimgauge.core.errors import InputError
from dimgauge.core.source import Source
from dimgauge.io.table import Reading, Table


def read_table(data: Any, reading: Reading, aside: Mapping[Column, str] | None = None) -> Table:
    """Open `data`. `aside` maps columns to hold apart to their role, such as "target"."""
    name, frame, aside = "the array", None, aside or {}
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        name = path.name
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        data = np.load(path) if path.suffix == ".npy" else data
    if isinstance(data, str | os.PathLike):
        import polars as pl

        read: Any = pl.read_parquet if path.suffix == ".parquet" else pl.read_csv
        frame = read(path.read_bytes())
    elif hasattr(data, "columns"):
        import narwhals as nw

        name, frame = "the frame", nw.from_native(data, eager_only=True).to_polars()
    cells: dict[Column, Any]
    if frame is None:
        values = np.asarray(data)
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
        if values.ndim != 2:
            raise InputError(f"the array has {values.ndim} dimensions; give rows by columns")
        if not aside and reading.columns is None and reading.exclude is None:
            return Table(Source.of(values), tuple(range(values.shape[1])), name)
        cells = dict(enumerate(values.T))
    else:
        cells = {s.name: (s.cast(float) if s.dtype.is_numeric() else s).to_numpy() for s in frame}
    for column in [*aside, *(reading.columns or ()), *(reading.exclude or ())]:
        if column not in cells:
            raise InputError(f"{name} has no column {column!r}")
    left_out = {column: "text" for column, values in cells.items() if values.dtype.kind != "f"}
    left_out |= {column: "not chosen" for column in cells if column not in (reading.columns or cells)}
    left_out |= {**dict.fromkeys(reading.exclude or (), "excluded"), **aside}
    columns = tuple(column for column in reading.columns or cells if column not in left_out)
    if not columns:
        raise InputError(f"{name} has no numeric column")
    source = Source.of(np.column_stack([cells[column] for column in columns]))
    carried = None if frame is None else lambda: iter([frame.select(list(left_out))])
    return Table(source, columns, name, None, left_out, (), {c: cells[c] for c in aside}, carried)
