"""Tables out, a block at a time, with the input's other columns carried beside the numbers."""

import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from dimgauge.core.arrays import Column, Floats
from dimgauge.core.errors import InputError
from dimgauge.core.progress import stage
from dimgauge.core.source import Source
from dimgauge.io.table import Table
from dimgauge.io.writers.atomic import StrPath, check_output, replacing

if TYPE_CHECKING:
    import polars as pl

Format: TypeAlias = Literal["csv", "tsv", "parquet", "npy"]

FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".npy": "npy",
    ".csv.gz": "csv",
    ".tsv.gz": "tsv",
}
OUTPUT_HELP = f"The file to write: {', '.join(FORMATS)}."
FRAME_CELLS, FRAME_ROWS = 1 << 18, 256


@dataclass(frozen=True, eq=False)
class Output:
    """Computed numbers, `source + origin`, with one row for each of the rows of `table`.

    They stand in place of the table's numeric columns if `in_place`, and otherwise after its other ones.
    """

    table: Table
    source: Source
    columns: Sequence[Column]
    origin: Floats | None = None
    in_place: bool = False

    @staticmethod
    def added(
        table: Table, source: Source, columns: Sequence[Column], origin: Floats | None = None
    ) -> "Output":
        return Output(table, source, columns, origin)

    @staticmethod
    def restored(table: Table, source: Source) -> "Output":
        return Output(table, source, table.columns, table.origin, in_place=True)

    def frames(self) -> Iterator["pl.DataFrame"]:
        for frame in beside_carried(self.table, (self._frame(values) for values in self.pieces())):
            yield frame.select(frame[str(name)] for name in self.table.order) if self.in_place else frame

    def pieces(self) -> Iterator[Floats]:
        """The numbers alone, less the origin. A table without rows still gives one piece."""
        step = max(FRAME_CELLS // max(len(self.columns), 1), FRAME_ROWS)
        for block in self.source.blocks():
            values = block.dense()
            yield from (values[start : start + step] for start in range(0, block.rows, step))
        if self.source.rows == 0:
            yield np.zeros((0, len(self.columns)))

    def _frame(self, values: Floats) -> "pl.DataFrame":
        import polars as pl

        true = values if self.origin is None else values + self.origin
        frame = pl.from_numpy(true, [str(column) for column in self.columns], orient="row")
        if self.origin is None:
            return frame
        # Whole numbers this large lose their last digits as floats.
        large = np.flatnonzero((self.origin != 0) & (np.abs(self.origin) < 2**62))
        offsets = np.rint(np.clip(values[:, large], -(2**61), 2**61)).astype(np.int64)
        exact = self.origin[large].astype(np.int64) + offsets
        return frame.with_columns(pl.Series(frame.columns[at], exact[:, n]) for n, at in enumerate(large))


@dataclass(frozen=True)
class Written:
    """What went into a file. `omitted` are the input's other columns that its format cannot hold."""

    path: Path
    size: int
    rows: int
    carried: tuple[Column, ...]
    omitted: tuple[Column, ...]

    @property
    def format(self) -> Format:
        return format_of(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "path": str(self.path)}


def format_of(path: StrPath) -> Format:
    for ending, format in FORMATS.items():
        if Path(path).name.lower().endswith(ending):
            return format
    raise InputError(f"cannot tell how to write {path}; end its name with one of {', '.join(FORMATS)}")


def check_table_output(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse, before any work is done, what `write_table` would refuse after it."""
    check_output(path, inputs := list(inputs))
    format_of(path)
    for folder in filter(Path.is_dir, map(Path, inputs)):
        if Path(path).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} would be read as one of the tables in {folder}; write it elsewhere")


def write_table(path: StrPath, output: Output, inputs: Iterable[StrPath] = ()) -> Written:
    """Write `output` whole or not at all, and never over its table's files or any of `inputs`."""
    table, inputs = output.table, (*inputs, *output.table.paths)
    if not output.columns:
        raise InputError(
            f"no component was kept, so there is nothing to write to {path}; ask for at least one"
        )
    others = tuple(column for column in table.order if column in table.left_out)
    with stage("Writing"):
        if format_of(path) != "npy":
            # A header of positions would be read back as a row of data.
            named = any(isinstance(column, str) for column in (*output.columns, *others))
            write_frames(path, output.frames(), inputs, header=named)
        elif output.in_place and others and _carries_numbers(table):
            _write_array(path, (frame.to_numpy() for frame in output.frames()), table.source.rows, inputs)
        else:
            origin = 0 if output.origin is None else output.origin
            _write_array(path, (values + origin for values in output.pieces()), table.source.rows, inputs)
            return _written(path, table, (), others)
    return _written(path, table, others, ())


def write_frames(
    path: StrPath, frames: Iterable["pl.DataFrame"], inputs: Iterable[StrPath] = (), header: bool = True
) -> None:
    """Write one or more frames of the same schema as one CSV, TSV or Parquet file."""
    import polars as pl

    format = format_of(path)
    if format == "npy":
        raise InputError(f"{path} could hold only numbers; write .csv or .parquet")
    try:
        with replacing(path, inputs) as draft:
            if format == "parquet":
                from dimgauge.io.writers.parquet import write_parquet

                write_parquet(draft, iter(frames))
            else:
                zipped = str(path).lower().endswith(".gz")
                _write_text(draft, frames, "\t" if format == "tsv" else ",", header, zipped)
    except pl.exceptions.PolarsError as error:
        remedy = "" if format == "parquet" else "; a .parquet file can hold columns of any type"
        raise InputError(f"cannot write {path}: {str(error).splitlines()[0]}{remedy}") from error


def beside_carried(table: Table, frames: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
    """Each of `frames`, after the same rows of the table's other columns.

    One of those whose name is taken gets `_input` added to it.
    """
    import polars as pl

    names = [str(column) for column in table.order if column in table.left_out]
    batches = table.carried() if table.carried else None
    waiting = next(batches, pl.DataFrame()) if batches else pl.DataFrame()
    for frame in frames:
        while batches and waiting.width and waiting.height < frame.height:
            if (batch := next(batches, None)) is None:
                raise InputError(f"{table.name} changed while it was being read; run the command again")
            waiting = waiting.vstack(batch)
        carried = {column.name: column for column in waiting.head(frame.height)}
        waiting = waiting.slice(frame.height)
        # A numeric column that turned out to have no values was left out after reading.
        empty = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
        renamed = zip(names, _free_names(names, set(frame.columns)), strict=True)
        yield (
            pl.DataFrame([*(carried.get(name, empty).alias(free) for name, free in renamed), *frame])
            if names
            else frame
        )


def _free_names(names: list[str], taken: set[str]) -> list[str]:
    free, used = [], taken | set(names)
    for name in names:
        if name in taken:
            while name in used:
                name += "_input"
            used.add(name)
        free.append(name)
    return free


def _carries_numbers(table: Table) -> bool:
    first = next(table.carried(), None) if table.carried else None
    return first is not None and all(dtype.is_numeric() for dtype in first.dtypes)


def _written(
    path: StrPath, table: Table, carried: tuple[Column, ...], omitted: tuple[Column, ...]
) -> Written:
    return Written(Path(path), Path(path).expanduser().stat().st_size, table.source.rows, carried, omitted)


def _write_text(
    draft: Path, frames: Iterable["pl.DataFrame"], separator: str, header: bool, zipped: bool
) -> None:
    with (
        draft.open("wb") as file,
        # Digits hardly shrink further at the slower levels.
        gzip.GzipFile("", "wb", 1, file, mtime=0) if zipped else nullcontext(file) as stream,
    ):
        for index, frame in enumerate(frames):
            text = io.BytesIO()
            _flat(frame).write_csv(text, separator=separator, include_header=header and index == 0)
            stream.write(text.getbuffer())


def _flat(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Lists as JSON, since a text file has no other way to hold them."""
    nested = [name for name, dtype in zip(frame.columns, frame.dtypes, strict=True) if dtype.is_nested()]
    encoded = (frame[name].alias("").to_frame().to_struct(name).struct.json_encode() for name in nested)
    return (
        frame.with_columns(text.str.slice(len('{"":')).str.head(-1) for text in encoded) if nested else frame
    )


def _write_array(path: StrPath, pieces: Iterator[Floats], rows: int, inputs: Iterable[StrPath]) -> None:
    with replacing(path, inputs) as draft, draft.open("wb") as file:
        first = next(pieces)
        header = {"descr": first.dtype.str, "fortran_order": False, "shape": (rows, first.shape[1])}
        np.lib.format.write_array_header_1_0(file, header)
        for values in chain([first], pieces):
            file.write(np.ascontiguousarray(values, first.dtype).data)
