"""The whole `dimgauge analyze` command beside a pandas and scikit-learn script that prints the 95% count."""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import run_command, show, table

SCRIPT = """
import sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
print(PCA(0.95).fit(StandardScaler().fit_transform(pd.read_csv(sys.argv[1]).select_dtypes("number"))).n_components_)
"""
# Rows, columns and decimals; each file is about 200 MB.
LARGE = [(200_000, 100, 6), (500_000, 50, 4), (55_000, 200, None), (1_200_000, 20, 4)]


def race(label, path):
    ours, memory = run_command([Path(sys.executable).with_name("dimgauge"), "analyze", path], repeats=4)
    peer, peer_memory = run_command([sys.executable, "-c", SCRIPT, path], repeats=4)
    show(label, ours, peer, f"{memory:.0f} MB against {peer_memory:.0f} MB")


if __name__ == "__main__":
    race("wine.csv", Path(__file__).parent.parent / "examples" / "wine.csv")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns, decimals in [(2000, 30, 4), *LARGE]:
            pl.from_numpy(table(rows, columns)).write_csv(path, float_precision=decimals)
            race(f"{rows:,} × {columns} CSV, {path.stat().st_size / 1e6:.1f} MB", path)
