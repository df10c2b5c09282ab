"""Default k-medoids against FasterPAM, which needs the whole matrix of distances first."""

from functools import partial

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants


def problem(k, metric="euclidean"):
    def prepare(X):
        from scipy.spatial.distance import cdist

        return cdist(X, X) if metric == "precomputed" else X, k, metric

    return prepare


def ours(X, k, metric):
    return shoal.KMedoids(k, metric=metric, random_state=0).fit(X).inertia_


def fasterpam(X, k, metric):
    import kmedoids
    from sklearn.metrics import pairwise_distances

    distances = X if metric == "precomputed" else pairwise_distances(X, metric=metric)
    return kmedoids.fasterpam(distances, k, random_state=0).loss


def costs_as_little(ours, theirs):
    """Both end at a local optimum, and those of one input differ by a few tenths of a percent."""
    return ours <= 1.005 * theirs


def row(job, data, n, d, prepare, goal=4, kind="unlike"):
    return Row(job, data, n, d, goal, ours, {"kmedoids": fasterpam}, costs_as_little, prepare, kind)


def small(job, data, d, prepare):
    return row(job, data, 1000, d, prepare, goal=2, kind="small")


def with_model(metric, X):
    model = shoal.KMedoids(20, metric=metric, random_state=0).fit(X[:1000])
    return model, X[model.medoid_indices_], X


def our_labels(model, medoids, X):
    return model.predict(X)


def by_pairs(model, medoids, X):
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X, medoids, model.metric)


def nearest_by_pairs(model, medoids, X):
    return by_pairs(model, medoids, X).argmin(axis=1)


def our_distances(model, medoids, X):
    return model.transform(X)


def same_distances(ours, theirs):
    """scikit-learn subtracts squares, which rounds a distance near zero."""
    return np.allclose(ours, theirs, atol=1e-6)


def same_labels(ours, theirs):
    """Rounding may decide a tie the other way."""
    return (ours == theirs).mean() > 0.99


def predict(data, n, d, metric):
    job, peers = f"k-medoids, predict, {metric}", {"scikit-learn": nearest_by_pairs}
    return Row(
        job, data, n, d, 2, our_labels, peers, same_labels, partial(with_model, metric), "unlike"
    )


def transform(data, n, d, metric):
    job, peers = f"k-medoids, transform, {metric}", {"scikit-learn": by_pairs}
    sides = our_distances, peers, same_distances
    return Row(job, data, n, d, 2, *sides, partial(with_model, metric), "unlike")


GIVEN = "precomputed"
NAMED = row("k-medoids, k 20", inputs.blobs, 10_000, 8, problem(20), kind="named")
ROWS = [
    *with_variants(NAMED, (inputs.heavy_tails, inputs.uniform, inputs.duplicates)),
    row("k-medoids, k 20", inputs.embeddings, 10_000, 128, problem(20)),
    row("k-medoids, k 500", inputs.blobs, 10_000, 8, problem(500)),
    row("k-medoids of given distances, k 20", inputs.blobs, 5000, 8, problem(20, GIVEN), goal=2),
    row("k-medoids, Jaccard, k 20", inputs.bits, 2600, 256, problem(20, "jaccard"), goal=2),
    row("k-medoids, cosine, k 20", inputs.slow_spectrum, 5000, 768, problem(20, "cosine"), goal=2),
    row("k-medoids, cosine, k 20", inputs.sparse_text, 4000, 30_000, problem(20, "cosine"), goal=2),
    predict(inputs.blobs, 100_000, 12, "euclidean"),
    predict(inputs.blobs, 100_000, 12, "chebyshev"),
    predict(inputs.embeddings, 50_000, 40, "correlation"),
    predict(inputs.sparse_text, 20_000, 30_000, "cosine"),
    *(
        transform(inputs.sparse_text, 20_000, 30_000, metric)
        for metric in ("cosine", "euclidean", "manhattan")
    ),
    small("k-medoids of given distances, k 100", inputs.blobs, 8, problem(100, GIVEN)),
    small("k-medoids, k 500", inputs.blobs, 8, problem(500)),
    small("k-medoids, k 20", inputs.embeddings, 768, problem(20)),
    small("k-medoids, Manhattan, k 20", inputs.sorted_rows, 40, problem(20, "manhattan")),
]
