"""The default `dg.analyze` beside the same protocol assembled from peers, and beside one `dg.fit`."""

import numpy as np
import skdim
from harness import compare, seconds, table
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold

import dimgauge as dg


def assembled(values):
    skdim.id.lPCA(ver="parallel").fit(values)
    skdim.id.TwoNN().fit(values)
    PCA("mle").fit(values)
    for training, held in KFold(5, shuffle=True, random_state=0).split(values):
        PCA().fit(values[training]).transform(values[held])
    rng = np.random.default_rng(0)
    for _ in range(50):
        PCA(0.95).fit(values[rng.integers(0, len(values), len(values))])


def against_fit(values):
    analysis, fit = seconds(lambda: dg.analyze(values)), seconds(lambda: dg.fit(values))
    one = seconds(lambda: dg.estimate(values, "participation_ratio"))
    label = f"{len(values):,} × {values.shape[1]:,} {values.dtype}"
    print(
        f"{label}: analyze {analysis:.2f} s = {analysis / fit:.1f} fits; one estimate {one / fit:.2f} fits",
        flush=True,
    )


if __name__ == "__main__":
    values = table(20_000, 200)
    compare("analyze, 20,000 × 200", lambda: dg.analyze(values), lambda: assembled(values))
    against_fit(table(100_000, 768, np.float32))
    against_fit(table(500, 20_000))
    against_fit(table(20_000, 4096, np.float32))
