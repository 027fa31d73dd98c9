"""The body of a text file as frames. Polars parses each chunk, and `csv` those that are irregular."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from dimgauge.core.arrays import Indices
from dimgauge.core.errors import InputError
from dimgauge.core.words import counted
from dimgauge.io.files import File
from dimgauge.io.spelling import Decimal
from dimgauge.io.text import strays
from dimgauge.io.text.chunks import first_lines, text_chunks
from dimgauge.io.text.layout import Layout
from dimgauge.io.text.splitting import delimited, records

# With more text columns than this, it is quicker to read all of them as text.
MOST_TEXT_COLUMNS = 32


class Parsed(NamedTuple):
    """The rows of a chunk and their line numbers, and apart from them the rows of the wrong length."""

    frame: pl.DataFrame
    lines: Indices
    misfits: list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Text:
    """A file whose layout is known. The first reading fills in `skipped` and `jumps`."""

    file: File
    encoding: str | None
    separator: str
    decimal: Decimal
    layout: Layout
    names: tuple[str, ...]
    first_line: int
    unit: str
    skipped: dict[int, str] = field(default_factory=dict)
    jumps: list[tuple[int, int]] = field(default_factory=list)

    def line(self, row: int) -> str:
        _, offset = self.jumps[bisect_right(self.jumps, (row, np.inf)) - 1]
        return f"{self.unit} {offset + row} of {self.file.name}"


def misfit(text: Text, line: int, found: int, expected: int) -> InputError:
    remedy = "add the missing separators" if found < expected else "put quotes round any cell that holds one"
    return InputError(
        f"line {line} of {text.file.name} has {counted(found, 'cell')} where {expected:,} are expected; "
        f"{remedy}, or remove the line. If cells are not separated by {text.separator!r}, give --separator"
    )


def _body(text: Text, chunks: Iterator[tuple[bytes, bool]]) -> Iterator[tuple[bytes, str, bool]]:
    for index, (chunk, last) in enumerate(chunks):
        if index == 0:
            chunk = chunk[first_lines(chunk, text.first_line - 1) :]
        if last and chunk.endswith(b"\n\n"):
            chunk = chunk.rstrip(b"\n") + b"\n"
        yield *delimited(chunk, text.separator), last


def first_reading(
    text: Text, chunks: Iterator[tuple[bytes, bool]], as_text: set[int]
) -> Iterator[pl.DataFrame]:
    line, row = text.first_line, 0
    for chunk, separator, last in _body(text, chunks):
        parsed, line = _parse(text, chunk, separator, line, as_text)
        _skip_strays(text, parsed, last)
        frame, lines = _without_skipped(text, parsed.frame, parsed.lines)
        for index in strays.summaries(frame, text.layout, text.decimal, last=last):
            text.skipped[int(lines[index])] = strays.TOTAL
        frame, lines = _without_skipped(text, frame, lines)
        offsets = lines - np.arange(row, row + len(lines))
        text.jumps.extend(
            (row + int(i), int(offsets[i])) for i in np.flatnonzero(np.diff(offsets, prepend=0))
        )
        row += len(lines)
        yield frame


def second_reading(text: Text, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
    """The same rows as the first reading gave, with these columns as text."""
    line = text.first_line
    for chunk, separator, _ in _body(text, text_chunks(text.file, text.encoding)):
        parsed, line = _parse(text, chunk, separator, line, None, positions)
        yield _without_skipped(text, parsed.frame, parsed.lines)[0]


def _parse(
    text: Text,
    chunk: bytes,
    separator: str,
    line: int,
    as_text: set[int] | None,
    only: Sequence[int] | None = None,
) -> tuple[Parsed, int]:
    """Parse a chunk that starts at `line`. Also returns the line after it."""
    width, strings = text.layout.width, dict.fromkeys(text.names, pl.String)
    schemas: list[dict[str, type[pl.DataType]]] = [{**strings}]
    if as_text is not None and len(as_text) <= MOST_TEXT_COLUMNS:
        schemas.insert(
            0, {name: pl.String if i in as_text else pl.Float64 for i, name in enumerate(text.names)}
        )
    for schema in schemas:
        frame = _quick(chunk, separator, schema, text.decimal, only)
        if frame is not None:
            return Parsed(frame, np.arange(line, line + frame.height), []), line + frame.height

    # Only the columns after the last name may be left off a line.
    header = text.layout.header or text.names
    least = max((column + 1 for column, name in enumerate(header) if name), default=width)
    rows, lines, misfits = [], [], []
    for offset, row in records(chunk, separator):
        if least <= len(row) <= width and row != ['"']:
            rows.append(row + [""] * (width - len(row)))
            lines.append(line + offset)
        else:
            misfits.append((line + offset, row))
    frame = pl.DataFrame(rows, strings, orient="row").select(pl.all().replace("", None))
    return Parsed(frame, np.array(lines, int), misfits), line + chunk.count(b"\n")


def _quick(
    chunk: bytes,
    separator: str,
    schema: dict[str, type[pl.DataType]],
    decimal: Decimal,
    only: Sequence[int] | None,
) -> pl.DataFrame | None:
    """The chunk as Polars reads it, if each line is one whole row."""
    quoted, width, mark = b'"' in chunk, len(schema), separator.encode()
    if quoted and mark + b' "' in chunk:
        return None
    try:
        frame = pl.read_csv(
            chunk,
            has_header=False,
            separator=separator,
            schema=schema,
            columns=None if only is None or len(only) == width else sorted({*only, width - 1}),
            decimal_comma=decimal.mark == ",",
        )
    except pl.exceptions.PolarsError:
        return None
    if quoted and frame.height != chunk.count(b"\n"):
        return None
    texts = (
        [name for name in frame.columns if schema[name] == pl.String] if quoted or decimal.mark == "," else []
    )

    def outside_text(character: str) -> int:
        cells = pl.concat(map(frame.get_column, texts)) if texts else pl.Series(dtype=pl.String)
        return chunk.count(character.encode()) - int(cells.str.count_matches(character, literal=True).sum())

    # Polars pads a short line, which leaves its last cell empty.
    if frame.to_series(-1).has_nulls() and outside_text(separator) != frame.height * (width - 1):
        return None
    # It also takes a point for a decimal mark even when it is told that the mark is a comma.
    if decimal.mark == "," and len(texts) < frame.width and b"." in chunk and outside_text("."):
        return None
    return frame


def _skip_strays(text: Text, parsed: Parsed, last: bool) -> None:
    suspect = strays.suspects(parsed.frame, text.layout, last=last)
    rows = [(line, [cell.strip() for cell in row]) for line, row in parsed.misfits]
    if suspect.any():
        rows += zip(
            parsed.lines[suspect].tolist(), strays.cells_of(parsed.frame.filter(suspect)), strict=True
        )
    at_end, wrong = last, None
    for line, row in sorted(rows, reverse=True):
        if kind := strays.stray_kind(row, text.layout, at_end=at_end):
            text.skipped[line] = kind
            continue
        at_end = False
        if len(row) != text.layout.width or row == ['"']:
            wrong = line, row
    if wrong and wrong[1] == ['"']:
        raise InputError(f"line {wrong[0]} of {text.file.name} opens a quote that is never closed")
    if wrong:
        raise misfit(text, wrong[0], len(wrong[1]), text.layout.width)


def _without_skipped(text: Text, frame: pl.DataFrame, lines: Indices) -> tuple[pl.DataFrame, Indices]:
    if not text.skipped:
        return frame, lines
    kept = np.array([line not in text.skipped for line in lines.tolist()], bool)
    return (frame, lines) if kept.all() else (frame.filter(kept), lines[kept])
