"""Columns of text as numbers, with an account of every cell that is not a plain one."""

from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dimgauge.core.arrays import Floats
from dimgauge.io import spelling
from dimgauge.io.spelling import Decimal
from dimgauge.io.strips import HUGE, blank
from dimgauge.io.tally import EXAMPLES, Kind, Tally

PROBE_ROWS = 50


def text_strips(frame: pl.DataFrame, decimal: Decimal) -> tuple[list[NDArray[Any]], Tally]:
    """Read columns of strings. They are handled as one long column, so width costs nothing."""
    rows, width = frame.shape
    cells = pl.concat(frame.get_columns(), rechunk=True).alias("text")
    numbers = _plain(cells, decimal)
    values, tally = numbers.to_numpy(writable=True), Tally.empty(width)
    if numbers.null_count() > cells.null_count():
        failed = (numbers.is_null() & cells.is_not_null()).arg_true()
        odd = _read_odd(pl.DataFrame({"index": failed, "text": cells.gather(failed)}), decimal)
        values[odd["index"].to_numpy()] = odd["value"].to_numpy()
        _count(odd.drop_nulls("kind"), rows, tally)
    table = values.reshape(width, rows).T
    tally.counts[Kind.NUMBER] = rows - np.isnan(table).sum(axis=0)
    if not tally.counts[Kind.NUMBER].any():
        return [blank(rows, width)], tally
    probe = (np.arange(width)[:, None] * rows + np.arange(min(rows, PROBE_ROWS))).ravel()
    padded = cells.gather(probe).str.contains(spelling.PADDED).fill_null(False).to_numpy()
    tally.counts[Kind.PADDED] = padded.reshape(width, -1).sum(axis=1)
    return _keeping_huge_integers(table, cells), tally


def _plain(text: pl.Series, decimal: Decimal) -> pl.Series:
    if decimal.mark == ".":
        return text.cast(pl.Float64, strict=False)
    # A point is no decimal mark here, so it is made to fail, and gets a closer look.
    return text.str.replace_many([".", ","], ["?", "."]).cast(pl.Float64, strict=False)


def _read_odd(cells: pl.DataFrame, decimal: Decimal) -> pl.DataFrame:
    """Add the value and the kind of each cell. Blanks and numbers with spaces round them have no kind."""
    text = cells["text"].str.strip_chars()
    values = _plain(text, decimal).to_numpy(writable=True)
    kinds = np.where(np.isnan(values) & (text != "").to_numpy(), Kind.TEXT, Kind.NUMBER)

    def claim(pattern: str, kind: Kind) -> tuple[NDArray[Any], pl.Series]:
        """Give this kind to the cells that match and have none yet, and return them."""
        left = np.flatnonzero(kinds == Kind.TEXT)
        found = left[text.gather(left).str.contains(pattern).to_numpy()] if left.size else left
        kinds[found] = kind
        return found, text.gather(found)

    claim(spelling.MISSING, Kind.MISSING)
    found, matched = claim(spelling.TRUTH, Kind.FORMATTED)
    if found.size:
        values[found] = matched.str.contains(spelling.TRUE).to_numpy()
    other = spelling.OTHER_MARK[decimal.mark]
    found, matched = claim(spelling.number_pattern(decimal.mark), Kind.FORMATTED)
    if found.size:
        values[found] = _formatted(matched, decimal.mark)
        doubtful = matched.str.contains(spelling.AMBIGUOUS) & matched.str.contains(other, literal=True)
        kinds[found[doubtful.to_numpy()]] = Kind.UNDECIDED if decimal.basis == "assumed" else Kind.THOUSANDS
        kinds[found[np.isnan(values[found])]] = Kind.TEXT
    if decimal.basis != "given" and text.str.contains(other, literal=True).any():
        found, matched = claim(spelling.number_pattern(other), Kind.OTHER_DECIMAL)
        values[found] = _formatted(matched, other)
        values[found[~matched.str.contains(other, literal=True).to_numpy()]] = np.nan
        kinds[found[np.isnan(values[found])]] = Kind.TEXT
    return cells.with_columns(text=text, value=values, kind=pl.Series(kinds).replace(Kind.NUMBER.value, None))


def _formatted(text: pl.Series, mark: str) -> Floats:
    """The values of cells that match `number_pattern(mark)`."""
    negative = text.str.contains(rf"^\D*[{spelling.MINUS}]|[-)]$").to_numpy()
    digits = (
        text.str.normalize("NFKC")
        .str.replace_all(rf"^[^\d{mark}]+|\D+$|[\s'’{spelling.OTHER_MARK[mark]}]", "")
        .str.replace_many([",", "d", "D", "−"], [".", "e", "e", "-"])
    )
    values = digits.cast(pl.Float64, strict=False).to_numpy()
    return np.where(negative, -values, values)


def _count(odd: pl.DataFrame, rows: int, tally: Tally) -> None:
    odd = odd.with_columns(column=pl.col("index") // rows, row=pl.col("index") % rows)
    width = tally.counts.shape[1]
    slots = odd["kind"].to_numpy() * width + odd["column"].to_numpy()
    tally.counts[:] = np.bincount(slots, minlength=tally.counts.size).reshape(-1, width)
    # Every spelling of "missing" is listed. Of the other kinds, the first cells are example enough.
    slot = ["kind", "column"]
    missing = odd.filter(kind=Kind.MISSING.value).unique([*slot, "text"], keep="first", maintain_order=True)
    others = odd.filter(pl.col("kind") != Kind.MISSING.value).group_by(slot).head(EXAMPLES // 4)
    for examples in (missing, others):
        for kind, column, text, row, value in examples.select(*slot, "text", "row", "value").iter_rows():
            tally.keep(kind, column, text[:40], row, value)


def _keeping_huge_integers(table: Floats, cells: pl.Series) -> list[NDArray[Any]]:
    """Split off as int64 the columns of integers whose last digits float64 has lost."""
    rows, width = table.shape
    exact = {}
    for column in np.flatnonzero(np.abs(np.fmin.reduce(table)) >= HUGE).tolist():
        whole = cells.slice(column * rows, rows).str.strip_chars().cast(pl.Int64, strict=False)
        if whole.null_count() == np.isnan(table[:, column]).sum():
            exact[column] = integer_strip(whole)
    strips: list[NDArray[Any]] = []
    for is_exact, group in groupby(range(width), exact.__contains__):
        run = list(group)
        strips += [exact[column] for column in run] if is_exact else [table[:, run[0] : run[-1] + 1]]
    return strips


def integer_strip(column: pl.Series) -> NDArray[Any]:
    values = column.fill_null(0).to_numpy()[:, None]
    return np.ma.masked_array(values, column.is_null().to_numpy()[:, None]) if column.has_nulls() else values
