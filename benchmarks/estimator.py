"""`dimgauge.sklearn.PCA` and `Model` beside scikit-learn: fit, partial_fit and transform."""

from functools import partial

import numpy as np
import pandas as pd
from harness import compare, table
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dimgauge as dg
from dimgauge.sklearn import PCA

SHAPES = [(178, 13), (1_000_000, 50), (100_000, 256), (5_000, 1_000), (500, 20_000)]
BATCH_ROWS = 1280  # IncrementalPCA's own choice for 256 columns.


def fits() -> None:
    centred, standardised = [], []
    for rows, columns in SHAPES:
        for dtype in (np.float64, np.float32):
            values, label = table(rows, columns, dtype), f"{rows:,} x {columns:,} {dtype.__name__}"
            peer = decomposition.PCA(0.95)
            centred.append(compare(f"fit {label}", partial(PCA(0.95).fit, values), partial(peer.fit, values)))
            ours, both = PCA(0.95, scale="standard"), make_pipeline(StandardScaler(), peer)
            standardised.append(
                compare(f"fit {label}, standardised", partial(ours.fit, values), partial(both.fit, values))
            )
    for name, ratios in (("centred", centred), ("standardised", standardised)):
        print(f"fit, {name}: geometric mean {np.exp(np.log(ratios).mean()):.2f}x, least {min(ratios):.2f}x")


def batches() -> None:
    values = table(300_000, 256)

    def feed(kind: type) -> np.ndarray:
        estimator = kind(20)
        for start in range(0, len(values), BATCH_ROWS):
            estimator.partial_fit(values[start : start + BATCH_ROWS])
        return estimator.components_

    compare("partial_fit 300,000 x 256", partial(feed, PCA), partial(feed, decomposition.IncrementalPCA))


def transforms() -> None:
    for rows, columns, count in [
        (1, 50, 10),
        (1, 768, 128),
        (10**6, 50, 10),
        (10**6, 50, 45),
        (10**5, 768, 128),
    ]:
        for dtype in (np.float64, np.float32):
            values = table(max(rows, 2000), columns, dtype)
            inputs = {"": values}
            if (count, dtype) == (10, np.float64):
                inputs[" frame"] = pd.DataFrame(values).add_prefix("x")
            for kind, data in inputs.items():
                train, new = data[:2000], data[:rows]
                peer = partial(decomposition.PCA(count).fit(train).transform, new)
                label = f"{rows:,} x {columns} to {count} {dtype.__name__}{kind}"
                model = dg.fit(train, components=count, scale="center")
                compare(f"Model.transform {label}", partial(model.transform, new), peer)
                compare(f"PCA.transform {label}", partial(PCA(count).fit(train).transform, new), peer)


if __name__ == "__main__":
    fits()
    batches()
    transforms()
