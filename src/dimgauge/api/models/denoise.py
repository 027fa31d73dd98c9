"""`denoise`: the data in its own columns and units, with the noise shrunk away."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dimgauge.api.data.dataset import Dataset, Plan
from dimgauge.api.data.prepare import open_rows
from dimgauge.api.data.rows import Rows
from dimgauge.api.models.new_rows import completed, gathered, put_back, streamed
from dimgauge.api.options import Options
from dimgauge.core.arrays import Column, Floats
from dimgauge.core.errors import InputError
from dimgauge.core.memory import require_memory
from dimgauge.core.progress import stage
from dimgauge.core.projection import Projection
from dimgauge.core.records import Note, plain
from dimgauge.core.scaling import Scaling
from dimgauge.core.source import Block
from dimgauge.core.sparse import in_dense_pieces, subtract
from dimgauge.core.spectrum import Cut
from dimgauge.core.words import listed
from dimgauge.io.table import Table
from dimgauge.methods.missing.factors import NARROW, Factors
from dimgauge.methods.shrinkage import kept_shares, level_floor, misfit, noise_variance, pooled_noise
from dimgauge.methods.signal.count import Signal, count_signal
from dimgauge.solvers.decomposition import Decomposition

if TYPE_CHECKING:
    from dimgauge.io.writers.tables import Output

# A column that keeps less than this share of its variance gets a note.
FLATTENED = 0.1


def denoise(data: Any, *, target: Any = None, **options: Any) -> Any:
    """A copy of `data` with its noise shrunk away and its missing cells filled.

    Columns are divided by their estimated noise deviations. Each component's singular value y, in units
    of σ√N, then becomes √((y² − β − 1)² − 4β) / y, or 0 under the noise's edge 1 + √β, where
    N = max(rows, columns) and β = min(rows, columns) / N. That minimises the squared error.
    It warns where that may have removed more than noise.

    Parameters
    ----------
    data
        Anything that `fit` takes. An array or a frame gives one like it; a file gives a Polars frame,
        or an array if its columns have no names. Columns that are left out come back untouched.
    target
        A column to leave untouched and out of the fit.
    **options
        The reading and preparing options of `fit`. The noise sets the columns' scale, so of the values
        of `scale` only "raw" changes anything: it leaves out the centring.
    """
    chosen = Options.of(options)
    rows = open_rows(data, chosen, target)
    cells = 2 * rows.source.rows * rows.source.width
    require_memory(cells, "A dense, denoised copy", "write it to a file with: dimgauge denoise DATA -o OUT")
    denoiser = fit_denoiser(rows, chosen)
    for note in denoiser.notes:
        if note.code in ("flattened", "no_noise_floor"):
            warnings.warn(note.message, stacklevel=2)
    table = denoiser.table
    values = gathered(in_dense_pieces(table.source), denoiser.clean, table.source.width)
    return put_back(data, table, values, denoiser.changed)


@dataclass(frozen=True, eq=False)
class Denoiser:
    """How `table` is denoised: `projection`, with each score times its entry of `shares`.

    For each varying column, `noise` is its noise's deviation and `kept` the share of its variance left.
    """

    table: Table
    projection: Projection
    shares: Floats
    factors: Factors
    noise: Floats
    kept: Floats
    left_out: dict[Column, str]
    notes: tuple[Note, ...]

    @property
    def changed(self) -> list[int]:
        """The columns that need new values: a constant one does only if it has gaps."""
        scaling = self.projection.scaling
        if scaling.varying.size == scaling.center.size:
            return list(range(scaling.center.size))
        touched = (
            in_dense_pieces(self.table.source).fold(lambda block: np.isnan(block.dense()).sum(axis=0)) > 0
        )
        touched[scaling.varying] = True
        return np.flatnonzero(touched).tolist()

    def clean(self, block: Block) -> Floats:
        values = completed(self.table, block, self.factors)
        scores = self.projection.transform(values) * self.shares
        return np.asarray(self.projection.inverse_transform(scores), values.dtype)

    def output(self) -> "Output":
        from dimgauge.io.writers.tables import Output

        return Output.restored(
            self.table, streamed(in_dense_pieces(self.table.source), self.clean, self.table.source.width)
        )

    def to_dict(self) -> dict[str, Any]:
        table, scaling = self.table, self.projection.scaling
        names = [table.columns[position] for position in scaling.varying]
        return {
            "format": 1,
            "data": plain({"rows": table.source.rows, "columns": table.columns, "left_out": self.left_out}),
            "n_components": len(self.shares),
            "shrinkage": plain(self.shares),
            "noise": plain(dict(zip(names, self.noise, strict=True))),
            "variance_kept": plain(dict(zip(names, self.kept, strict=True))),
            "notes": plain(self.notes),
        }


def fit_denoiser(rows: Rows, options: Options) -> Denoiser:
    dataset = Dataset(_in_float64(rows), options, Plan(Cut(), whole=True))
    rows = dataset.rows
    if len(dataset.used_columns) == 1:
        raise InputError(
            f"{rows.table.name} has only one numeric column that varies; noise is told from signal by what "
            "columns share, so give at least two"
        )
    with stage("Measuring the noise"):
        signal = count_signal(rows.unfilled or rows.source, seed=options.seed, filler=rows.factors)
    dataset = _without_draws(dataset)
    scaling, decomposition, count = _separate(dataset, signal)
    spectrum, moments = decomposition.spectrum, dataset.moments
    shape = dataset.scaling.divisor(moments.count), scaling.varying.size
    shares = kept_shares(spectrum, count, *shape)
    axes = decomposition.axes(len(shares))
    projection = Projection(scaling, scaling.widen(axes))
    kept = (spectrum.eigenvalues[: len(shares)] * shares**2) @ axes**2
    kept /= scaling.covariance(replace(moments, scatter=moments.variance * (moments.count - 1)))
    noise = scaling.scale[scaling.varying] * np.sqrt(noise_variance(spectrum, count, *shape))
    notes = (*rows.table.notes, *rows.notes, *_cautions(dataset.used_columns, kept, signal))
    factors = rows.factors or Factors.of(projection, spectrum)
    return Denoiser(rows.table, projection, shares, factors, noise, kept, dataset.left_out, notes)


def _in_float64(rows: Rows) -> Rows:
    """The noise can lie far under what float32 products resolve."""
    if rows.source.precision < np.finfo(np.float32).eps:
        return rows
    widened = rows.source.map(
        lambda block: replace(block, values=subtract(block.values, np.zeros(rows.source.width)))
    )
    return replace(rows, source=widened)


def _without_draws(dataset: Dataset) -> Dataset:
    """Gaps in wide rows were filled with random draws, which suit a spectrum but add noise to the axes."""
    rows, factors = dataset.rows, dataset.rows.factors
    if rows.unfilled is None or factors is None or dataset.options.robust or rows.source.width <= NARROW:
        return dataset
    source = rows.unfilled.map(lambda block: replace(block, values=factors.fill(block.dense())))
    return dataset.again(replace(rows, source=source, hidden=None), dataset.plan)


def _separate(dataset: Dataset, signal: Signal) -> tuple[Scaling, Decomposition, int]:
    """A scaling in which the noise is even, its decomposition, and how many components may hold signal."""
    raw = dataset.options.scale == "raw"
    unscaled = dataset.scaling_as("raw" if raw else "center")
    rows, varying = unscaled.divisor(dataset.moments.count), unscaled.varying
    scaling = _by_noise(unscaled, dataset.moments.variance, signal)
    even, noise = dataset.decompose(unscaled, vectors=False), scaling.scale[varying]
    if varying.size < 2 or not np.ptp(noise):
        scaling, noise = unscaled, np.ones(varying.size)
    whitened = even if scaling is unscaled else dataset.decompose(scaling, vectors=True)
    # Uncentred, the mean is one more component.
    count = min(
        (signal.count if signal.clear else signal.interval[1]) + raw, whitened.spectrum.eigenvalues.size
    )
    floor = level_floor(even.spectrum, rows, varying.size, count)
    if floor and misfit(even.spectrum, floor, rows, np.ones(varying.size)) < misfit(
        whitened.spectrum, count, rows, noise
    ):
        return unscaled, even, floor
    return scaling, whitened, count


def _by_noise(scaling: Scaling, variance: Floats, signal: Signal) -> Scaling:
    varying, scale = scaling.varying, np.ones(len(variance))
    deviation, noise = np.sqrt(variance[varying]), signal.noise[varying]
    # A column that never varied in the sample has shown nothing in common with the others.
    noise = np.where(noise > 0, np.maximum(noise, 1e-6 * deviation), deviation)
    scale[varying] = pooled_noise(noise, signal.patterns[:, varying], signal.rows)
    return replace(scaling, kind="robust" if scaling.kind == "raw" else "standard", scale=scale)


def _cautions(columns: tuple[Column, ...], kept: Floats, signal: Signal) -> list[Note]:
    notes = []
    if not signal.clear:
        message = (
            "The spectrum has no clear noise floor, so weak structure may have been removed with the noise."
        )
        notes.append(Note("no_noise_floor", message))
    if flat := [column for column, share in zip(columns, kept, strict=True) if share < FLATTENED]:
        message = (
            f"Little but the mean is left of {listed(flat)}: what a column does not share with others "
            "counts as noise. Exclude a column to keep it as it is."
        )
        notes.append(Note("flattened", message))
    return notes
