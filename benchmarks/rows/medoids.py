"""Default k-medoids against FasterPAM, which needs the whole matrix of distances first."""

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants


def problem(k, is_given=False):
    def prepare(X):
        from scipy.spatial.distance import cdist

        return (cdist(X, X), k, "precomputed") if is_given else (X, k, "euclidean")

    return prepare


def ours(X, k, metric):
    return shoal.KMedoids(k, metric=metric, random_state=0).fit(X).inertia_


def fasterpam(X, k, metric):
    import kmedoids
    from sklearn.metrics import pairwise_distances

    distances = X if metric == "precomputed" else pairwise_distances(X)
    return kmedoids.fasterpam(distances, k, random_state=0).loss


def costs_as_little(ours, theirs):
    """Both end at a local optimum, and those of one input differ by a few tenths of a percent."""
    return ours <= 1.005 * theirs


def row(job, data, n, d, prepare, goal=4, kind="unlike"):
    return Row(job, data, n, d, goal, ours, {"kmedoids": fasterpam}, costs_as_little, prepare, kind)


NAMED = row("k-medoids, k 20", inputs.blobs, 10_000, 8, problem(20), kind="named")
ROWS = [
    *with_variants(NAMED, (inputs.heavy_tails, inputs.uniform, inputs.duplicates)),
    row("k-medoids, k 20", inputs.embeddings, 10_000, 128, problem(20)),
    row("k-medoids, k 500", inputs.blobs, 10_000, 8, problem(500)),
    row("k-medoids of given distances, k 20", inputs.blobs, 5000, 8, problem(20, True), goal=2),
]
