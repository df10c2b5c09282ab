"""What code written for scikit-learn relies on. `tools/drop_in.py` runs the peers' own tests."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array, csr_matrix
from scipy.spatial.distance import cdist, pdist, squareform

import shoal
from shoal import metrics

GROUPS = np.arange(60) % 3
POINTS = 20 * np.eye(3, 2)[GROUPS] + np.random.default_rng(0).normal(size=(60, 2))

SEARCHES = {"algorithm": ("ball_tree", "kdtree"), "leaf_size": (1, 0)}
MEMORY = {"memory": (joblib.Memory(), 5)}
SWITCH, VERBOSE = (np.False_, "no"), {"verbose": (np.False_, -1)}
GOOD_AND_BAD = {
    "DBSCAN": SEARCHES,
    "HDBSCAN": {**SEARCHES, "copy": ("warn", None), "allow_single_cluster": SWITCH},
    "OPTICS": {**SEARCHES, **MEMORY, "predecessor_correction": SWITCH},
    "LocalOutlierFactor": SEARCHES,
    "KMeans": {"algorithm": ("elkan", "full"), "copy_x": SWITCH, **VERBOSE},
    "AgglomerativeClustering": {**MEMORY, "compute_full_tree": SWITCH, "compute_distances": SWITCH},
    "GaussianMixture": {"warm_start": SWITCH, **VERBOSE},
    "MDS": VERBOSE,
}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in GOOD_AND_BAD.items() for name in names]
)
def test_a_value_that_scikit_learn_refuses_is_refused(kind, name):
    good, bad = (getattr(shoal, kind)(**{name: value}) for value in GOOD_AND_BAD[kind][name])
    assert good.fit(POINTS).n_features_in_ == 2
    with pytest.raises(ValueError, match=f"^{name} must be"):
        bad.fit(POINTS)


def test_the_dbscan_function_refuses_an_unknown_algorithm():
    with pytest.raises(ValueError, match="algorithm must be"):
        shoal.dbscan(POINTS, algorithm="kdtree")


@pytest.mark.parametrize("form", [csr_matrix, coo_array])
@pytest.mark.parametrize("n_empty_columns", [0, 40])
def test_hdbscan_labels_sparse_rows_with_nan_or_infinity(form, n_empty_columns):
    X = np.pad(POINTS, [(0, 0), (0, n_empty_columns)])
    X[0, 0], X[1, 1], X[2, :2] = np.nan, -np.inf, (np.inf, np.nan)
    given = form(X)
    model = shoal.HDBSCAN().fit(given)
    assert_array_equal(model.labels_, [-3, -2, -3, *GROUPS[3:]])
    assert_array_equal(model.predict(form(X[:6])), model.labels_[:6])
    assert_array_equal(given.toarray(), X)


def test_hdbscan_reads_an_infinite_distance_as_no_edge():
    # The copies show that a distance of zero stays an edge.
    line = np.array([0, 0, 0, 5, 6, 7, 9.0])[:, None]
    D = cdist(line, line)
    D[:3, 3:] = D[3:, :3] = D[6, :6] = D[:6, 6] = np.inf
    model = shoal.HDBSCAN(3, 2, metric="precomputed").fit(D)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert model.predict([D[1], D[4], np.full(7, np.inf)]).tolist() == [0, 1, -1]
    D[3, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3, column 4"):
        model.fit(D)


@pytest.mark.parametrize("measure", [metrics.silhouette_samples, metrics.dunn_score])
def test_measures_take_a_full_matrix_made_sparse_though_copies_lose_their_zeros(measure):
    rows = [*range(12), 0, 0, 4]
    D, labels = cdist(POINTS[rows], POINTS[rows]), GROUPS[rows]
    expected = measure(D, labels, metric="precomputed")
    assert_allclose(measure(csr_array(D), labels, metric="precomputed"), expected)
    D[1, 2] = D[2, 1] = 0
    with pytest.raises(ValueError, match="every pair"):
        measure(csr_array(D), labels, metric="precomputed")


def test_the_silhouette_takes_working_memory():
    expected = metrics.silhouette_samples(POINTS, GROUPS)
    assert_array_equal(metrics.silhouette_samples(POINTS, GROUPS, working_memory=16), expected)
    score = metrics.silhouette_score(POINTS, GROUPS, working_memory=16)
    assert score == pytest.approx(expected.mean())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "fit",
    [
        lambda D: shoal.AgglomerativeClustering(metric="precomputed").fit(D).distances_,
        lambda D: shoal.linkage(squareform(D), "average"),
        lambda D: shoal.HDBSCAN(metric="precomputed").fit(D).probabilities_,
        lambda D: shoal.HDBSCAN(metric="precomputed").fit(np.where(D > 0.5, np.inf, D)).labels_,
        lambda D: shoal.MDS(metric="precomputed").fit_transform(D),
        lambda D: shoal.ClassicalMDS(metric="precomputed").fit_transform(D),
    ],
)
def test_a_zero_distance_that_was_rounded_below_zero_is_zero(fit, dtype):
    D = squareform(pdist(POINTS[[0, *range(30)]]) / 30).astype(dtype)
    expected = fit(D)
    D[0, 1] = D[1, 0] = -2 * np.finfo(dtype).eps
    assert_array_equal(fit(D), expected)
    assert D[0, 1] < 0
    D[0, 1] = D[1, 0] = -0.001
    # The bound shrinks with the unit.
    for scale in 1, 1e-6:
        with pytest.raises(ValueError, match="Negative values"):
            fit(D * scale)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_enough_local_trials_find_the_best_next_seed(form):
    costs = cdist(POINTS, POINTS, "sqeuclidean")

    def is_best(n_trials, seed=0):
        options = {"n_local_trials": n_trials, "random_state": seed}
        first, second = shoal.kmeans_plusplus(form(POINTS), 2, **options)[1]
        return second == np.minimum(costs, costs[first]).sum(axis=1).argmin()

    assert all(is_best(999, seed) for seed in range(10))
    assert sum(is_best(1, seed) for seed in range(10)) < 3
    for count in 0, 10**12:
        with pytest.raises(ValueError, match="n_local_trials"):
            is_best(count)


def test_squared_norms_are_checked_and_change_no_seed():
    norms = (POINTS**2).sum(axis=1)
    rows = shoal.kmeans_plusplus(POINTS, 3, x_squared_norms=norms, random_state=0)[1]
    assert_array_equal(rows, shoal.kmeans_plusplus(POINTS, 3, random_state=0)[1])
    with pytest.raises(ValueError, match="x_squared_norms"):
        shoal.kmeans_plusplus(POINTS, 3, x_squared_norms=norms[1:])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_seeds_have_the_type_of_the_input(form, dtype):
    X = POINTS.astype(dtype)
    seeds, rows = shoal.kmeans_plusplus(form(X), 3, random_state=0)
    assert_array_equal(seeds, X[rows], strict=True)
