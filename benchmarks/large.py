"""Many rows and many columns beside scikit-learn, and the peak memory of commands on 2 GB files.

python benchmarks/large.py [solver] [files]. `files` needs 5 GB in the temporary folder.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import compare, run_command, seconds, show, table

import dimgauge as dg

WIDTH, PIECE_ROWS, PIECES = 128, 100_000, 20


def solver():
    from sklearn.decomposition import PCA

    values = table(10_000, 5000, rank=30)
    randomised = PCA(30, svd_solver="randomized", random_state=0)
    peer = seconds(lambda: randomised.fit(values))
    show("10,000 x 5000, 30 planted, components=30", seconds(lambda: dg.fit(values, components=30)), peer)
    error = dg.fit(values, components=30).spectrum.errors[29:31].mean()
    show(f"10,000 x 5000, 30 planted, error={error:.4f}", seconds(lambda: dg.fit(values, error=error)), peer)

    noise = np.random.default_rng(0).standard_normal((6000, 3000))
    exact = PCA(svd_solver="covariance_eigh")
    compare(
        "6000 x 3000 noise, components=30; peer exact",
        lambda: dg.fit(noise, components=30),
        lambda: exact.fit(noise),
    )
    compare("6000 x 3000 noise, error=0.05; peer exact", lambda: dg.fit(noise), lambda: exact.fit(noise))
    truth = exact.explained_variance_[:30]
    for name, found in (
        ("dimgauge", dg.fit(noise, components=30).spectrum.eigenvalues[:30]),
        ("scikit-learn's randomised solver", randomised.fit(noise).explained_variance_),
    ):
        print(f"  largest relative error of 30 eigenvalues, {name}: {np.abs(found / truth - 1).max():.1e}")


def write_files(folder, pieces):
    """The same rows as .npy and as Parquet, written a piece at a time."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    npy, parquet = folder / "rows.npy", folder / "rows.parquet"
    rng, names = np.random.default_rng(0), [f"x{column}" for column in range(WIDTH)]
    axes = rng.standard_normal((20, WIDTH))
    schema = pa.schema([(name, pa.float64()) for name in names])
    with npy.open("wb") as stream, pq.ParquetWriter(parquet, schema, use_dictionary=False) as writer:
        header = {"descr": "<f8", "fortran_order": False, "shape": (pieces * PIECE_ROWS, WIDTH)}
        np.lib.format.write_array_header_1_0(stream, header)
        for _ in range(pieces):
            piece = rng.standard_normal((PIECE_ROWS, 20)) @ axes + rng.uniform(-1, 1, (PIECE_ROWS, WIDTH))
            piece.tofile(stream)
            writer.write_table(pa.table(list(np.ascontiguousarray(piece.T)), names))
    return (npy, "0"), (parquet, "x0")


def files():
    for pieces in (PIECES // 10, PIECES):
        with tempfile.TemporaryDirectory() as folder:
            for path, target in write_files(Path(folder), pieces):
                output = path.with_stem("scores")
                for name, *flags in (["analyze"], ["reduce", "-o", output], ["regress", "--target", target]):
                    time, peak = run_command(
                        [sys.executable, "-m", "dimgauge", name, path, *flags], repeats=1
                    )
                    label = f"{name} {path.stat().st_size / 1e9:.1f} GB {path.suffix}"
                    print(f"{label:<30} {time:7.2f} s   peak {peak:5.0f} MB", flush=True)


if __name__ == "__main__":
    for part in (solver, files):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
