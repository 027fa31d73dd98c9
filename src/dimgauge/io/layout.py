"""Where the table lies among the first rows of a file: its width, its header and its first row of data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from dimgauge.core.errors import InputError
from dimgauge.io.opened import tidy_name
from dimgauge.io.spelling import is_number, is_plain, is_word
from dimgauge.io.table import Reading

Row: TypeAlias = Sequence[str]

SAMPLE_COLUMNS, SAMPLE_ROWS = 128, 40
COMMENT = re.compile(r"(?:#+|//|%)\s*(?=.)")


@dataclass(frozen=True)
class Layout:
    """`start` and `titles` count rows of the sample. `numeric` is a sample of the columns of numbers."""

    width: int
    numeric: tuple[int, ...]
    start: int = 0
    header: tuple[str, ...] | None = None
    header_rows: tuple[int, ...] = ()
    numeric_header: bool = False

    def numbers_and_words(self, row: Row) -> tuple[int, int]:
        """How many of each the row has in the numeric columns."""
        cells = [row[column] for column in self.numeric if column < len(row)]
        return sum(map(is_number, cells)), sum(map(is_word, cells))


def layout_of(rows: Sequence[Row], reading: Reading, name: str) -> Layout:
    """`rows` are the first rows of the file, with their cells stripped."""
    layout = _shape(rows)
    first = next((index for index, row in enumerate(rows) if _is_data(row, layout)), len(rows))
    above = [_as_names(row, layout, rows[first:]) for row in rows[:first]]
    if reading.header is not False and any(above):
        return _under_names(rows, above, layout)
    # Rows with many cells missing, or too short to be read, are data as well.
    while first and _mostly_numbers(rows[first - 1], layout):
        first -= 1
    if reading.header is False or first == len(rows):
        return replace(layout, start=first)
    header = _fitted(rows[first], layout.width, rows[first + 1 :])
    if header and (reading.header or _are_names(header, rows[first + 1 :], layout, reading, name)):
        names = tuple(map(tidy_name, header))
        return replace(layout, start=first + 1, header=names, header_rows=(first,), numeric_header=True)
    return replace(layout, start=first)


def _shape(rows: Sequence[Row]) -> Layout:
    rows = [row for row in rows if any(row) and not (COMMENT.match(row[0]) and is_word(row[0]))] or [
        row for row in rows if any(row)
    ]
    # Later rows break a tie, since titles come first.
    votes = Counter[int]()
    for row in reversed(rows):
        votes[len(row)] += len(row) + 8 * sum(map(is_number, row[:4] + row[-4:]))  # type: ignore[operator]
    width = votes.most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    body = rows[len(rows) // 2 :][:SAMPLE_ROWS]
    numeric = []
    for column in range(min(width, SAMPLE_COLUMNS)):
        cells = [row[column] for row in body]
        if (numbers := sum(map(is_number, cells))) and (
            numbers == len(cells) or numbers >= sum(map(is_word, cells))
        ):
            numeric.append(column)
    return Layout(width, tuple(numeric))


def _is_data(row: Row, layout: Layout) -> bool:
    if len(row) != layout.width or (COMMENT.match(row[0]) and is_word(row[0])):
        return False
    numbers, words = layout.numbers_and_words(row)
    return numbers > words and 2 * numbers > len(layout.numeric)


def _mostly_numbers(row: Row, layout: Layout) -> bool:
    numbers, words = layout.numbers_and_words(row)
    if not numbers or words or row[0].endswith(":") or (COMMENT.match(row[0]) and is_word(row[0])):
        return False
    return len(row) == layout.width or 2 * numbers > len(layout.numeric)


def _as_names(row: Row, layout: Layout, body: Sequence[Row]) -> Row | None:
    """The row as one name for each column, if it could be a header."""
    if row and row[0] == "#" and len(row) == layout.width + 1 and row[-1]:
        row = row[1:]
    elif row and is_word(row[0]) and (mark := COMMENT.match(row[0])):
        if len(row) != layout.width:
            return None
        row = [row[0][mark.end() :] if row[0][0] == "#" else row[0], *row[1:]]
    names = _fitted(row, layout.width, body)
    if not names:
        return None
    numbers, words = layout.numbers_and_words(names)
    columns = layout.numeric or range(layout.width)
    filled = sum(bool(names[column]) for column in columns)
    enough = 2 * filled > len(columns) or (filled and sum(map(bool, names)) >= max(2, layout.width / 2))
    return names if enough and words >= numbers and any(map(is_word, names)) else None


def _fitted(row: Row, width: int, body: Sequence[Row]) -> Row | None:
    if len(row) == width - 1 and row:
        # Either the rows end with a separator, or they start with a row name, as R writes them.
        trailing = not any(other[-1] for other in body if len(other) == width)
        return [*row, ""] if trailing else ["", *row]
    return row[:width] if len(row) >= width and not any(row[width:]) else None


def _under_names(rows: Sequence[Row], above: Sequence[Row | None], layout: Layout) -> Layout:
    """Of the rows that could be the header, take the one with the most different names.

    Among equals the first of the last block wins: titles stand above the header, and units below it.
    """

    def merit(index: int) -> tuple[int, bool, int, int]:
        block = index
        while block and above[block - 1]:
            block -= 1
        names = above[index] or ()
        return len(set(names) - {""}), not rows[index][0].startswith("#"), block, -index

    best = max((index for index, names in enumerate(above) if names), key=merit)
    names, used = list(above[best] or ()), (best,)
    below = rows[best + 1] if best + 1 < len(above) else ()
    if (
        _repeats(names)
        and best
        and len(rows[best - 1]) == layout.width
        and sum(map(bool, rows[best - 1])) > 1
    ):
        names, used = _grouped(rows[best - 1], names), (best - 1, best)
    elif len(below) == layout.width and any(
        a == "" and is_word(b) for a, b in zip(names, below, strict=True)
    ):
        names, used = [name or other for name, other in zip(names, below, strict=True)], (best, best + 1)
    start = used[-1] + 1
    while start < len(above) and layout.numeric:
        numbers, words = layout.numbers_and_words(rows[start])
        if any(rows[start]) and words <= numbers:
            break
        start += 1
    return replace(layout, start=start, header=tuple(map(tidy_name, names)), header_rows=used)


def _repeats(names: Row) -> bool:
    return len(set(names) - {""}) < sum(map(bool, names))


def _grouped(groups: Row, names: Row) -> list[str]:
    """Join two rows of headings. A group's heading stands over its first column only."""
    joined, group = [], ""
    for heading, name in zip(groups, names, strict=True):
        group = heading or group
        joined.append(f"{group} {name}")
    return joined


