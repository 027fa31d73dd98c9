"""False alarms, detection, blame and drift of `dg.monitor` at alpha=0.01, over many random splits.

    python benchmarks/monitor_accuracy.py [SPLITS]

With DIMGAUGE_SHARED set, bfi, Sonar and gasoline are included.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets

import dimgauge as dg

BATCH = 50
HEADER = ("false alarms", "6 sd caught", "blamed", "caught, dirty", "false drift", "1 sd drift")


def correlated(rows: int, columns: int, rank: int, noise: float, tails: int = 0, seed: int = 0) -> np.ndarray:
    """Shared factors plus noise, in mixed units; with `tails`, Student's t of that many degrees."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns)) / rank**0.5
    values += noise * rng.standard_normal((rows, columns))
    if tails:
        values /= np.sqrt(rng.chisquare(tails, (rows, 1)) / tails)
    return values * 10 ** rng.uniform(-2, 2, columns) + rng.uniform(-100, 100, columns)


def with_faults(
    values: np.ndarray, deviations: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each row with one column moved by 6 deviations, and those columns."""
    columns, faulty = rng.choice(np.flatnonzero(deviations), len(values)), values.copy()
    faulty[np.arange(len(values)), columns] += rng.choice([-6, 6], len(values)) * deviations[columns]
    return faulty, columns


def trial(values: np.ndarray, training: int, seed: int) -> list[float]:
    """The rates of `HEADER` on one split. Dirty training has 2% of its rows made extreme."""
    rng = np.random.default_rng(seed)
    normal, new = np.split(rng.permutation(values)[: training + 1000], [training])
    watch, deviations = dg.monitor(normal), normal.std(axis=0)
    faulty, columns = with_faults(new, deviations, rng)
    check = watch.check(faulty)

    dirty, count = normal.copy(), max(2, training // 50)
    if seed % 2:
        dirty[:count] += rng.choice([3, 10, 100]) * deviations * rng.standard_normal(dirty[:count].shape)
    else:
        dirty[:count] = with_faults(dirty[:count], rng.choice([2, 10]) * deviations, rng)[0]

    batches = [new[start : start + BATCH] for start in range(0, max(len(new) - BATCH, 0) + 1, BATCH)][:5]
    shifts = [np.where(np.arange(len(deviations)) == column, deviations, 0) for column in columns]
    return [
        watch.check(new).alarms.mean(),
        check.alarms.mean(),
        (check.blame == columns).mean(),
        dg.monitor(dirty).check(faulty).alarms.mean(),
        np.mean([bool(watch.check(batch).drift) for batch in batches]),
        np.mean(
            [bool(watch.check(batch + shift).drift) for batch, shift in zip(batches, shifts, strict=False)]
        ),
    ]


def tables() -> Iterator[tuple[str, np.ndarray, int]]:
    real = {
        name: getattr(datasets, f"load_{name}")().data
        for name in ("breast_cancer", "wine", "diabetes", "digits")
    }
    if shared := os.environ.get("DIMGAUGE_SHARED"):
        for name in ("bfi", "Sonar", "gasoline"):
            path = Path(shared) / "reference" / name
            features = json.loads(path.with_suffix(".json").read_text())["data"]["used_features"]
            real[name] = pl.read_csv(path.with_suffix(".csv"), columns=features).drop_nulls().to_numpy()
    for name, values in real.items():
        yield name, values.astype(float), 2 * len(values) // 3
    yield "3 factors", correlated(5000, 20, 3, 0.3), 200
    yield "weak factors", correlated(5000, 100, 5, 1.0), 500
    yield "heavy tails", correlated(5000, 20, 3, 0.3, tails=5), 500
    yield "wide", correlated(2000, 400, 4, 0.5), 150


def main(splits: int) -> None:
    print(f"| Table | training | {' | '.join(HEADER)} |\n|---|{'--:|' * (len(HEADER) + 1)}")
    for name, values, training in tables():
        rates = np.mean([trial(values, training, seed) for seed in range(splits)], axis=0)
        shown = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {name} | {training:,} × {values.shape[1]} | {shown} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
