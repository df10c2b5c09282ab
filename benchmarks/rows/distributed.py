"""DBSCAN from Parquet to Parquet on two workers of 1.5 GB each, whose start is timed too.

The peer is shoal in memory, with the same reading and writing. The goal of 0.25x allows four times
its time. The large row has ten times the rows, and may take 13 times as long as the named one.
"""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import shoal
from benchmarks import inputs
from benchmarks.row import Row
from benchmarks.rows.dbscan import MIN_SAMPLES, with_eps
from shoal.cli import main

FILE_ROWS = 2_000_000
# Folders that last as long as the process.
KEPT = ExitStack()


def as_files(X):
    folder = Path(KEPT.enter_context(tempfile.TemporaryDirectory()))
    for i, start in enumerate(range(0, len(X), FILE_ROWS)):
        frame = pl.DataFrame(X[start : start + FILE_ROWS], ["x", "y"], orient="row")
        frame.write_parquet(folder / f"{i:04}.parquet")
    # In a plane, the distance to the k-th neighbor falls with the root of the number of rows.
    step = max(1, len(X) // 10**6)
    return folder, with_eps(X[::step])[1] / step**0.5


def ours(folder, eps):
    from shoal.distributed import connect

    out = Path(tempfile.mkdtemp(dir=folder))
    options = f"--method dbscan --eps {eps} --min-samples {MIN_SAMPLES} --quiet".split()
    with connect(n_workers=2, memory_limit="1.5GB") as client:
        address = client.scheduler.address
        assert main(["cluster", str(folder), *options, "--scheduler", address, "-o", str(out)]) == 0
    return out


def in_memory(folder, eps):
    out = Path(tempfile.mkdtemp(dir=folder))
    frame = pl.read_parquet(folder / "*.parquet")
    model = shoal.DBSCAN(eps, min_samples=MIN_SAMPLES).fit(frame.to_numpy(order="c"))
    codes = (model.labels_ >= 0).astype(np.uint8)
    codes[model.core_sample_indices_] = 2
    words = ["noise", "border", "core"]
    types = pl.Series(words, dtype=pl.Enum(words)).gather(codes)
    frame.with_columns(cluster=model.labels_, point_type=types).write_parquet(out / "all.parquet")
    return out


def same_files(ours, theirs):
    return pl.read_parquet(ours / "*.parquet").equals(pl.read_parquet(theirs / "*.parquet"))


PEERS = {"shoal in memory": in_memory}
NAMED = Row("DBSCAN on Dask", inputs.blobs, 10**7, 2, 0.25, ours, PEERS, same_files, as_files)
ROWS = [
    NAMED,
    replace(NAMED, data=inputs.heavy_tails, kind="unlike"),
    replace(NAMED, data=inputs.sorted_rows, kind="unlike"),
    replace(NAMED, n=10**8, goal=None, peers={}, kind="large"),
]
