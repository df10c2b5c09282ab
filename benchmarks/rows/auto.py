"""Clustering without parameters. No peer does this job, so the rows show time and memory alone."""

import operator

from benchmarks import inputs, real
from benchmarks.row import Row
from shoal.auto.fit import fit_auto


def ours(X):
    return fit_auto(X, random_state=0).n_clusters


def row(data, n, d, kind):
    return Row("AutoCluster", data, n, d, None, ours, {}, operator.eq, kind=kind)


ROWS = [
    row(inputs.blobs, 10_000, 2, "named"),
    row(inputs.blobs, 1_000_000, 2, "named"),
    row(inputs.blobs, 10_000, 30, "unlike"),
    row(inputs.embeddings, 10_000, 128, "unlike"),
    row(inputs.embeddings, 3000, 768, "unlike"),
    *(row(data, 10_000, 5, "unlike") for data in (inputs.heavy_tails, inputs.duplicates)),
    row(inputs.uniform, 10_000, 2, "unlike"),
    row(inputs.blobs, 1000, 2, "small"),
    row(inputs.uniform, 1_000_000, 30, "large"),
]
if real.IS_PRESENT:
    ROWS += [row(real.earthquakes, 23_412, 2, "unlike"), row(real.cardio, 1831, 21, "unlike")]