def _are_names(row: Row, body: Sequence[Row], layout: Layout, reading: Reading, name: str) -> bool:
    """Whether a first row of numbers, such as wavelengths or years, names the columns."""
    asked = [column for column in reading.columns or () if isinstance(column, str)]
    if set(asked) <= set(row) and not all(c.isdecimal() and int(c) < layout.width for c in asked):
        return True
    body = [other for other in body if _is_data(other, layout)][:SAMPLE_ROWS]
    columns = [column for column in layout.numeric if is_number(row[column])]
    if not body or not columns:
        return False
    first, *others = (np.array([_value(cells[column]) for column in columns]) for cells in (row, *body))
    rest, steps = np.array(others), np.diff(first)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    whole = bool((first == np.round(first)).all())
    if layout.numbers_and_words(row)[1]:
        return ordered or whole
    if not ordered or len(columns) < 2:
        return False
    if not row[0] and all(other[0] for other in body):
        return True

    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    outside = np.maximum(low - first, first - high)
    fractional = whole and np.mean(rest != np.round(rest)) > 0.8
    if len(columns) == 2:
        counts = whole and steps[0] == 1
        return bool(counts and len(body) > 2 and (fractional or (outside > high - low).all()))
    if not _evenly_spaced(first):
        far = np.mean(outside > high - low) > 0.7
        unlike = len(columns) >= 20 and not any(abs(np.sign(np.diff(other)).mean()) > 0.9 for other in rest)
        return bool(unlike or (len(body) >= 5 and far and (fractional or len(columns) > 3)))
    if any(map(_evenly_spaced, rest)) and not (outside > high - low).all():
        return False
    if fractional or np.mean(outside > 0) > 0.5 or len(columns) >= 8:
        return True
    if len(columns) == 3 and first[0]:
        return False
    raise InputError(
        f"the first row of {name} ({', '.join(row[:5])}) could be column names or data; "
        "give --header or --no-header"
    )


def _value(cell: str) -> float:
    cell = cell.replace(",", ".")
    return float(np.clip(float(cell), -1e100, 1e100)) if is_plain(cell) else np.nan


def _evenly_spaced(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(steps[0] != 0 and (np.abs(steps - steps[0]) <= 0.02 * abs(steps[0])).all())
