"""Horn's parallel analysis: the eigenvalues that independent columns would give by chance."""

from dataclasses import dataclass

import numpy as np

from dimgauge.core.arrays import Floats
from dimgauge.core.spectrum import Spectrum
from dimgauge.core.threads import in_threads
from dimgauge.rules.classic import leading_run

DRAWS = 100
# Large matrices get fewer draws, and the one-sided 95% point of Student's t for each number.
FEWER_DRAWS = {20: 1.729, 8: 1.895, 3: 2.920}
BUDGET = 100 * 256**3
TOO_CLOSE = 0.02


@dataclass(frozen=True, eq=False)
class NoiseBand:
    """The 5% and 95% points of the null eigenvalue at each position."""

    low: Floats
    high: Floats
    draws: int

    def count(self, spectrum: Spectrum, margin: float = 0.0) -> int:
        """The leading run of eigenvalues above the band, raised by this share."""
        return leading_run(spectrum.eigenvalues > self.high * (1 + margin + 1e-9))


def noise_band(variance: Floats, rows: float, length: int, seed: int) -> NoiseBand:
    """The first `length` eigenvalues of `rows` normal rows, rescaled to exactly these column variances."""
    freedom, unit = max(round(rows) - 1, 1), variance.max()
    side = min(freedom, variance.size)
    # Drawing a normal number costs about as much as 100 steps of the eigenvalue solver.
    cost = side**3 + (side * variance.size * (100 + side / 8) if freedom < variance.size else 0)
    draws = next((count for count in (DRAWS, *FEWER_DRAWS) if count * cost <= BUDGET), min(FEWER_DRAWS))

    def draw(batch: np.ndarray) -> Floats:
        factors = _wishart_factors(
            np.random.default_rng([seed, batch[0]]), batch.size, freedom, variance.size
        )
        factors *= np.sqrt(variance / unit / np.einsum("dij,dij->dj", factors, factors))[:, None, :]
        return np.linalg.eigvalsh(factors @ factors.transpose(0, 2, 1))[:, ::-1]

    batches = np.array_split(np.arange(draws), min(draws, 1 + draws * side * variance.size // 200_000))
    null = np.concatenate(list(in_threads(draw, batches) if draws > 3 else map(draw, batches)))
    if draws == DRAWS:
        # Noise exceeds the fifth largest of 100 draws with probability 5/101.
        low, high = np.sort(null, axis=0)[[4, -5]]
    else:
        reach = FEWER_DRAWS[draws] * null.std(axis=0, ddof=1) * np.sqrt(1 + 1 / draws)
        low, high = null.mean(axis=0) - reach, null.mean(axis=0) + reach
    padding = np.zeros(max(0, length - side))
    return NoiseBand(
        *(np.append(np.maximum(edge[:length], 0), padding) * unit for edge in (low, high)), draws
    )


def _wishart_factors(rng: np.random.Generator, draws: int, freedom: int, columns: int) -> Floats:
    """Matrices F whose FᵀF is the scatter of normal rows. Bartlett's triangle stands for any number of them."""
    if freedom < columns:
        return rng.standard_normal((draws, freedom, columns))
    factors = np.zeros((draws, columns, columns))
    diagonal = np.arange(columns)
    factors[:, diagonal[:, None] < diagonal] = rng.standard_normal((draws, columns * (columns - 1) // 2))
    factors[:, diagonal, diagonal] = np.sqrt(rng.chisquare(freedom - diagonal, (draws, columns)))
    return factors
