"""The wording of a model, and of the files that `reduce`, `apply` and `denoise` write."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dimgauge.api.models.model import Model
from dimgauge.core.arrays import Column
from dimgauge.core.records import Note
from dimgauge.core.words import SCALED, counted, listed, percent
from dimgauge.report.document import Answer, Answers, Document, Element, Listing, Section, Text, left_out

if TYPE_CHECKING:
    from dimgauge.api.models.denoise import Denoiser
    from dimgauge.io.table import Table
    from dimgauge.io.writers.tables import Written

MOST_LISTED = 10
HEAVIEST = 3


def summary(model: Model) -> Document:
    facts = _facts(model.left_out, model.notes)
    return Document(
        "PCA model", _fitted_on(model), [Section("", [Answers([_kept(model)])]), Section("", facts)]
    )


def report(model: Model) -> Document:
    short = summary(model)
    return Document(short.title, short.subtitle, [*short.sections, Section("", list(_components(model)))])


def reduced(model: Model, table: "Table", written: "Written", saved: str | None) -> Document:
    smaller = percent(1 - model.n_components / len(model.columns))
    lines = [f"{model.n_components:,} numbers a row in place of {len(model.columns):,}"]
    if table.paths:
        before = sum(path.stat().st_size for path in table.paths)
        spelled = written.size > before and written.format in ("csv", "tsv")
        hint = ": text spells out every digit, which .parquet does not" if spelled else ""
        lines.append(f"{_bytes(written.size)} on disk, from {_bytes(before)}{hint}")
    facts: list[Element] = [*_files(written), *([Text(f"Saved the model as {saved}.")] if saved else [])]
    answers = Answers([_kept(model), Answer("Smaller by", smaller, lines)])
    facts += _facts(model.left_out, model.notes)
    return Document(table.name, _fitted_on(model), [Section("", [answers]), Section("", facts)])


def applied(model_name: str, columns: Sequence[Column], table: "Table", written: "Written") -> Document:
    subtitle = f"{listed(columns, 3)}, from {model_name}"
    return Document(table.name, subtitle, [Section("", [*_files(written), *_facts({}, table.notes)])])


def denoised(denoiser: "Denoiser", written: "Written") -> Document:
    table, shares, kept = denoiser.table, denoiser.shares, denoiser.kept
    strength = "no component stands above the noise, so each column becomes its mean"
    if shares.size:
        sizes = dict.fromkeys((percent(round(shares[-1], 3)), percent(round(shares[0], 3))))
        strength = f"components above the noise, shrunk to {' to '.join(sizes)} of their size"
    answers = [Answer("Kept", f"{shares.size:,} of {kept.size:,}", [strength])]
    if kept.size:
        removed = percent(round(max(0.0, 1 - float(kept.mean())), 3))
        answers.append(Answer("Removed", removed, ["of a column's variance, on average"]))
    size = f"{counted(table.source.rows, 'row')}, {counted(len(table.columns), 'column')}"
    facts = [*_files(written), *_facts(denoiser.left_out, denoiser.notes)]
    return Document(table.name, size, [Section("", [Answers(answers)]), Section("", facts)])


def _fitted_on(model: Model) -> str:
    size = f"{counted(model.settings['rows'], 'row')}, {counted(len(model.columns), 'column')}"
    return (
        f"{size}, {SCALED[model.projection.scaling.kind]}{', with whitened scores' if model.whiten else ''}"
    )


def _kept(model: Model) -> Answer:
    held = percent(round(1 - float(model.spectrum.errors[model.n_components]), 6))
    lines = [f"{'holds' if model.n_components == 1 else 'hold'} {held} of the variance; {_chosen(model)}"]
    return Answer("Components", f"{model.n_components:,} of {len(model.columns):,}", lines)


def _chosen(model: Model) -> str:
    given = [
        name
        for name in ("rule", "preserve", "recall", "threshold", "error")
        if model.settings.get(name) is not None
    ]
    return (
        "chosen by " + ", ".join(f"{name} {model.settings[name]}" for name in given)
        if given
        else "as many as asked for"
    )


def _components(model: Model) -> Iterator[Element]:
    rows, spectrum = [], model.spectrum
    for index, axis in enumerate(model.components[:MOST_LISTED]):
        heaviest = np.argsort(-np.abs(axis), kind="stable")[:HEAVIEST]
        columns = ", ".join(f"{model.columns[position]} {axis[position]:+.2f}" for position in heaviest)
        shares = f"{spectrum.shares[index]:.1%}", f"{1 - spectrum.errors[index + 1]:.1%}"
        rows.append((model.score_names[index], f"{spectrum.eigenvalues[index]:.4g}", *shares, columns))
    if rows:
        title = f"The first {MOST_LISTED}" if model.n_components > MOST_LISTED else ""
        yield Listing(("component", "variance", "share", "so far", "largest loadings"), rows, "lrrrl", title)


def _files(written: "Written") -> Iterator[Text]:
    carried = f", with {listed(written.carried)} unchanged" if written.carried else ""
    yield Text(f"Wrote {counted(written.rows, 'row')} to {written.path}{carried}.")
    if written.omitted:
        yield Text(f"An .npy file has no place for {listed(written.omitted)}; .csv or .parquet has.", "note")


def _facts(unused: Mapping[Column, str], notes: Sequence[Note]) -> list[Element]:
    return [*left_out(unused), *(Text(note.message, "quiet") for note in notes)]


def _bytes(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
