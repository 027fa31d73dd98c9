"""Dask arrays and frames: opened without moving their rows, and transformed lazily."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dimgauge.core.arrays import is_sparse
from dimgauge.core.errors import InputError
from dimgauge.io.distributed.cluster import connect
from dimgauge.io.distributed.remote import open_remote
from dimgauge.io.opened import Opened
from dimgauge.io.readers.arrays import NUMERIC_KINDS, check_table, open_array, open_rows
from dimgauge.io.readers.pandas import open_pandas
from dimgauge.io.table import Reading

ARRAY, FRAME = "the Dask array", "the Dask frame"
CHUNK_BYTES = 1 << 28


def open_dask(data: Any, reading: Reading) -> Opened:
    client = connect(reading.scheduler)
    if hasattr(data, "map_partitions"):
        if reading.transpose:
            raise InputError(f"{FRAME} cannot be transposed; turn it into an array with to_dask_array(True)")
        partitions = _as_frame(data).to_delayed()
        opened = open_remote(
            FRAME, partitions, partial(open_pandas, reading=Reading(decimal=reading.decimal)), client
        )
        return replace(opened, notes=tuple(note for note in opened.notes if note.code != "shards"), line=None)

    array = _in_whole_rows(data.T if reading.transpose else data)
    blank = _open_chunk(np.zeros((1, array.shape[1]), array.dtype))
    lengths = array.chunks[0]
    outlines = None if np.isnan(lengths).any() else [replace(blank, rows=length) for length in lengths]
    opened = open_remote(ARRAY, array.to_delayed()[:, 0].tolist(), _open_chunk, client, outlines)
    # Only integers need a look at their first rows, which may be too large for float64.
    return replace(
        opened, notes=(), line=None, parts=opened.parts if array.dtype.kind in "iu" else blank.parts
    )


def lazily(method: Callable[[Any], Any], data: Any) -> Any:
    """`method` of each chunk of rows, computed when asked for. Its columns are checked at once."""
    if hasattr(data, "map_partitions"):
        from dask.dataframe.utils import meta_nonempty

        frame = _as_frame(data)
        try:
            example = method(meta_nonempty(frame._meta))
        except InputError:  # Made-up cells cannot stand in for lists, or for numbers written as text.
            example = method(frame.head(2, npartitions=-1))
        return frame.map_partitions(method, meta=example.iloc[:0])
    array = _in_whole_rows(data)
    example = method(np.zeros((1, array.shape[1]), array.dtype))
    chunks = (array.chunks[0], example.shape[1:])
    return array.map_blocks(method, chunks=chunks, dtype=example.dtype, meta=example[:0])


def _as_frame(data: Any) -> Any:
    return data.to_frame() if data.ndim == 1 else data


def _in_whole_rows(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        raise InputError(f"cannot read a table from a {type(array).__name__}; give a Dask array or frame")
    check_table(array.shape, array.dtype, ARRAY)
    if array.dtype.kind not in NUMERIC_KINDS:
        raise InputError(f"{ARRAY} holds {array.dtype}, not numbers; convert it with astype(float)")
    if np.isnan(array.shape[1]):
        raise InputError(f"{ARRAY} has an unknown number of columns; call compute_chunk_sizes() first")
    if len(array.chunks[1]) == 1:
        return array
    # Joining tall strips of columns as they are could make one chunk of the whole array.
    joined = max(array.chunks[0]) * array.shape[1] * array.dtype.itemsize
    return array.rechunk({0: "auto", 1: -1} if joined > CHUNK_BYTES else {1: -1})


def _open_chunk(chunk: Any) -> Opened:
    if is_sparse(chunk):
        rows, cells = chunk.shape[0], chunk.tocsr()
        return open_rows(ARRAY, tuple(range(chunk.shape[1])), rows, lambda span: [cells[span].toarray()])
    return open_array(chunk, Reading(), ARRAY)
