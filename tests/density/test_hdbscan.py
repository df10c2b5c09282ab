import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import block_diag, csr_array, csr_matrix
from sklearn import cluster

import shoal
from shoal.metrics import adjusted_rand_score
from tests.cases import KINDS, make_case, tied_points
from tests.reference.distances import distance_matrix
from tests.reference.hdbscan import hdbscan


def column(*values):
    return np.array(values, float)[:, None]


def blobs(seed, n=400):
    rng = np.random.default_rng(seed)
    spreads = rng.uniform(0.2, 1.5, (6, 1))
    member = rng.integers(6, size=n)
    return rng.uniform(0, 15, (6, 2))[member] + spreads[member] * rng.normal(size=(n, 2))


def assert_same_clusters(labels, expected):
    assert_array_equal(labels < 0, expected < 0)
    assert adjusted_rand_score(labels, expected) == 1


@pytest.mark.twin
@pytest.mark.parametrize("kind", KINDS)
def test_matches_the_definition(kind):
    for seed in range(4):
        case = make_case(kind, seed, most_rows=150)
        size, k = 2 + seed, min(1 + seed * 3 % 5, len(case.distances))
        model = shoal.HDBSCAN(size, k, **case.options).fit(case.X)
        labels, probabilities, scores = hdbscan(case.distances, size, k)
        assert_array_equal(model.labels_, labels)
        assert_allclose(model.probabilities_, probabilities, atol=1e-12)
        assert_allclose(model.outlier_scores_, scores, atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"allow_single_cluster": True, "min_cluster_size": 150},
        {"max_cluster_size": 60},
        {"alpha": 0.7},
        {"metric": "cosine"},
        {"store_centers": "both"},
    ],
)
def test_agrees_with_scikit_learn_where_no_edges_tie(options):
    for seed in range(4):
        options = {"min_cluster_size": 8, "min_samples": 1 + seed % 2, "copy": True} | options
        X = blobs(seed)
        ours, theirs = shoal.HDBSCAN(**options).fit(X), cluster.HDBSCAN(**options).fit(X)
        assert_same_clusters(ours.labels_, theirs.labels_)
        assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-4)
        assert_same_clusters(ours.dbscan_clustering(0.4), theirs.dbscan_clustering(0.4))
        if "store_centers" in options:
            assert_allclose(np.sort(ours.centroids_, 0), np.sort(theirs.centroids_, 0))
            assert_allclose(np.sort(ours.medoids_, 0), np.sort(theirs.medoids_, 0))


@pytest.mark.parametrize("epsilon", [0.3, 0.6, 1.0, 9.0])
def test_clusters_that_part_below_epsilon_stay_together(epsilon):
    X = blobs(3, 300)
    labels = shoal.HDBSCAN(4, 3, cluster_selection_epsilon=epsilon).fit_predict(X)
    assert_array_equal(labels, hdbscan(distance_matrix(X), 4, 3, epsilon)[0])


def test_a_single_cluster_keeps_the_rows_within_epsilon():
    model = shoal.HDBSCAN(3, 2, cluster_selection_epsilon=5, allow_single_cluster=True)
    assert model.fit_predict(column(0, 1, 2, 6, 7, 8, 50)).tolist() == [0] * 6 + [-1]
    assert model.predict(column(12, 14, 51)).tolist() == [0, -1, -1]


def test_ties_move_only_a_few_points_from_scikit_learn():
    X = blobs(0, 2000)
    theirs = cluster.HDBSCAN(20, copy=True).fit_predict(X)
    assert adjusted_rand_score(shoal.HDBSCAN(20).fit_predict(X), theirs) > 0.99


@pytest.mark.twin
def test_a_weight_counts_as_copies():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, weights = tied_points(rng, 80, 2), rng.choice([0, 1, 1, 2, 7], 80)
        options = {"min_cluster_size": 2 + seed % 6, "min_samples": 1 + seed % 9}
        model = shoal.HDBSCAN(**options).fit(X, sample_weight=weights)
        copies = shoal.HDBSCAN(**options).fit(X.repeat(weights, axis=0))
        assert_same_clusters(model.labels_.repeat(weights), copies.labels_)
        assert_allclose(model.probabilities_.repeat(weights), copies.probabilities_)
        assert_allclose(model.outlier_scores_.repeat(weights), copies.outlier_scores_, atol=1e-12)
        cut = model.dbscan_clustering(1.0, 3).repeat(weights)
        assert_same_clusters(cut, copies.dbscan_clustering(1.0, 3))
        assert_array_equal(model.labels_[weights == 0], model.predict(X)[weights == 0])


