"""The number of components that stand above the noise. docs/signal.md describes the method."""

from dataclasses import dataclass, replace

import numpy as np

from dimgauge.core.arrays import Floats, Indices
from dimgauge.core.moments import Moments, merge
from dimgauge.core.records import Estimate, Grid
from dimgauge.core.source import Block, Source
from dimgauge.methods.signal_columns import derived_columns, distinct_columns
from dimgauge.methods.signal_levels import Cloud, Levels, equalise, fit_levels
from dimgauge.methods.signal_rows import FirstLook, Fit, Trust, mend

SAMPLE_CELLS, MOST_CELLS, CHUNK_CELLS = 1 << 19, 1 << 25, 1 << 17
SETTLED = 0.02
"""The rounds end when the count stays and the noise levels move by less than this share."""
FLOAT32_RANGE = 2e4
"""Float32 products resolve the noise under an eigenvalue of up to this many times its variance."""


@dataclass(frozen=True)
class Signal:
    """The components above the noise.

    Attributes
    ----------
    count, interval
        How many there are, and the counts under a stricter and a more lenient test.
    clear
        Whether the spectrum drops to a noise floor at the count.
    eigenvalues, edge
        The whitened spectrum, in units of the noise's mean eigenvalue, and the noise's upper edge.
    rows
        How many of the table's rows the spectrum rests on: all of them, or a random sample.
    patterns
        Count × columns, in original units: how far each column moves with one standard deviation of
        each component, strongest first.
    center, noise
        Each column's mean and the standard deviation of its noise, unmoved by wild rows and cells.
        A constant column has no noise.
    """

    count: int
    interval: tuple[int, int]
    clear: bool
    eigenvalues: Floats
    edge: float
    rows: int
    patterns: Floats
    center: Floats
    noise: Floats

    def estimate(self) -> Estimate:
        """The count, with a verdict in words and the evidence as a curve."""
        if not self.clear:
            detail = "no clear cut-off: the spectrum does not drop to a noise floor at any one place"
        elif self.count:
            detail = "clear cut-off: the rest of the spectrum is a noise floor"
        else:
            detail = "the whole spectrum is a noise floor"
        size = len(self.eigenvalues)
        curve = {
            "component": np.arange(1, size + 1),
            "eigenvalue": self.eigenvalues,
            "noise_edge": np.full(size, self.edge),
        }
        return Estimate(self.count, self.interval, detail=detail, curve=Grid(curve))


def count_signal(source: Source, *, seed: int) -> Signal:
    """Count the components that stand above the noise. Cells may be missing.

    The noise of every row and column is brought to one level, and each eigenvalue is then tested
    against the Tracy-Widom edge of a Marchenko-Pastur law with the mean and variance of the smaller
    ones. Noise levels, wild values and the count are refitted in turn on a sample. If that shows a
    noise floor, one more pass over every row finds the components too weak for the sample.
    """
    sample = source.sample(_sample_size(source.rows, source.width), seed)
    values, repeats = _usable_rows(sample)
    look = FirstLook.at(values)
    start = _start(look, repeats)
    if start is None:
        return _nothing(look, repeats, sample.rows)
    (fit, levels), used, last = start, sample.rows, None
    # Large tables get fewer rounds, which cost more and change less.
    for _ in range(int(np.clip(2e7 / values.size, 3, 10))):
        if (cleaned := _Round.of(values, repeats, fit, source.rows)) is None:
            break
        last, before = cleaned, levels.count
        fit, levels = _refit(last.fit, last.alive, last.cloud, np.ones(len(last.alive)))
        if levels.count == before and np.mean(np.log(levels.noise) ** 2) < SETTLED**2:
            break
    # With no floor the count is limited by the spectrum's shape, and more rows change nothing.
    if last and used < source.rows and not last.cloud.wide and levels.floors.reaches_noise(levels.count):
        fit, levels = _refit(last.fit, last.alive, last.over(source), levels.noise)
        used = source.rows
    return _result(fit, levels, used, look, values, repeats * (last.weights if last else look.weights))


