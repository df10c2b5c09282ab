"""The measures that read distances, against their definitions on every backing."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics as sklearn_metrics

import shoal
from shoal import metrics
from tests.cases import KINDS, make_case
from tests.reference import metrics as reference
from tests.reference.distances import distance_matrix

COMPLETE_KINDS = [kind for kind in KINDS if "graph" not in kind]
LINE, HALVES = np.array([[0.0], [1], [10], [11]]), [0, 0, 1, 1]


def labeled_cases(kind):
    """Input, its keywords, its distances, and labels that mostly follow the data."""
    for seed in range(6):
        X, options, D, *_ = make_case(kind, seed, most_rows=300)
        # Near zero, SciPy's cosine is mostly rounding.
        is_angle = options["metric"] in ("cosine", "correlation")
        if len(D) < 6 or (is_angle and np.median(D) < 1e-5):
            continue
        if is_angle:
            D = np.where(D > 1e-15, D, 0)
        if kind in ("given square", "given asymmetric"):
            X = D
        rng = np.random.default_rng(seed)
        seeds = rng.choice(len(D), rng.choice([2, 3, len(D) // 2]), replace=False)
        labels = D[:, seeds].argmin(axis=1) - 1
        if seed % 2 or len(set(labels)) < 2:
            labels[:4] = 0, 0, 1, 1
        yield X, {"metric": options["metric"], **options.get("metric_params", {})}, D, labels


@pytest.mark.twin
@pytest.mark.parametrize("kind", [*COMPLETE_KINDS, "given asymmetric"])
def test_silhouettes_follow_the_definition(kind):
    for X, options, D, labels in labeled_cases(kind):
        if options["metric"] in ("cosine", "correlation"):
            labels = np.arange(len(D)) % 3 - 1
        found = metrics.silhouette_samples(X, labels, **options)
        assert_allclose(found, reference.silhouettes(D, labels), atol=1e-7)
        kept = labels >= 0
        if 1 < len(set(labels[kept])) < kept.sum():
            found = metrics.silhouette_samples(X, labels, noise="exclude", **options)
            expected = reference.silhouettes(D[np.ix_(kept, kept)], labels[kept])
            assert_allclose(found[kept], expected, atol=1e-7)
            assert not found[~kept].any()


@pytest.mark.twin
@pytest.mark.parametrize("kind", COMPLETE_KINDS)
def test_dunn_follows_the_definition(kind):
    for X, options, D, labels in labeled_cases(kind):
        expected = reference.dunn(D, labels)
        assert metrics.dunn_score(X, labels, **options) == pytest.approx(expected, rel=1e-12)


@pytest.mark.twin
@pytest.mark.parametrize("d", [1, 2, 9])
def test_dunn_prunes_large_clusters_safely(d):
    rng = np.random.default_rng(d)
    ball = rng.normal(size=(900, d))
    for X in ball, rng.random((900, d)), ball / np.linalg.norm(ball, axis=1, keepdims=True):
        labels = np.arange(900) // 600
        X = X + 20 * labels[:, None]
        assert metrics.dunn_score(X, labels) == reference.dunn(cdist(X, X), labels)


@pytest.mark.twin
@pytest.mark.parametrize("kind", COMPLETE_KINDS)
def test_cophenetic_correlation_is_scipys(kind):
    methods = "single", "average", "centroid", "complete", "median", "ward"
    for method, (X, options, D, _) in zip(methods, labeled_cases(kind), strict=False):
        condensed = squareform(D, checks=False)
        Z = linkage(condensed, method)
        if min(np.ptp(Z[:, 2]), np.ptp(condensed)) > 1e-9:
            found = metrics.cophenetic_correlation(Z, X, **options)
            assert found == pytest.approx(cophenet(Z, condensed)[0], abs=1e-7)


@pytest.mark.twin
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "metric",
    ["euclidean", "sqeuclidean", "manhattan", "cosine", "geographic", "canberra", "precomputed"],
)
def test_dbcv_follows_the_definition(metric, seed):
    rng = np.random.default_rng(seed)
    labels = np.append(rng.integers(-1, [2, 4, 60][seed % 3], 200), 99)
    d = 2 if metric == "geographic" else seed + 2
    X = rng.normal(size=(100, d))[labels] * 3 + rng.normal(size=(201, d))
    # Copies, within clusters and across them.
    X[:30] = X[30:60]
    D = distance_matrix(X, metric.replace("precomputed", "euclidean"))
    D[D < 1e-15] = 0
    X = D if metric == "precomputed" else X
    for ties in "lowest", "earliest":
        found = metrics.dbcv_score(X, labels, metric=metric, n_features=d, ties=ties)
        assert found == pytest.approx(reference.dbcv(D, labels, d, ties), abs=1e-8)


@pytest.mark.twin
def test_dbcv_with_a_pile_that_two_clusters_share():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((1200, 2)), rng.normal(size=(60, 2))])
    labels = np.arange(len(X)) % 3
    X[labels == 0] *= 9
    assert metrics.dbcv_score(X, labels) == pytest.approx(reference.dbcv(cdist(X, X), labels, 2))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_dbcv_takes_high_powers_at_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(40, 400))
    X[20:] += 5
    assert metrics.dbcv_score(X * scale, np.arange(40) // 20) == pytest.approx(0.7324, abs=5e-5)


def test_noise_lowers_dbcv():
    X = np.vstack([LINE, [[5], [6], [30], [40]]])
    assert metrics.dbcv_score(X, [*HALVES, -1, -1, -1, 7]) == metrics.dbcv_score(LINE, HALVES) / 2


@pytest.mark.parametrize(
    "X",
    [
        LINE + 1e9,
        (LINE + 1.6e7).astype(np.float32),
        LINE * 1e200,
        LINE * 1e-200,
        (LINE * 20).astype(np.uint8),
        LINE.tolist(),
        csr_array(np.hstack([LINE + 1e9, np.zeros((4, 40))])),
    ],
)
def test_silhouettes_ignore_offset_scale_and_form(X):
    assert_allclose(metrics.silhouette_samples(X, HALVES), [19 / 21, 17 / 19, 17 / 19, 19 / 21])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_identical_rows_score_zero(metric):
    for measure in metrics.silhouette_score, metrics.dunn_score, metrics.dbcv_score:
        assert measure(np.ones((6, 2)), [0, 0, 0, 1, 1, 1], metric=metric) == 0


def test_silhouette_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(2500, 3)), rng.choice(["a", "b", "-1"], 2500, p=[0.8, 0.1, 0.1])
    for options in {}, {"sample_size": 200, "random_state": 3}:
        expected = sklearn_metrics.silhouette_score(X, labels, **options)
        assert metrics.silhouette_score(X, labels, **options) == pytest.approx(expected)


def test_ruspini_has_its_published_silhouette(data_folder):
    X = np.loadtxt(data_folder / "medoids/ruspini.csv", delimiter=",", skiprows=1)
    labels = cdist(X, X[[9, 31, 51, 69]]).argmin(axis=1)
    assert metrics.silhouette_score(X, labels) == pytest.approx(0.737657, abs=5e-7)


def test_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(7000, 100)), rng.integers(5, size=7000)
    Z, results = linkage(X[:900]), []
    for n_jobs in 1, 2, 4:
        with shoal.threads(n_jobs):
            others = [
                metrics.dbcv_score(X[:900], labels[:900]),
                metrics.cophenetic_correlation(Z, X[:900]),
                metrics.davies_bouldin_score(X, labels),
            ]
            results.append(np.append(metrics.silhouette_samples(X, labels), others))
    assert_array_equal(results[1:], results[:2])


def test_silhouette_memory_is_linear_however_many_clusters():
    X = np.random.default_rng(0).random((10_000, 2))
    metrics.silhouette_score(LINE, HALVES)
    tracemalloc.start()
    metrics.silhouette_score(X, np.arange(len(X)) // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * len(X)


@pytest.mark.parametrize(
    "measure",
    [
        metrics.silhouette_score,
        metrics.silhouette_samples,
        metrics.dunn_score,
        metrics.dbcv_score,
        metrics.calinski_harabasz_score,
        metrics.davies_bouldin_score,
    ],
)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 0, 0, 0], "at least 2 clusters"),
        ([0, 1, 2, 3], "at least 2 clusters"),
        ([0, 0, 1], "4 rows, but there are 3 labels"),
        ([0, 0, 1, np.nan], "NaN at row 3"),
        (["a", "a", None, "b"], "missing labels"),
    ],
)
def test_bad_labels_are_refused(measure, labels, message):
    with pytest.raises(ValueError, match=message):
        measure(LINE, labels)


def test_bad_distances_are_refused():
    D = cdist(LINE, LINE)
    with pytest.raises(ValueError, match="non-zero diagonal"):
        metrics.silhouette_score(11 - D, HALVES, metric="precomputed")
    with pytest.raises(ValueError, match="every pair"):
        metrics.silhouette_score(csr_array(D * (D < 5)), HALVES, metric="precomputed")
    with pytest.raises(ValueError, match="symmetric"):
        metrics.dunn_score(np.triu(D), HALVES, metric="precomputed")
    with pytest.raises(ValueError, match="n_features"):
        metrics.dbcv_score(D, HALVES, metric="precomputed")
    with pytest.raises(ValueError, match="row 0"):
        metrics.silhouette_score(LINE, HALVES, metric="cosine")
    whole = metrics.silhouette_score(csr_array(D), HALVES, metric="precomputed")
    assert whole == pytest.approx(metrics.silhouette_score(LINE, HALVES))


def test_bad_hierarchies_are_refused():
    Z = linkage(LINE)
    with pytest.raises(ValueError, match="shape"):
        metrics.cophenetic_correlation(Z, LINE[:3])
    for wrong in Z[::-1], Z[[0, 0, 2]], Z + 0.5:
        with pytest.raises(ValueError, match="no linkage matrix"):
            metrics.cophenetic_correlation(wrong, LINE)
    with pytest.raises(ValueError, match="distances are equal"):
        metrics.cophenetic_correlation(Z, pdist(np.eye(4)))
    with pytest.raises(ValueError, match="one height"):
        metrics.cophenetic_correlation(linkage(pdist(np.eye(4))), LINE)
