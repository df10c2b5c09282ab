"""k-means for up to 50 rounds from the same start, at its defaults against ten restarts, in one
column against an exact solver, and on new rows. k-medians from the same start."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np

import shoal
from benchmarks import inputs, real
from benchmarks.inputs import float32_embeddings, sparse_text
from benchmarks.row import Row, with_variants

ROUNDS = 50


def with_start(k, X):
    start = X[np.random.default_rng(0).choice(X.shape[0], k, replace=False)]
    return X, start.toarray() if hasattr(start, "toarray") else start


def unsorted_text(n, d):
    """Each row's cells out of order, as `TfidfVectorizer.fit_transform` leaves them."""
    return sparse_text(n, d)[:, np.random.default_rng(0).permutation(d)]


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


def our_medians(X, start):
    return X, shoal.KMedians(len(start), init=start, max_iter=ROUNDS).fit(X).cluster_centers_


def pyclustering(X, start):
    """Its compiled core, without the Python class, which goes on to sum the cost row by row."""
    from pyclustering.core.kmedians_wrapper import kmedians
    from pyclustering.core.metric_wrapper import metric_wrapper
    from pyclustering.utils.metric import distance_metric, type_metric

    manhattan = metric_wrapper.create_instance(distance_metric(type_metric.MANHATTAN))
    return X, kmedians(X, start, 1e-12, ROUNDS, manhattan.get_pointer())[1]


def same_medians(ours, theirs):
    from scipy.spatial.distance import cdist

    return same_cost(*(cdist(*side, "cityblock").min(axis=1).sum() for side in (ours, theirs)))


def same_cost(ours, theirs):
    """faiss reports none here: it refills empty clusters its own way, and so ends elsewhere."""
    return theirs is None or ours <= theirs * (1 + 1e-3)


def our_default(X, k):
    return shoal.KMeans(k, random_state=0).fit(X).inertia_


def ten_restarts(X, k):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=10, random_state=0).fit(X).inertia_


def ten_by_intelex(X, k):
    from sklearnex.cluster import KMeans

    return KMeans(k, n_init=10, random_state=0).fit(X).inertia_


def ckmeans(X, k):
    from ckmeans import ckmeans

    return ckmeans(X.ravel(), k)


def same_optimum(ours, groups):
    return abs(ours / sum(len(group) * np.var(group) for group in groups) - 1) < 1e-9


class Models:
    """Each library's estimator at the same centers, fitted by the first call for it."""

    def __init__(self, start):
        self.start, self.fitted = start, {}

    def __getitem__(self, library):
        if library not in self.fitted:
            estimator = import_module(library).KMeans(len(self.start), init=self.start)
            self.fitted[library] = estimator.fit(self.start.repeat(2, axis=0))
        return self.fitted[library]


def with_models(k, X):
    return X, Models(with_start(k, X)[1])


def with_fitted(k, X):
    """For documents of which many share no word with any of k others, and so would tie."""
    return X, Models(shoal.fit_kmeans(X, k, random_state=0).centers)


def ask(library, method, X, models):
    return getattr(models[library], method)(X)


def nearly_all_agree(ours, theirs):
    """The peers subtract squares, which rounds small distances and settles near ties otherwise."""
    return np.isclose(ours, theirs, rtol=1e-3, atol=1e-2).mean() > 0.999


def no_higher(ours, theirs):
    return ours <= theirs * (1 + 1e-6)


SPARSE_PEERS = {"scikit-learn": scikit_learn, "intelex": intelex}
PEERS = {**SPARSE_PEERS, "faiss": faiss_kmeans}


def same_start(data, n, d, k, goal, peers=PEERS):
    job = f"k-means, same start, k {k}"
    return Row(job, data, n, d, goal, ours, peers, same_cost, partial(with_start, k))


def medians(data, n, d, k):
    job, peers = f"k-medians, same start, k {k}", {"pyclustering": pyclustering}
    return Row(job, data, n, d, 2, our_medians, peers, same_medians, partial(with_start, k))


def default(data, n, d, k):
    peers = {"scikit-learn, 10 restarts": ten_restarts, "intelex, 10 restarts": ten_by_intelex}
    job = f"k-means, default, k {k}"
    return Row(job, data, n, d, 2, our_default, peers, no_higher, partial(with_k, k))


def one_column(data, n, k):
    job, peers = f"k-means, optimal, k {k}", {"ckmeans": ckmeans}
    return Row(job, data, n, 1, 2, our_default, peers, same_optimum, partial(with_k, k))


def new_rows(method, data, n, d, k, prepare=with_models):
    libraries = {"scikit-learn": "sklearn.cluster", "intelex": "sklearnex.cluster"}
    peers = {name: partial(ask, library, method) for name, library in libraries.items()}
    job, side = f"k-means, {method}, k {k}", partial(ask, "shoal", method)
    return Row(job, data, n, d, 2, side, peers, nearly_all_agree, partial(prepare, k))


ROWS = [
    *with_variants(same_start(inputs.blobs, 10**6, 3, 50, 5), (inputs.heavy_tails, inputs.uniform)),
    *with_variants(
        same_start(inputs.blobs, 200_000, 12, 40, 3), (inputs.duplicates, inputs.uniform)
    ),
    *with_variants(
        same_start(float32_embeddings, 100_000, 64, 100, 3), (inputs.sorted_rows, inputs.uniform)
    ),
    *with_variants(medians(inputs.blobs, 30_000, 8, 20), (inputs.heavy_tails, inputs.uniform)),
    *with_variants(default(inputs.blobs, 100_000, 3, 50)),
    *(
        replace(row, kind="unlike" if row.n > 1000 else "small")
        for row in (
            same_start(inputs.blobs, 100_000, 2, 1000, 2),
            same_start(float32_embeddings, 10_000, 768, 50, 2),
            same_start(sparse_text, 20_000, 30_000, 20, 2, SPARSE_PEERS),
            default(inputs.blobs, 100_000, 12, 8),
            default(float32_embeddings, 20_000, 64, 100),
            default(sparse_text, 20_000, 30_000, 20),
            default(sparse_text, 1000, 30_000, 20),
            default(inputs.sorted_rows, 1000, 40, 20),
            default(real.digits, 1797, 64, 10),
            same_start(inputs.uniform, 300_000, 2, 2, 2),
            same_start(inputs.slow_spectrum, 1000, 768, 50, 2),
            one_column(inputs.uniform, 200_000, 8),
            one_column(inputs.blobs, 1000, 8),
            new_rows("predict", inputs.blobs, 1000, 12, 8),
            new_rows("predict", float32_embeddings, 50_000, 64, 100),
            new_rows("predict", inputs.slow_spectrum, 10_000, 768, 8),
            new_rows("predict", sparse_text, 20_000, 30_000, 20),
            new_rows("predict", unsorted_text, 20_000, 30_000, 20),
            new_rows("transform", float32_embeddings, 50_000, 64, 100),
            new_rows("score", inputs.uniform, 300_000, 2, 2),
        )
    ),
]
if real.IS_PRESENT:
    ROWS += [
        replace(same_start(real.housing, 20_640, 9, 20, 2), kind="unlike"),
        replace(same_start(real.classic3, 3891, 4303, 3, 2, SPARSE_PEERS), kind="unlike"),
        replace(new_rows("predict", real.classic3, 3891, 4303, 3, with_fitted), kind="unlike"),
    ]
