"""Parquet and Arrow files, a batch at a time.

They are decoded by arro3, which holds a page of each column where Polars holds a whole row group.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import arro3.io
import polars as pl

from dimgauge.core.progress import advance
from dimgauge.core.source import block_rows
from dimgauge.io.batches import Frames, numbered, spooled, written_from
from dimgauge.io.files import File
from dimgauge.io.opened import Opened, distinct_names
from dimgauge.io.roles import not_numbers
from dimgauge.io.spool import Spool
from dimgauge.io.strips import Strips, precisions
from dimgauge.io.table import Reading
from dimgauge.io.tally import Kind
from dimgauge.io.typed import flattened, plan_for, strips_of

HEAD_ROWS = 512
MOST_ROWS = 1 << 16


def open_parquet(file: File, reading: Reading, spool: Spool) -> Opened:
    with file.refusing_damage():
        rows = (
            pl.scan_parquet(file.path, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
        )
    return _open(
        file, lambda size: arro3.io.read_parquet(str(file.path), batch_size=size), rows, reading, spool
    )


def open_arrow(file: File, reading: Reading, spool: Spool) -> Opened:
    with file.refusing_damage():
        rows = pl.scan_ipc(file.path, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
    return _open(file, lambda _: arro3.io.read_ipc(str(file.path)), rows, reading, spool)


def open_arrow_stream(file: File, reading: Reading, spool: Spool) -> Opened:
    return _open(file, lambda _: arro3.io.read_ipc_stream(str(file.path)), None, reading, spool)


def _open(
    file: File, reader: Callable[[int], Any], rows: int | None, reading: Reading, spool: Spool
) -> Opened:
    head = next(_frames(file, reader, HEAD_ROWS)).rechunk()
    names, plan = head.columns, plan_for(file.name, head, reading.decimal)
    columns = tuple(plan.columns(names))
    size = min(max(block_rows(len(columns)), HEAD_ROWS), MOST_ROWS)
    frames: Frames = lambda: _frames(file, reader, size)  # noqa: E731
    if head.height == rows:
        return spooled(plan, iter([head]), frames, spool)

    # Strings that may be numbers are counted over the whole file. Otherwise a file too large to keep
    # is decoded again on each pass, which is about as quick as a temporary file and takes no room.
    sample = spooled(plan, iter([head]), frames, Spool())
    text = {name: reason for name, reason in not_numbers(sample).items() if name not in plan.unusable}
    strings = [name for name, dtype in head.schema.items() if dtype == pl.String and name not in plan.lengths]
    counts = sample.tally.counts if sample.tally else None
    settled = all(name in text and not counts[Kind.NUMBER, columns.index(name)] for name in strings)  # type: ignore[index]
    if rows is None or not settled or 8 * rows * len(columns) <= spool.room:
        return spooled(plan, _reporting(frames(), rows), frames, spool)
    plan = replace(plan, unusable=plan.unusable | text)

    def part() -> Iterator[tuple[int, Strips]]:
        return numbered(_reporting(frames(), rows), plan)

    precision = precisions(strips_of(head.clear(), plan, 0))
    written = written_from(plan, names, lambda _: frames())
    return Opened(file.name, columns, rows, [part], precision, written, plan.unusable, again=part)


def _frames(file: File, reader: Callable[[int], Any], size: int) -> Iterator[pl.DataFrame]:
    """Frames of at most `size` rows, and an empty one if the file has no rows."""
    with file.refusing_damage():
        batches = reader(size)
        schema, empty = batches.schema, True
        given = schema.names
        for position, name in enumerate(distinct_names(given)[0]):
            if given[position] not in (name, ""):
                schema = schema.set(position, schema.field(position).with_name(name))
        for batch in batches:
            for start in range(0, batch.num_rows, size):
                empty = False
                yield flattened(
                    pl.DataFrame(batch.slice(start, min(size, batch.num_rows - start)).with_schema(schema))
                )
        if empty:
            yield flattened(pl.DataFrame(schema.empty_table()))


def _reporting(frames: Iterator[pl.DataFrame], rows: int | None) -> Iterator[pl.DataFrame]:
    done = 0
    for frame in frames:
        yield frame
        done += frame.height
        advance(rows and done / rows)
