"""Grid clustering beside shoal's own DBSCAN: both with their settings given, and both automatic."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants
from benchmarks.rows.dbscan import MIN_SAMPLES, with_eps
from shoal.density.grid.estimator import GridClustering


def ours(X, eps):
    # A cell has the area of DBSCAN's disk.
    return GridClustering(eps * np.sqrt(np.pi), min_samples=MIN_SAMPLES).fit(X), X


def dbscan(X, eps):
    return shoal.DBSCAN(eps, min_samples=MIN_SAMPLES).fit(X).labels_, X


def automatic(X):
    return GridClustering().fit(X), X


def automatic_dbscan(X):
    return shoal.DBSCAN("auto").fit(X).labels_, X


def follows_the_definition(ours, theirs):
    """The methods differ, so the grid is checked by itself: clustered rows lie in dense cells,
    and dense cells that touch share a label."""
    model, X = ours
    indexes = np.floor((X - model.origin_) / model.cell_size_)
    _, homes, counts = np.unique(indexes, axis=0, return_inverse=True, return_counts=True)
    is_dense = counts[homes] >= model.min_samples_
    is_clustered = model.labels_ >= 0
    pairs = KDTree(model.cells_).query_pairs(1, p=np.inf, output_type="ndarray")
    ones, others = model.cell_labels_[pairs.T]
    is_complete = model.min_samples == "auto" or is_clustered[is_dense].all()
    return is_dense[is_clustered].all() and is_complete and (ones == others).all()


def row(job, ours, peer, *prepare):
    peers = {"shoal's DBSCAN": peer}
    return Row(job, inputs.blobs, 10**6, 2, 1, ours, peers, follows_the_definition, *prepare)


AUTOMATIC = row("Grid, automatic", automatic, automatic_dbscan)
ROWS = [
    *with_variants(row("Grid", ours, dbscan, with_eps)),
    AUTOMATIC,
    replace(AUTOMATIC, data=inputs.heavy_tails, n=20_000, d=10, kind="unlike"),
]
