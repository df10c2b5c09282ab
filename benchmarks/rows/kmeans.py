"""k-means for up to 50 rounds from the same start, and at its defaults against ten restarts."""

from dataclasses import replace
from functools import partial

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.inputs import float32_embeddings, sparse_text
from benchmarks.row import Row, with_variants

ROUNDS = 50


def with_start(k, X):
    start = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)]
    return X, start.toarray() if hasattr(start, "toarray") else start


def with_k(k, X):
    return X, k


def from_start(estimator, X, start):
    return estimator(len(start), init=start, n_init=1, max_iter=ROUNDS, tol=0).fit(X).inertia_


def ours(X, start):
    return from_start(shoal.KMeans, X, start)


def scikit_learn(X, start):
    from sklearn.cluster import KMeans

    return from_start(KMeans, X, start)


def intelex(X, start):
    from sklearnex.cluster import KMeans

    return from_start(KMeans, X, start)


def faiss_kmeans(X, start):
    import faiss

    # Without these limits it would sample the rows, or warn of too few.
    limits = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
    model = faiss.Kmeans(X.shape[1], len(start), niter=ROUNDS, **limits)
    model.train(X, init_centroids=start.astype(np.float32))
    model.assign(X)


def same_cost(ours, theirs):
    """faiss reports none here: it refills empty clusters its own way, and so ends elsewhere."""
    return theirs is None or ours <= theirs * (1 + 1e-3)


def our_default(X, k):
    return shoal.KMeans(k, random_state=0).fit(X).inertia_


def ten_restarts(X, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=10, random_state=0).fit(X).inertia_


def no_higher(ours, theirs):
    return ours <= theirs * (1 + 1e-6)


SPARSE_PEERS = {"scikit-learn": scikit_learn, "intelex": intelex}
PEERS = {**SPARSE_PEERS, "faiss": faiss_kmeans}


def same_start(data, n, d, k, goal, peers=PEERS):
    job = f"k-means, same start, k {k}"
    return Row(job, data, n, d, goal, ours, peers, same_cost, partial(with_start, k))


def default(data, n, d, k):
    peers = {"scikit-learn, 10 restarts": ten_restarts}
    job = f"k-means, default, k {k}"
    return Row(job, data, n, d, 2, our_default, peers, no_higher, partial(with_k, k))


ROWS = [
    *with_variants(same_start(inputs.blobs, 10**6, 3, 50, 5), (inputs.heavy_tails, inputs.uniform)),
    *with_variants(
        same_start(inputs.blobs, 200_000, 12, 40, 3), (inputs.duplicates, inputs.uniform)
    ),
    *with_variants(
        same_start(float32_embeddings, 100_000, 64, 100, 3), (inputs.sorted_rows, inputs.uniform)
    ),
    *with_variants(default(inputs.blobs, 100_000, 3, 50)),
    *(
        replace(row, kind="unlike")
        for row in (
            same_start(inputs.blobs, 100_000, 2, 1000, 2),
            same_start(float32_embeddings, 10_000, 768, 50, 2),
            same_start(sparse_text, 20_000, 30_000, 20, 2, SPARSE_PEERS),
            default(inputs.blobs, 100_000, 12, 8),
            default(float32_embeddings, 20_000, 64, 100),
            default(sparse_text, 20_000, 30_000, 20),
        )
    ),
]
