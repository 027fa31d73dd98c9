"""Every call on each kind of table, and again at ten times the size, to find what is out of proportion."""

import sys
import tempfile
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

import dimgauge as dg
from dimgauge.cli import dimgauge
from dimgauge.sklearn import PCA, PCR, ReconstructionDetector


def power_law(rows, columns):
    """Heavy-tailed scores with a slowly falling spectrum, in uneven noise: unlike the other benchmarks."""
    rng, rank = np.random.default_rng(7), min(columns, 150)
    scores = rng.standard_t(6, (rows, rank)) / np.arange(1, rank + 1) ** 0.8
    noise = rng.standard_normal((rows, columns)) * rng.uniform(0.1, 0.4, columns)
    return scores @ rng.standard_normal((rank, columns)) + noise + 5


def with_gaps(values):
    return np.where(np.random.default_rng(8).random(values.shape) < 0.05, np.nan, values)


def counts(rows, columns):
    cells = scipy.sparse.random_array(
        (rows, columns), density=0.01, format="csr", rng=np.random.default_rng(9)
    )
    return (cells * np.arange(1, columns + 1) ** -0.5).tocsr()


TABLES = {
    "small": lambda times: power_law(150 * times, 12),
    "tall": lambda times: power_law(30_000 * times, 40),
    "square": lambda times: power_law(450 * times, 400),
    "wide": lambda times: power_law(80, 1500 * times),
    "sparse": lambda times: counts(3000 * times, 1200),
    "gaps": lambda times: with_gaps(power_law(8000 * times, 60)),
}


def command(*arguments):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        dimgauge.main(list(map(str, arguments)), standalone_mode=False)


def calls(x, folder):
    y = np.nan_to_num(x[:, [0, 1]] @ np.ones(2)) + np.random.default_rng(0).standard_normal(x.shape[0])
    if scipy.sparse.issparse(x):
        scipy.sparse.save_npz(file := folder / "table.npz", x)
    else:
        pl.from_numpy(x, orient="row").write_csv(file := folder / "table.csv", float_precision=5)
    model, out = folder / "model.npz", folder / "out.csv"
    return {
        "fit": lambda: dg.fit(x),
        "fit, transform": lambda: dg.fit(x).transform(x),
        "fit signal": lambda: dg.fit(x, components="signal"),
        "fit cosine": lambda: dg.fit(x, preserve="cosine"),
        "fit robust scale": lambda: dg.fit(x, scale="robust"),
        **{f"fit {how}": lambda how=how: dg.fit(x, robust=how) for how in ("rows", "cells", "huber", "clip")},
        "analyze": lambda: dg.analyze(x),
        "analyze a number": lambda: dg.analyze(x, target=y),
        "analyze classes": lambda: dg.analyze(x, target=np.argsort(np.argsort(y)) * 5 // len(y)),
        "denoise": lambda: dg.denoise(x),
        "compare": lambda: dg.compare([x, x]),
        "monitor, check": lambda: dg.monitor(x).check(x),
        "collinearity": lambda: dg.collinearity(x),
        "regress": lambda: dg.regress(x, y),
        "PCA": lambda: PCA(0.9).fit_transform(x),
        "PCR": lambda: PCR().fit(x, y).predict(x),
        "ReconstructionDetector": lambda: ReconstructionDetector().fit(x),
        "$ analyze --report": lambda: command("analyze", file, "--report", folder / "report.html"),
        "$ reduce": lambda: command("reduce", file, "-o", out, "--save", model),
        "$ apply": lambda: command("apply", model, file, "-o", out),
        "$ denoise": lambda: command("denoise", file, "-o", out),
    }


def timed(call):
    start = time.perf_counter()
    try:
        call()
    except dg.InputError:
        return "refused"
    return f"{time.perf_counter() - start:.2f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as folder:
        for call in calls(power_law(60, 5), Path(folder)).values():
            call()  # Imports are not what is measured.
        for kind in sys.argv[1:] or TABLES:
            tables = [TABLES[kind](times) for times in (1, 10)]
            times = [{name: timed(call) for name, call in calls(x, Path(folder)).items()} for x in tables]
            print(f"{kind}: seconds on {tables[0].shape} and on {tables[1].shape}")
            print(
                "\n".join(f"  {name:<24}{times[0][name]:>8}{times[1][name]:>8}" for name in times[0]),
                flush=True,
            )
