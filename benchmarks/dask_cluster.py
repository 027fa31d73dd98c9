"""Dask input beside dask-ml's exact PCA, on threads and on a cluster of worker processes on this machine."""

import os

import dask.array as da
import numpy as np
from dask_ml.decomposition import PCA
from distributed import Client, LocalCluster, wait
from harness import compare, table

import dimgauge as dg

ROWS, COLUMNS, CHUNK_ROWS = 1_000_000, 100, 50_000


def planted():
    chunk = lambda block_id: table(CHUNK_ROWS, COLUMNS, seed=block_id[0])  # noqa: E731
    return da.map_blocks(
        chunk, chunks=((CHUNK_ROWS,) * (ROWS // CHUNK_ROWS), (COLUMNS,)), meta=np.empty((0, 0))
    )


def race(label, array):
    peer = PCA(10, svd_solver="full")
    compare(f"{ROWS:,} x {COLUMNS}, {label}", lambda: dg.fit(array, components=10), lambda: peer.fit(array))
    ours = dg.fit(array, components=10).spectrum.eigenvalues[:10]
    print(f"  eigenvalues agree to {np.abs(ours / peer.explained_variance_ - 1).max():.0e}")


def main():
    race("threads", planted().persist())
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=os.cpu_count(), **settings) as cluster, Client(cluster):
        array = planted().persist()
        wait(array)
        race(f"{os.cpu_count()} worker processes", array)


if __name__ == "__main__":
    main()
