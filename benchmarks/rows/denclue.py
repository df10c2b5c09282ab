"""DENCLUE beside MeanShift at the same bandwidth, and beside shoal's own DBSCAN."""

from dataclasses import replace

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import inputs
from benchmarks.row import Row, with_variants
from benchmarks.rows.dbscan import ours as shoal_dbscan
from benchmarks.rows.dbscan import with_eps
from shoal.density.denclue.estimator import DENCLUE


def with_bandwidth(X):
    return X, DENCLUE().fit(X).bandwidth_


def ours(X, bandwidth):
    return DENCLUE(bandwidth).fit(X)


def mean_shift(X, bandwidth):
    from sklearn.cluster import MeanShift

    # MeanShift's kernel is a disk, which at this radius has the Gaussian's variance.
    return MeanShift(bandwidth=2 * bandwidth, n_jobs=-1).fit(X).cluster_centers_


def as_dense_a_mode(model, centers):
    """The kernels differ, so the labels do. No center may stand above the highest attractor."""
    return np.exp(model.score_samples(centers).max()) <= model.attractor_densities_[0] * (1 + 1e-5)


def at_defaults(X, eps):
    return DENCLUE().fit(X).labels_


def clusters_nest(labels, theirs):
    """On most of DBSCAN's core points, one method's clusters lie within the other's."""
    their_labels, cores = theirs
    cores = cores[labels[cores] >= 0]
    table = contingency_matrix(labels[cores], their_labels[cores], sparse=True)
    purity = max(table.max(axis=0).sum(), table.max(axis=1).sum()) / len(cores)
    return 2 * len(cores) > len(theirs[1]) and purity > 0.8


SMALL = Row(
    "DENCLUE",
    inputs.blobs,
    3000,
    2,
    100,
    ours,
    {"MeanShift": mean_shift},
    as_dense_a_mode,
    with_bandwidth,
)
PEER = {"shoal's DBSCAN": shoal_dbscan}
ROWS = [
    *with_variants(SMALL),
    *(replace(SMALL, n=1000, d=d, goal=2, kind="small") for d in (3, 12)),
    replace(SMALL, data=inputs.uniform, n=20_000, d=3, goal=None, peers={}, kind="large"),
    *(
        Row(
            "DENCLUE",
            data,
            10**6,
            2,
            1 / 20,
            at_defaults,
            PEER,
            clusters_nest,
            with_eps,
            kind,
        )
        for data, kind in [
            (inputs.blobs, "named"),
            (inputs.uniform, "unlike"),
            (inputs.sorted_rows, "unlike"),
        ]
    ),
]