def test_row_order_only_reorders_the_result():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, order = tied_points(rng, 300, 2), rng.permutation(300)
        first, second = shoal.fit_hdbscan(X), shoal.fit_hdbscan(X[order])
        assert_same_clusters(first.labels[order], second.labels)
        assert_array_equal(first.probabilities[order], second.probabilities)


def test_equal_edges_are_removed_together():
    labels = shoal.HDBSCAN(3, 2).fit_predict(column(0, 1, 2, 7, 12, 13, 14))
    assert labels.tolist() == [0, 0, 0, -1, 1, 1, 1]


def test_duplicates():
    model = shoal.HDBSCAN(3, 3).fit(column(0, 0, 0, 0, 1, 9, 9, 9, 9, 10))
    assert model.labels_.tolist() == [0] * 5 + [1] * 5
    assert model.probabilities_.tolist() == [1, 1, 1, 1, 0] * 2
    assert model.outlier_scores_.tolist() == [0, 0, 0, 0, 1] * 2


def test_given_distances_in_any_form():
    distances = distance_matrix(column(0, 1, 3, 20, 22, 23))
    for X in (csr_matrix(distances), distances.astype(int), distances.astype(np.float32)):
        assert shoal.HDBSCAN(3, 3, metric="precomputed").fit_predict(X).tolist() == [
            0,
            0,
            0,
            1,
            1,
            1,
        ]
    triangles = csr_array(block_diag([csr_array(1 - np.eye(3))] * 2))
    labels = shoal.HDBSCAN(3, 2, metric="precomputed").fit_predict(triangles)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_predict():
    X = column(0, 1, 2, 3, 9, 10, 11, 12, 100, 101, 102, 103)
    model = shoal.HDBSCAN(4, 2, cluster_selection_epsilon=20).fit(X)
    assert model.labels_.tolist() == [0] * 8 + [1] * 4
    assert model.predict(column(1.5, 10.5, 101.5, 1000)).tolist() == [0, 0, 1, -1]


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_predict_gives_the_fitted_rows_their_labels(metric):
    X = blobs(1) if metric == "euclidean" else distance_matrix(blobs(1))
    model = shoal.HDBSCAN(10, metric=metric).fit(X)
    assert_array_equal(model.predict(X), model.labels_)


def test_condensed_tree():
    tree = shoal.HDBSCAN(3, 2).fit(column(0, 1, 2, 7, 12, 13, 14)).condensed_tree_
    assert tree[:2].tolist() == [(7, 8, 0.2, 3), (7, 9, 0.2, 3)]
    assert tree[tree["child"] == 3].tolist() == [(7, 3, 0.2, 1)]
    assert tree["lambda_val"][tree["parent"] > 7].tolist() == [1] * 6


def test_rows_with_nan_or_infinity_are_labeled_as_such():
    X = blobs(2)
    clean = shoal.HDBSCAN().fit(X[2:])
    X[0, 0], X[1, 1] = np.nan, np.inf
    model = shoal.HDBSCAN().fit(X)
    assert_array_equal(model.labels_, [-3, -2, *clean.labels_])
    assert_array_equal(model.probabilities_, [0, 0, *clean.probabilities_])
    assert_array_equal(model.predict(X[:3]), model.labels_[:3])


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[3, 4]], {}, "1 sample"),
        ([[3], [4]], {}, "min_samples is 5"),
        ([[np.nan]] * 9, {}, "NaN at row 0"),
        ([[3], [4]], {"min_cluster_size": 1}, "at least 2"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "row 0, column 1 holds 1"),
        ([[0, -1], [-1, 0]], {"metric": "precomputed"}, "-1 at row 0, column 1"),
        ([[0, 1], [np.nan, 0]], {"metric": "precomputed"}, "NaN at row 1, column 0"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        shoal.HDBSCAN(**options).fit(X)
