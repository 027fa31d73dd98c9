"""Running a fitted model over new rows, and handing the result back as the kind of thing that came in."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dimgauge.core.arrays import Array, Column, Floats
from dimgauge.core.errors import InputError
from dimgauge.core.source import Block, Source
from dimgauge.io.table import Table

if TYPE_CHECKING:
    from dimgauge.methods.factors import Factors

Work: TypeAlias = Callable[[Block], Array]
"""From some rows to one row of results for each."""

PIECE_CELLS = 1 << 16
PIECE_ROWS = 512


def streamed(source: Source, work: Work, width: int) -> Source:
    """The results as a source: each block is computed when it is read."""
    return source.map(lambda block: Block(block.start, work(block)), width=width, sparse=False)


def gathered(source: Source, work: Work, width: int) -> Array:
    """The results as one array."""
    if source.rows == 0:
        return np.zeros((0, width))
    if source.stored is None or not isinstance(source.stored.values, np.ndarray):
        return streamed(source, work, width).whole().values
    # Pieces stay in the cache between steps, but have enough rows for an efficient matrix product.
    step = max(PIECE_ROWS, PIECE_CELLS // max(source.width, width))
    if source.rows <= step:
        return work(source.stored)
    results = np.empty((source.rows, width), source.stored.values.dtype)

    def fill(block: Block) -> int:
        for start in range(0, block.rows, step):
            piece = Block(block.start + start, block.values[start : start + step])
            results[piece.span] = work(piece)
        return block.rows

    source.fold(fill)
    return results


def completed(table: Table, block: Block, factors: "Factors") -> Floats:
    """The block's rows with their missing cells filled. An infinite cell is refused."""
    values = block.dense()
    if np.isfinite(values).all():
        return values
    refuse_cells(table, block, np.isinf(values), "the value is infinite; correct it or leave it empty")
    with np.errstate(all="ignore"):
        return factors.fill(values)


def refuse_cells(table: Table, block: Block, bad: Any, problem: str) -> None:
    """Name the first cell of `block` that the mask `bad` marks, if there is one."""
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(
            f"{table.name}, data row {block.start + row + 1}, column {table.columns[column]!r}: {problem}"
        )


def framed_like(data: Any, values: Array, columns: Sequence[Column]) -> Any:
    """`values` as a frame of the same library and with the same index, if `data` is a frame."""
    if isinstance(data, np.ndarray):
        return values
    if _is_pandas(data):
        return sys.modules["pandas"].DataFrame(values, index=data.index, columns=list(columns), copy=False)
    if (frame := _other_frame(data)) is None:
        return values
    import narwhals as nw

    named = {str(column): values[:, position] for position, column in enumerate(columns)}
    return nw.from_dict(named, backend=frame.implementation).to_native()


def put_back(data: Any, table: Table, values: Floats, changed: Sequence[int]) -> Any:
    """A copy of `data` with these of the table's columns taken from `values`, and all else untouched.

    A file gives a Polars frame, or an array if its columns have no names.
    """
    place = {column: position for position, column in enumerate(table.order)}
    places = [place[column] for column in table.columns]
    true = values if table.origin is None else values + table.origin
    if _is_pandas(data):
        result = data.copy()
        for index in changed:
            single = str(data.dtypes.iloc[places[index]]).lower() == "float32"
            result.isetitem(places[index], true[:, index].astype(np.float32 if single else true.dtype))
        return result
    if (frame := _other_frame(data)) is not None:
        import narwhals as nw

        names, schema = [frame.columns[position] for position in places], frame.schema
        series = [
            nw.new_series(
                names[index],
                true[:, index],
                nw.Float32 if schema[names[index]] == nw.Float32 else nw.Float64,
                backend=frame.implementation,
            )
            for index in changed
        ]
        return frame.with_columns(series).to_native()
    if not table.paths and len(changed) == 0 and type(data) is np.ndarray:
        return data.copy()
    if table.order == table.columns and (not table.paths or isinstance(table.columns[0], int)):
        return true
    import polars as pl

    from dimgauge.io.write import Output

    whole = pl.concat(Output.restored(table, Source.of(values)).frames())
    return whole if table.paths and isinstance(table.columns[0], str) else whole.to_numpy()


def _is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _other_frame(data: Any) -> Any:
    """A Polars or Arrow table as a narwhals frame, or None."""
    if not hasattr(type(data), "columns"):
        return None
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None
