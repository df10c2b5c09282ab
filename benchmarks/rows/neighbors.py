"""The methods that rest on neighbor searches, each on many shapes of input and metrics."""

from functools import partial

import numpy as np

import shoal
from benchmarks import inputs, real
from benchmarks.row import Row

# The input, its rows and columns, the metric, and the number of neighbors.
CASES = [
    (inputs.blobs, 30_000, 1, "euclidean", 10),
    (inputs.blobs, 30_000, 3, "euclidean", 2),
    (inputs.blobs, 30_000, 3, "euclidean", 500),
    (inputs.pandas_frame, 30_000, 4, "euclidean", 10),
    (inputs.uniform, 15_000, 12, "euclidean", 10),
    (inputs.ratings, 15_000, 12, "euclidean", 10),
    (inputs.heavy_tails, 10_000, 40, "euclidean", 10),
    (inputs.uniform, 10_000, 40, "euclidean", 10),
    (inputs.duplicates, 10_000, 40, "euclidean", 10),
    (inputs.embeddings, 10_000, 40, "euclidean", 500),
    (inputs.uniform, 4000, 768, "euclidean", 10),
    (inputs.slow_spectrum, 5000, 768, "euclidean", 10),
    (inputs.slow_spectrum, 5000, 384, "cosine", 10),
    (inputs.embeddings, 8000, 40, "correlation", 10),
    (inputs.heavy_tails, 10_000, 12, "manhattan", 10),
    (inputs.embeddings, 5000, 128, "manhattan", 10),
    (inputs.uniform, 10_000, 12, "chebyshev", 10),
    (inputs.embeddings, 3000, 12, "minkowski", 10),
    (inputs.embeddings, 4000, 12, "canberra", 10),
    (inputs.blobs, 10_000, 4, "canberra", 10),
    (inputs.blobs, 10_000, 4, "braycurtis", 10),
    (inputs.blobs, 10_000, 4, "mahalanobis", 10),
    (inputs.bits, 2000, 128, "dice", 10),
    (inputs.ratings, 5000, 40, "hamming", 10),
    (inputs.bits, 3000, 512, "jaccard", 10),
    (inputs.blobs, 5000, 3, "precomputed", 10),
    (inputs.sparse_text, 5000, 30_000, "euclidean", 10),
    (inputs.sparse_text, 5000, 30_000, "cosine", 10),
    (real.digits, 1797, 64, "euclidean", 10),
]
if real.IS_PRESENT:
    CASES += [
        (real.earthquakes, 23_412, 2, "haversine", 10),
        (real.housing, 20_640, 9, "euclidean", 10),
        (real.cardio, 1831, 21, "euclidean", 10),
        (real.classic3, 3891, 4303, "cosine", 10),
    ]


def plain(metric, k, X):
    if metric == "precomputed":
        from scipy.spatial.distance import cdist

        X = cdist(X, X)
    if metric == "braycurtis":
        # It is meant for amounts, and scikit-learn has two readings of negative ones.
        X = np.abs(X)
    if metric == "mahalanobis":
        return X, k, {"metric": metric, "metric_params": {"VI": np.linalg.inv(np.cov(X.T))}}
    return X, k, {"metric": metric} | ({"p": 3} if metric == "minkowski" else {})


def with_eps(metric, k, X):
    X, k, settings = plain(metric, k, X)
    # Just past a distance, so that no peer's rounding decides a tie.
    eps = np.quantile(shoal.k_distances(X, k, **settings), 0.9) * (1 + 1e-6) + 1e-9
    return X, k, settings | {"eps": float(eps)}


def estimator(library, name):
    from importlib import import_module

    return getattr(import_module(library), name)


def jobs(library, settings):
    """scikit-learn's threads share one buffer for this distance, which then comes out wrong."""
    return 1 if library != "shoal" and settings["metric"] == "mahalanobis" else -1


def dbscan(library, X, k, settings):
    model = estimator(library, "DBSCAN")(min_samples=k, n_jobs=jobs(library, settings), **settings)
    model.fit(X)
    return model.labels_[model.core_sample_indices_]


def dbscan_package(X, k, settings):
    estimator("dbscan", "DBSCAN")(np.ascontiguousarray(X, float), settings["eps"], k)


def hdbscan(library, X, k, settings):
    if "p" in settings:
        settings = {"metric": settings["metric"], "metric_params": {"p": settings["p"]}}
    model = estimator(library, "HDBSCAN")(max(k, 5), min_samples=k, copy=True, **settings).fit(X)
    if library == "shoal":
        return model.result_.edges.weights
    return model._single_linkage_tree_["value"]


def hdbscan_by_all_pairs(X, k, settings):
    return hdbscan("sklearn.cluster", X, k, settings | {"algorithm": "brute"})


def hdbscan_rs(X, k, settings):
    model = estimator("hdbscan_rs", "HDBSCAN")(max(k, 5), min_samples=k, **settings)
    model.fit_predict(np.ascontiguousarray(X, float))


def single(library, X, k, settings):
    if library == "shoal":
        return shoal.linkage(X, "single", settings["metric"])[:, 2]
    metric = {"manhattan": "cityblock", "chebyshev": "chebychev"}.get(settings["metric"])
    return estimator(library, "linkage_vector")(X, "single", metric or settings["metric"])[:, 2]