@dataclass(frozen=True)
class _Round:
    """A sample as cleaned by `fit` and `trust`. `alive` are those of the fit's columns that still vary."""

    fit: Fit
    trust: Trust
    weights: Floats
    alive: Indices
    cloud: Cloud
    rows_per_weight: float

    @staticmethod
    def of(values: Floats, repeats: Floats, fit: Fit, total_rows: int) -> "_Round | None":
        mended = mend(values, fit)
        trust = Trust.learn(mended, total_rows)
        weights = trust.weights(mended)
        tame = weights > 0
        rows = mended.values[tame]
        alive = np.flatnonzero(np.ptp(rows, axis=0) > 1e-3)
        if len(alive) < 2:
            return None
        cloud = Cloud.of(_pick(rows, alive), weights[tame], repeats[tame])
        return _Round(fit, trust, weights, alive, cloud, cloud.rows / float(weights @ repeats))

    def over(self, source: Source) -> Cloud:
        """Every row of the source, cleaned in the same way."""
        size = max(CHUNK_CELLS // source.width, 4 * source.width)

        def measure(block: Block, start: int) -> Moments:
            mended = mend(block.values[start : start + size], self.fit)
            weights = self.trust.weights(mended)
            mended.values[weights == 0] = 0
            if block.weights is not None:
                weights *= block.weights[start : start + size]
            return Moments.of(Block(0, mended.values, weights), rough=True)

        def measure_block(block: Block) -> Moments:
            block = replace(block, values=block.dense())
            return merge(measure(block, start) for start in range(0, max(block.rows, 1), size))

        moments = source.fold(measure_block).select(self.alive)
        return Cloud.of_moments(moments, self.rows_per_weight * moments.count)


def _sample_size(rows: int, width: int) -> int:
    size = max(min(SAMPLE_CELLS // width, 10_000), min(3 * width, MOST_CELLS // width), 200)
    return rows if rows <= 1.5 * size else size


def _usable_rows(sample: Block) -> tuple[Floats, Floats]:
    """The rows and their weights. In a wide table a repeated row would pass for a component."""
    values, width = sample.values, sample.values.shape[1]
    repeats = np.ones(sample.rows) if sample.weights is None else sample.weights
    if not repeats.all():
        values, repeats = values[repeats > 0], repeats[repeats > 0]
    if len(values) > width:
        return values, repeats
    firsts = sorted({row.tobytes(): index for index, row in enumerate(values)}.values())
    return values[firsts], np.ones(len(firsts))


def _start(look: FirstLook, repeats: Floats) -> tuple[Fit, Levels] | None:
    """The first fit, on the columns that say something of their own; None if there are not two."""
    columns = distinct_columns(look.values[look.weights > 0.5])
    while len(columns) > 1:
        cloud = Cloud.of(_pick(look.values, columns), look.weights, repeats)
        spread = np.sqrt(cloud.variance)
        correlations = cloud.decompose(spread)
        derived = derived_columns(*correlations, cloud.rows)
        if not derived:
            return _refit(look.fit, columns, cloud, spread * equalise(*correlations))
        columns = np.delete(columns, derived)
    return None


def _refit(fit: Fit, kept: Indices, cloud: Cloud, guess: Floats) -> tuple[Fit, Levels]:
    """Improve on `fit`, given the cloud of rows that it whitened, on the `kept` ones of its columns."""
    levels = fit_levels(cloud, guess)
    center, noise = fit.center[kept] + cloud.mean * fit.noise[kept], fit.noise[kept] * levels.noise
    dtype = np.float32 if levels.floors.eigenvalues[0] < FLOAT32_RANGE else np.float64
    return Fit(
        fit.columns[kept], center, noise, fit.grain[kept], levels.axes, levels.noise_share, dtype
    ), levels


def _result(fit: Fit, levels: Levels, rows: int, look: FirstLook, values: Floats, weights: Floats) -> Signal:
    count, floors, width = levels.count, levels.floors, values.shape[1]
    sizes = np.sqrt(floors.eigenvalues[:count])
    patterns, center, noise = np.zeros((count, width)), np.zeros(width), np.zeros(width)
    patterns[:, fit.columns] = sizes[:, None] * fit.axes[:count] * fit.noise
    center[fit.columns] = fit.center
    # A filled cell has no noise.
    noise[fit.columns] = fit.noise / np.sqrt(1 - look.missing[fit.columns])
    if len(fit.columns) < width:
        aside = np.delete(np.arange(width), fit.columns)
        scores = mend(values, fit).scores[:, :count] / sizes
        patterns[:, aside], center[aside], noise[aside] = look.regress(aside, scores, weights)
    low, high = floors.interval(count)
    clear = high - low <= 1 + count // 20 and floors.reaches_noise(count)
    level = floors.eigenvalues[count:].mean()
    edge = floors.edges()[max(count - 1, 0)] / level if len(floors.level) else 1.0
    return Signal(
        count, (low, high), clear, floors.eigenvalues / level, float(edge), rows, patterns, center, noise
    )


def _nothing(look: FirstLook, repeats: Floats, rows: int) -> Signal:
    """With fewer than two columns of their own, there is nothing for columns to share."""
    columns = np.arange(look.values.shape[1])
    patterns, center, noise = look.regress(columns, np.zeros((len(repeats), 0)), repeats * look.weights)
    varying = int(noise.any())
    return Signal(0, (0, varying), not varying, np.ones(varying), 1.0, rows, patterns, center, noise)


def _pick(values: Floats, columns: Indices) -> Floats:
    return values if len(columns) == values.shape[1] else values.take(columns, axis=1)
