"""HDBSCAN at min_cluster_size 10, and OPTICS at its defaults."""

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants

MIN_CLUSTER_SIZE = 10


def hdbscan(X):
    return shoal.HDBSCAN(MIN_CLUSTER_SIZE).fit(X).result_.edges.weights


def hdbscan_rs(X):
    from hdbscan_rs import HDBSCAN

    HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE).fit_predict(X)
    return X


def is_exact_hierarchy(weights, X):
    """On large input the peer's labels depart from the definition even where no edges tie, so the
    hierarchy is checked against a third library's exact spanning tree."""
    from quitefastmst import mst_euclid

    return np.allclose(weights, np.sort(mst_euclid(X, M=MIN_CLUSTER_SIZE - 1)[0]), 1e-9, 1e-12)


def optics(X):
    return shoal.OPTICS().fit(X).reachability_


def sklearn_optics(X):
    from sklearn.cluster import OPTICS

    # With n_jobs it starts a pool for each point, and is many times slower.
    with np.errstate(divide="ignore"):
        return OPTICS().fit(X).reachability_


def hdbscan_row(n, d):
    peers = {"hdbscan-rs": hdbscan_rs}
    return Row("HDBSCAN", inputs.blobs, n, d, 3, hdbscan, peers, is_exact_hierarchy)


ROWS = [
    *with_variants(hdbscan_row(500_000, 2)),
    *with_variants(hdbscan_row(200_000, 5), (inputs.uniform, inputs.sorted_rows)),
    *with_variants(
        Row(
            "OPTICS",
            inputs.blobs,
            5000,
            3,
            100,
            optics,
            {"scikit-learn": sklearn_optics},
            np.allclose,
        )
    ),
]
