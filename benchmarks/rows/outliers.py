"""The local outlier factor with 20 neighbors, and the distance to the 5th."""

from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.row import Row, with_variants


def our_factors(X, metric="euclidean"):
    from shoal.outliers.lof_estimator import LocalOutlierFactor

    return -LocalOutlierFactor(metric=metric).fit(X).negative_outlier_factor_


def their_factors(X, metric="euclidean"):
    from sklearn.neighbors import LocalOutlierFactor

    model = LocalOutlierFactor(metric=metric, n_jobs=-1).fit(X)
    return -model.negative_outlier_factor_, 0.999


def intelex_factors(X, metric="euclidean"):
    from sklearnex.neighbors import LocalOutlierFactor

    model = LocalOutlierFactor(metric=metric, n_jobs=-1).fit(X)
    # On heavy tails it differs from scikit-learn in one row of fifty.
    return -model.negative_outlier_factor_, 0.95


def our_distances(X):
    from shoal.outliers.knn_estimator import KNNOutliers

    return KNNOutliers().fit(X).scores_


def scipy_distances(X):
    from scipy.spatial import KDTree

    return KDTree(X).query(X, [6], workers=-1)[0][:, 0]


def same_factors(ours, peer):
    """Around piles of copies, where the peer's factors explode, the two differ by design."""
    theirs, least_agreement = peer
    agree = np.isclose(ours, theirs, rtol=1e-4)
    if theirs.max() < 1e5:
        return agree.mean() > least_agreement
    return ours.max() < 1e5 and agree[theirs < 1e5].mean() > 0.5


def lof(data, n, d, goal, metric="euclidean"):
    job = "Local outlier factor" + ("" if metric == "euclidean" else f" ({metric})")
    peers = {"scikit-learn": their_factors, "intelex": intelex_factors}
    peers = {name: partial(peer, metric=metric) for name, peer in peers.items()}
    return Row(job, data, n, d, goal, partial(our_factors, metric=metric), peers, same_factors)


KNN = Row(
    "k-NN outliers",
    *(inputs.blobs, 300_000, 3, 2, our_distances, {"SciPy": scipy_distances}, np.allclose),
)
ROWS = [
    *with_variants(lof(inputs.blobs, 300_000, 3, 5)),
    lof(inputs.blobs, 50_000, 16, 2),
    lof(inputs.embeddings, 20_000, 128, 2),
    lof(inputs.uniform, 10_000, 64, 2),
    lof(inputs.blobs, 100_000, 5, 2, "manhattan"),
    lof(inputs.embeddings, 20_000, 64, 2, "cosine"),
    *with_variants(KNN),
]
