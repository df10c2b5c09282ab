"""The measures of a clustering, with each row labeled by the nearest of 50 rows."""

from dataclasses import replace
from functools import partial

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants


def nearest_of(X, centers):
    from scipy.spatial import KDTree

    return KDTree(centers).query(X, workers=-1)[1]


def in_turn(X):
    return X, np.arange(X.shape[0]) % 5


def with_labels(X):
    return X, nearest_of(X, X[:: len(X) // 50])


def two_labelings(X):
    return with_labels(X)[1], nearest_of(X, X[1 :: len(X) // 30])


def with_hierarchy(X):
    from scipy.cluster.hierarchy import linkage

    return linkage(X, "average"), X


def ours(name, *arguments):
    return getattr(shoal.metrics, name)(*arguments)


def scikit_learn(name, *arguments):
    from sklearn import metrics

    return getattr(metrics, name)(*arguments)


def scipy_cophenet(Z, X):
    from scipy.cluster.hierarchy import cophenet
    from scipy.spatial.distance import pdist

    return cophenet(Z, pdist(X))[0]


def row(job, name, data, n, d, goal, prepare=with_labels, peers=None):
    peers = peers or {"scikit-learn": partial(scikit_learn, name)}
    return Row(job, data, n, d, goal, partial(ours, name), peers, np.isclose, prepare)


def unlike(job, name, data, n, d):
    """The peer's sums are in float32 if the rows are."""
    large = replace(row(job, name, data, n, d, 2, in_turn), kind="unlike")
    large = replace(large, check=partial(np.isclose, rtol=1e-3, atol=1e-6))
    return [large, replace(large, n=1000, kind="small")]


MILLION = inputs.blobs, 10**6, 3, 2
ROWS = [
    *with_variants(row("Silhouette", "silhouette_score", inputs.blobs, 20_000, 3, 10)),
    row("Silhouette", "silhouette_score", inputs.embeddings, 10_000, 128, 2),
    *unlike("Silhouette", "silhouette_score", inputs.slow_spectrum, 4000, 768),
    *unlike("Silhouette", "silhouette_score", inputs.sparse_text, 4000, 20_000),
    *unlike("Calinski-Harabasz", "calinski_harabasz_score", inputs.uniform, 200_000, 40),
    *unlike("Davies-Bouldin", "davies_bouldin_score", inputs.float32_embeddings, 30_000, 768),
    row("Calinski-Harabasz", "calinski_harabasz_score", *MILLION),
    row("Davies-Bouldin", "davies_bouldin_score", *MILLION),
    row("Adjusted Rand index", "adjusted_rand_score", *MILLION, two_labelings),
    row("Normalized mutual information", "normalized_mutual_info_score", *MILLION, two_labelings),
    row(
        "Cophenetic correlation",
        "cophenetic_correlation",
        *(inputs.blobs, 5000, 3, 2, with_hierarchy, {"SciPy": scipy_cophenet}),
    ),
]
