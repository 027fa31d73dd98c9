"""SciPy sparse matrices, and the files that hold them."""

import zipfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from dimgauge.core.errors import InputError
from dimgauge.core.source import BLOCK_CELLS, Block, Source
from dimgauge.core.threads import thread_count


def sparse_source(matrix: Any) -> Source:
    """The rows of a real two-dimensional matrix of any format. Duplicate entries are added, as in SciPy."""
    from scipy.sparse import csr_array

    # Before any conversion, so that duplicates of a small integer type cannot overflow.
    matrix = matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
    values = csr_array(matrix)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    blocks = [Block(low, values[low:high]) for low, high in pairwise(_edges(values))]
    precision = float(np.finfo(values.dtype).eps)
    return Source(*values.shape, blocks, lambda block: [block], precision, sparse=True, stored=Block(0, values))


def _edges(values: Any) -> list[int]:
    """Blocks with equal numbers of stored cells: enough of them to outweigh merging a block's summary."""
    rows, width = values.shape
    count = values.nnz // max(BLOCK_CELLS, min(width**2, 16 * BLOCK_CELLS), 64 * width) + 1
    if values.nnz > BLOCK_CELLS // 16:
        count += -count % thread_count()
    inner = np.searchsorted(values.indptr, np.arange(1, count) * values.nnz // count)
    return [0, *np.unique(inner[(inner > 0) & (inner < rows)]).tolist(), rows]


def is_sparse_file(path: Path) -> bool:
    """Whether this is a Matrix Market file, or an .npz file that `scipy.sparse.save_npz` wrote."""
    name = path.name.lower()
    if name.endswith(".npz") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist())
    return name.endswith((".mtx", ".mtx.gz", ".mtx.bz2"))


def load_sparse(path: Path) -> Any:
    """The matrix in such a file. Matrix Market's array layout gives a dense one."""
    from scipy.io import mmread
    from scipy.sparse import load_npz

    try:
        if path.suffix.lower() != ".npz":
            return mmread(path, spmatrix=False)
        matrix = load_npz(path)
        # SciPy's products trust the indices, so a damaged file would crash them.
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except Exception as error:  # The parsers raise many kinds, down to zlib's.
        raise InputError(f"{path} cannot be read as a sparse matrix ({error}); write it again") from None
    return matrix
