"""Where a whitened spectrum meets its noise: each eigenvalue against the edge of those below it."""

from dataclasses import dataclass

import numpy as np

from dimgauge.core.arrays import Floats

# Tracy-Widom quantiles for false alarms at the rates 0.05, 0.01 and 0.001.
LENIENT, USUAL, STRICT = 0.9793, 2.0234, 3.2722
MILD = 0.6
"""The most relative variance that correlated columns may give a spectrum that is still called noise."""
CLIFF = 20.0
"""A ratio of neighbouring eigenvalues that needs no test."""
GAP = 1.5


@dataclass(frozen=True)
class Floors:
    """For each eigenvalue but the last, the noise floor that the smaller ones would make.

    `level` is their mean. Their variance over `level`² is `sampling`, which independent noise
    gives, plus `excess`, which is put down to correlated noise.
    """

    eigenvalues: Floats
    columns: int
    level: Floats
    sampling: Floats
    excess: Floats

    @staticmethod
    def under(eigenvalues: Floats, rows: float, columns: int) -> "Floors":
        above = np.arange(len(eigenvalues) - 1)
        below = len(eigenvalues) - 1 - above
        level = np.cumsum(eigenvalues[:0:-1])[::-1] / below
        width = np.cumsum(eigenvalues[:0:-1] ** 2)[::-1] / below / level**2 - 1
        sampling = (below + 1) / np.maximum(max(rows - 1, columns) - above, below + 1)
        return Floors(eigenvalues, columns, level, sampling, np.maximum(width - sampling, 0))

    @property
    def tolerated(self) -> Floats:
        """The excess that noise can have. Rows with a memory of 0.7 triple the sampling variance."""
        return MILD + 2 * self.sampling

    def edges(self, quantile: float = USUAL, doubt: float = 1.0) -> Floats:
        """The largest eigenvalue that each floor could give, with its excess multiplied by `doubt`.

        Correlated noise acts like independent noise with fewer rows, but for a longer upper tail,
        for which the excess gets a margin.
        """
        margin = np.minimum(self.excess, 0.04 + self.sampling / 2)
        width = self.sampling + doubt * np.minimum(self.excess + margin, self.tolerated)
        size = np.arange(len(self.eigenvalues), 1, -1)
        a, b = np.sqrt(np.maximum(size / width - 0.5, 0.5)), np.sqrt(size - 0.5)
        top = (a + b) ** 2 + quantile * (a + b) * np.cbrt(1 / a + 1 / b)
        edges: Floats = self.level * top / (a * a + 0.5)
        return edges

    def identified(self, count: int) -> bool:
        """Whether this many components leave enough to tell each column's noise (Ledermann's bound)."""
        return (self.columns - count) ** 2 >= self.columns + count and len(self.eigenvalues) - count >= 2

    def count(self, quantile: float = USUAL, doubt: float = 1.0) -> int:
        """The m that maximises Σ_{k ≤ m} (r_k² − 1), where r is 0 at the floor's level and 1 at its edge.

        A sum, because components hide each other: the first of many equal ones sees the rest as its floor.
        """
        most = 3 * len(self.eigenvalues) // 4
        edges = self.edges(quantile, doubt)[:most]
        sure = most
        while sure > 1 and not self.identified(sure):
            sure -= 1
        edges[sure:] *= CLIFF
        heights = (self.eigenvalues[:most] - self.level[:most]) / (edges - self.level[:most])
        # Capped so that a huge term cannot round the later ones away.
        gains = np.cumsum(np.minimum(heights, 1e3) ** 2 - 1)
        return int(np.argmax(np.concatenate([[0.0], gains])))

    def reaches_noise(self, count: int) -> bool:
        """Whether what is left after `count` components is narrow enough to be a noise floor."""
        last = max(count - 1, 0)
        return len(self.level) > 0 and bool(self.excess[last] <= self.tolerated[last])

    def interval(self, count: int) -> tuple[int, int]:
        """The counts under a stricter and a more lenient test.

        With no gap at the cut, nothing shows how much of the excess is noise, so it is doubled and halved.
        """
        if len(self.level) == 0:
            return 0, 1
        heights = self.eigenvalues - self.level[max(count - 1, 0)]
        gap = count > 0 and heights[count - 1] >= GAP * heights[count] and self.reaches_noise(count)
        doubt = 1.0 if gap else 2.0
        return min(count, self.count(STRICT, doubt)), max(count, self.count(LENIENT, 1 / doubt))
