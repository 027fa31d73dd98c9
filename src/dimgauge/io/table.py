"""What reading gives: numeric columns as a source, and an account of everything else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from dimgauge.core.arrays import Column, Floats
from dimgauge.core.records import Note
from dimgauge.core.source import Source

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Reading:
    """The user's overrides of what reading would guess. Each is also a flag, with this help."""

    columns: Sequence[Column] | None = field(default=None, metadata={"help": "Use only these columns."})
    exclude: Sequence[Column] | None = field(default=None, metadata={"help": "Leave these columns out."})
    sheet: str | None = field(default=None, metadata={"help": "The workbook sheet or .npz array to read."})
    separator: str | None = field(
        default=None, metadata={"help": "What separates cells: a character, 'tab' or 'space'."}
    )
    decimal: str | None = field(default=None, metadata={"help": "The decimal mark, '.' or ','."})
    encoding: str | None = field(default=None, metadata={"help": "The text encoding, such as cp1251."})
    header: bool | None = field(default=None, metadata={"help": "Whether the first row holds column names."})
    transpose: bool = field(default=False, metadata={"help": "The objects are in columns, not rows."})
    scheduler: str | None = field(
        default=None, metadata={"help": "The address of a Dask scheduler whose workers read the files."}
    )

    @property
    def vectors_only(self) -> bool:
        """Whether a table's one list column is all that is wanted of it."""
        return False


@dataclass(frozen=True, eq=False)
class Table:
    """A data set, ready to be read in blocks.

    Attributes
    ----------
    source
        The numeric feature columns. Constant and empty ones are still in it.
    columns
        Their names, or their positions in unnamed input.
    name
        What messages call the data: a file name, or "the array".
    origin
        Whole numbers taken off integer columns that are too large for float64 to hold exactly, so
        that the true values are `source + origin`. None if there are none.
    left_out
        Why each other column is not a feature.
    notes
        What was done to the file: its layout, skipped rows, spellings of "missing".
    aside
        The columns that the caller asked to have apart, such as a target, whole.
    carried
        Yields the columns in `left_out`, in row order and exactly as they were written.
    order
        The features and the columns in `left_out`, in the order of the input.
    paths
        The files that were read.
    line
        What `place` asks, where rows have line numbers.
    """

    source: Source
    columns: tuple[Column, ...]
    name: str
    origin: Floats | None = None
    left_out: Mapping[Column, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    aside: Mapping[Column, NDArray[Any]] = field(default_factory=dict)
    carried: "Callable[[], Iterator[pl.DataFrame]] | None" = None
    order: tuple[Column, ...] = ()
    paths: tuple[Path, ...] = ()
    line: Callable[[int], str] | None = None

    def place(self, row: int) -> str:
        """Where the user finds a 0-based row of the source: "line 19 of wine.csv"."""
        return place_of(row, self.name, self.line)


def place_of(row: int, name: str, line: Callable[[int], str] | None) -> str:
    return line(row) if line else f"data row {row + 1} of {name}"