def single_by_products(X, k, settings):
    """The quickest way for wide or sparse rows: a matrix product, and then fastcluster."""
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    distances = squareform(pairwise_distances(X, metric=settings["metric"]), checks=False)
    return estimator("fastcluster", "linkage")(distances, "single", preserve_input=False)[:, 2]


def quitefastmst(X, k, settings):
    return estimator("quitefastmst", "mst_euclid")(
        np.ascontiguousarray(X, np.result_type(np.asarray(X), np.float32))
    )[0]


def lof(library, X, k, settings):
    model = estimator(library, "LocalOutlierFactor")(k, n_jobs=jobs(library, settings), **settings)
    return model.fit(X).negative_outlier_factor_


def unchecked(function, *arguments):
    """For a peer that rounds in float32 or by matrix products, or that is known to be inexact."""
    function(*arguments)


def same_cores(ours, theirs):
    return theirs is None or np.array_equal(ours, theirs)


def same_heights(ours, theirs):
    return theirs is None or np.allclose(np.sort(ours), np.sort(theirs), 1e-4, 1e-6)


def same_factors(ours, theirs):
    """Tied neighbors may be chosen differently, which moves a factor by a little."""
    return theirs is None or np.median(np.abs(ours / theirs - 1)[theirs > -1e5]) < 0.01


def rows(data, n, d, metric, k, kind):
    is_sparse = data in (inputs.sparse_text, real.classic3)
    is_plain = metric == "euclidean" and not is_sparse
    is_wide = d > 16 and metric in ("euclidean", "cosine", "correlation")

    def row(job, ours, peers, check, prepare=plain):
        job += f", {metric}" * (metric != "euclidean") + f", {k} neighbors" * (k != 10)
        peers = {name: peer for name, peer in peers.items() if peer}
        return Row(job, data, n, d, 2, ours, peers, check, partial(prepare, metric, k), kind)

    peers = {
        "scikit-learn": partial(dbscan, "sklearn.cluster"),
        "intelex": is_plain and partial(unchecked, dbscan, "sklearnex.cluster"),
        "dbscan": is_plain and 2 <= d <= 20 and dbscan_package,
    }
    yield row("DBSCAN", partial(dbscan, "shoal"), peers, same_cores, with_eps)
    peers = {
        "scikit-learn": (n <= 10_000 or metric == "haversine")
        and partial(hdbscan, "sklearn.cluster"),
        "hdbscan-rs": metric in ("euclidean", "manhattan", "cosine", "precomputed")
        and not is_sparse
        and hdbscan_rs,
    }
    if metric == "braycurtis":
        # It breaks the triangle inequality, so a ball tree misses some neighbors.
        peers["scikit-learn"] = partial(unchecked, hdbscan, "sklearn.cluster")
        peers["scikit-learn, all pairs"] = hdbscan_by_all_pairs
    yield row("HDBSCAN", partial(hdbscan, "shoal"), peers, same_heights)
    peers = {
        "scikit-learn": partial(lof, "sklearn.neighbors"),
        "intelex": not is_sparse and partial(unchecked, lof, "sklearnex.neighbors"),
    }
    yield row("Local outlier factor", partial(lof, "shoal"), peers, same_factors)
    if k == 10 and metric not in ("haversine", "mahalanobis", "minkowski", "precomputed"):
        peers = {
            "fastcluster": (d == 1 or not (is_plain or is_wide)) and partial(single, "fastcluster"),
            "products and fastcluster": is_wide and partial(unchecked, single_by_products),
            "quitefastmst": is_plain and d > 1 and quitefastmst,
        }
        yield row("Single linkage", partial(single, "shoal"), peers, same_heights)


def as_graph(X):
    from sklearn.neighbors import kneighbors_graph

    return (
        kneighbors_graph(X, 25, mode="distance", include_self=True),
        20,
        {"metric": "precomputed"},
    )


def with_models(X):
    from sklearn.neighbors import LocalOutlierFactor

    ours, theirs = (
        kind(novelty=True, n_jobs=-1) for kind in (shoal.LocalOutlierFactor, LocalOutlierFactor)
    )
    return {"shoal": ours.fit(X[::2]), "scikit-learn": theirs.fit(X[::2])}, X[1::2]


def novelty(library, models, X):
    return models[library].score_samples(X)


def novelty_row(data, n, d):
    ours, peers = partial(novelty, "shoal"), {"scikit-learn": partial(novelty, "scikit-learn")}
    job = "Local outlier factor of new rows"
    return Row(job, data, n, d, 2, ours, peers, same_factors, with_models, "unlike")


ROWS = [
    Row(
        "Local outlier factor of a graph",
        *(inputs.blobs, 100_000, 3, 2, partial(lof, "shoal")),
        *({"scikit-learn": partial(lof, "sklearn.neighbors")}, same_factors, as_graph, "unlike"),
    ),
    novelty_row(inputs.blobs, 100_000, 3),
    novelty_row(inputs.slow_spectrum, 10_000, 384),
    novelty_row(inputs.sparse_text, 10_000, 30_000),
    *(row for case in CASES for row in rows(*case, "unlike")),
    *(row for data, _, *rest in CASES for row in rows(data, 1000, *rest, "small")),
]
