"""Missing cells: speed beside statsmodels, and what hiding 15% of the cells does to the answers.

python benchmarks/missing.py [speed | accuracy]
"""

import csv
import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import seconds, show, table
from planted import cases
from sklearn import datasets

import dimgauge as dg


def hide(values: np.ndarray, share: float, seed: int = 0) -> np.ndarray:
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


def rmse(filled: np.ndarray, truth: np.ndarray, gapped: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean((filled - truth)[np.isnan(gapped)] ** 2)))


def speed() -> None:
    from statsmodels.multivariate.pca import PCA

    truth = table(20_000, 100)
    gapped = hide(truth, 0.10)
    ours, error = seconds(lambda: dg.fit(gapped)), rmse(dg.fit(gapped).impute(gapped), truth, gapped)
    peers = {
        "told the true rank": {"ncomp": 20},
        "told the true rank, method=eig": {"ncomp": 20, "method": "eig"},
        "told rank 10": {"ncomp": 10},
    }
    for label, options in peers.items():
        peer = partial(PCA, gapped, missing="fill-em", **options)
        remark = f"RMSE {error:.3f} against {rmse(peer().projection, truth, gapped):.3f}"
        show(f"20,000 x 100, 10% missing; {label}", ours, seconds(peer), remark)

    print("\nThe peer is now dimgauge on the complete table.")
    for rows, columns, share in [(1_000_000, 50, 6e-8), (5000, 768, 0.15), (300, 20_000, 0.15)]:
        truth = table(rows, columns)
        gapped = hide(truth, share)
        label = f"{rows:,} x {columns:,}, {np.isnan(gapped).sum():,} cells missing"
        show(label, seconds(partial(dg.fit, gapped)), seconds(partial(dg.fit, truth)))


def dimensions() -> None:
    print("95% count: complete, then the range over 5 masks for ppca, iterative and mean")
    for name in ("breast_cancer", "wine", "digits"):
        truth = getattr(datasets, f"load_{name}")().data
        line = f"{name:<16}{dg.fit(truth).n_components:>4}"
        for method in ("ppca", "iterative", "mean"):
            counts = [dg.fit(hide(truth, 0.15, seed), missing=method).n_components for seed in range(5)]
            line += f"{min(counts):>6} to {max(counts)}"
        print(line)
    right = [
        dg.estimate(hide(truth, 0.15, seed), "signal").value == rank
        for seed, (_, truth, rank) in enumerate(cases(10, seed=0))
    ]
    print(f"signal is right on {sum(right)} of {len(right)} planted tables")


def imputation(folder: Path) -> None:
    print("RMSE of the filled cells: dimgauge, the best of pcaMethods, column means")
    for name in ("bfi", "metaboliteData"):
        answers = json.loads((folder / f"{name}.json").read_text())
        read = partial(read_columns, features=answers["data"]["features"])
        gapped = read(folder / f"{name}.csv")
        if name == "bfi":
            truth, gapped = gapped, np.where(read(folder / "bfi.mask.csv") == 1, np.nan, gapped)
        else:
            truth = read(folder / f"{name}.truth.csv")
        peers = [answers[scale]["imputation"] for scale in ("centred", "standardised")]
        best = min(
            peer[method]["rmse"] for peer in peers for method in ("ppca", "bpca", "svdImpute", "nipals")
        )
        error = rmse(dg.fit(gapped).impute(gapped), truth, gapped)
        print(f"{name:<16}{error:8.3f}{best:8.3f}{peers[0]['column_mean']['rmse']:8.3f}")


def read_columns(path: Path, features: list[str]) -> np.ndarray:
    with path.open() as file:
        return np.array([[float(row[name] or "nan") for name in features] for row in csv.DictReader(file)])


if __name__ == "__main__":
    parts = sys.argv[1:] or ["speed", "accuracy"]
    if "speed" in parts:
        speed()
    if "accuracy" in parts:
        dimensions()
        if shared := os.environ.get("DIMGAUGE_SHARED"):
            imputation(Path(shared) / "reference")
