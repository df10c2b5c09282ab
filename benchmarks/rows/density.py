"""HDBSCAN at min_cluster_size 10, and OPTICS at its defaults."""

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants

MIN_CLUSTER_SIZE = 10


def hdbscan(X):
    model = shoal.HDBSCAN(MIN_CLUSTER_SIZE).fit(X)
    return model.labels_, model.outlier_scores_


def hdbscan_rs(X):
    from hdbscan_rs import HDBSCAN

    return HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE).fit_predict(X)


def nearly_same_clusters(ours, theirs):
    """Peers break tied edges by row order, which moves points and flips a few close choices."""
    labels, theirs = ours[0], np.asarray(theirs)
    both = (labels >= 0) & (theirs >= 0)
    if np.mean((labels < 0) != (theirs < 0)) > 0.1:
        return False
    return shoal.metrics.adjusted_rand_score(labels[both], theirs[both]) > 0.9


def optics(X):
    return shoal.OPTICS().fit(X).reachability_


def sklearn_optics(X):
    from sklearn.cluster import OPTICS

    with np.errstate(divide="ignore"):
        return OPTICS(n_jobs=-1).fit(X).reachability_


def hdbscan_row(n, d):
    peers = {"hdbscan-rs": hdbscan_rs}
    return Row("HDBSCAN", inputs.blobs, n, d, 3, hdbscan, peers, nearly_same_clusters)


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
