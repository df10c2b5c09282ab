"""DBSCAN at min_samples 10, with eps at the 0.9 quantile of the distance to the 10th neighbor."""

import numpy as np
from scipy.spatial import KDTree

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants

MIN_SAMPLES = 10


def with_eps(X):
    distances = shoal.k_distances(X, MIN_SAMPLES)
    # Just past the quantile, so that no peer's rounding decides a tie.
    return X, float(np.quantile(distances, 0.9)) * (1 + 1e-6)


def fitted(estimator, X, eps):
    model = estimator(eps=eps, min_samples=MIN_SAMPLES, n_jobs=-1).fit(X)
    return model.labels_, model.core_sample_indices_


def ours(X, eps):
    return fitted(shoal.DBSCAN, X, eps)


def intelex(X, eps):
    from sklearnex.cluster import DBSCAN

    return fitted(DBSCAN, X, eps)


def dbscan_package(X, eps):
    from dbscan import DBSCAN

    return *DBSCAN(X, eps=eps, min_samples=MIN_SAMPLES), X, eps


def same_core_clusters(ours, theirs):
    labels, cores = ours
    if len(theirs) == 2:
        return np.array_equal(cores, theirs[1]) and (labels == theirs[0])[cores].all()
    # The dbscan package misjudges some core points, so the definition settles each dispute.
    their_labels, is_their_core, X, eps = theirs
    disputed = np.setxor1d(cores, np.flatnonzero(is_their_core))
    counts = KDTree(X).query_ball_point(X[disputed], eps, return_length=True)
    agreed = cores[is_their_core[cores]]
    return (
        np.array_equal(counts >= MIN_SAMPLES, np.isin(disputed, cores))
        and shoal.metrics.pair_jaccard_score(labels[agreed], their_labels[agreed]) > 0.98
    )


def rows(data, n, d, goal, peers, *unlike):
    row = Row("DBSCAN", data, n, d, goal, ours, peers, same_core_clusters, with_eps)
    return with_variants(row, unlike)


PACKAGE = {"dbscan": dbscan_package}
ROWS = [
    *rows(inputs.blobs, 10**6, 2, 4, PACKAGE, inputs.heavy_tails, inputs.duplicates),
    *rows(inputs.blobs, 10**6, 3, 4, PACKAGE, inputs.sorted_rows, inputs.uniform),
    *rows(inputs.blobs, 300_000, 5, 8, PACKAGE, inputs.heavy_tails, inputs.uniform),
    *rows(inputs.blobs, 50_000, 16, 8, PACKAGE, inputs.duplicates, inputs.heavy_tails),
    *rows(inputs.embeddings, 30_000, 128, 5, {"intelex": intelex}, inputs.blobs, inputs.uniform),
]
