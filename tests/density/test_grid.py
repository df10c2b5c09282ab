import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

from shoal.density.grid.fit import fit_grid
from tests.reference import grids as naive
from tests.shapes import labeled_shapes


@pytest.mark.twin
@pytest.mark.parametrize("adjacency", ["corner", "face"])
@pytest.mark.parametrize("seed", range(30))
def test_matches_a_dense_array_of_cells(seed, adjacency):
    rng = np.random.default_rng(seed)
    d, size, least = 1 + seed % 4, rng.choice([0.3, 1, 2]), int(rng.integers(1, 5))
    X = rng.integers(-60 // d**2, 60 // d**2, (rng.integers(1, 200), d)) / 2
    weights = rng.integers(1, 4, len(X)) if seed % 3 else None
    found = fit_grid(X, size, min_samples=least, adjacency=adjacency, sample_weight=weights)
    expected = naive.grid(X, size, least, adjacency == "corner", 1 if weights is None else weights)
    assert found.labels.tolist() == naive.numbered(expected)
    assert_array_equal(found.predict(X), found.labels)


@pytest.mark.twin
def test_the_table_of_cells_grows():
    X = np.random.default_rng(0).random((150_000, 2))
    expected = naive.grid(X, 0.002, 2, True, 1)
    assert fit_grid(X, 0.002, min_samples=2).labels.tolist() == naive.numbered(expected)


def test_tuned_settings_find_complex9(data_folder):
    X, classes = labeled_shapes(data_folder)["complex9"]
    found = fit_grid(X, 8, min_samples=1)
    assert np.count_nonzero(np.bincount(found.labels) > 5) == 9
    assert adjusted_rand_score(classes, found.labels) > 0.99


def test_indexes_beyond_any_integer_stay_apart():
    X = [[0, 0], [0.5, 0], [1e19, 0], [2e19, 0], [-1e19, 5], [100, 0]]
    assert fit_grid(X, 1, min_samples=2).labels.tolist() == [0, 0, -1, -1, -1, -1]
    # A step of one from 2**53 + 2 rounds to the next float.
    X = [[0], [2.0**53 + 2], [2.0**53 + 4]]
    assert fit_grid(X, 1, min_samples=1).labels.tolist() == [0, 1, 2]
    corners = 2.0**32 * np.eye(8)
    assert fit_grid(corners, 1, min_samples=1).labels.tolist() == list(range(8))


def test_predict_uses_the_fitted_cells():
    found = fit_grid([[0], [0.5], [1.2], [10], [10.5]], 1, min_samples=2)
    assert found.predict([[0.9], [1.1], [10.2], [-0.1], [1e308]]).tolist() == [0, -1, 1, -1, -1]
    assert fit_grid([[0]], 1, min_samples=2).predict([[0]]).tolist() == [-1]


def test_automatic_sizes_at_the_limits_of_floats_and_of_rows():
    assert fit_grid([[1e308], [-1e308], [0], [1]]).labels.tolist() == [0, 1, 2, 2]
    assert fit_grid([[0], [5e-324]]).n_clusters == 1
    assert fit_grid([[0], [1], [10], [11]]).labels.tolist() == [0, 0, 1, 1]


def test_three_thirds_make_one():
    assert not fit_grid(np.zeros((3, 1)), 1, min_samples=1, sample_weight=1 / 3).labels.any()


def test_stray_rows_are_no_clusters_by_default():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((100, 2)), rng.random((100, 2)) + 3, [[9, 0], [0, 9]]])
    assert fit_grid(X).labels.tolist() == [0] * 100 + [1] * 100 + [-1, -1]


def test_too_many_columns_are_refused_but_constant_ones_do_not_count():
    X = np.random.default_rng(0).random((50, 11))
    with pytest.raises(ValueError, match=r"at most 10 columns.*CLIQUE"):
        fit_grid(X)
    X[:, 2:] = 7
    assert_array_equal(fit_grid(X).labels, fit_grid(X[:, :2]).labels)


@pytest.mark.parametrize(
    "options",
    [
        {"cell_size": -1},
        {"cell_size": 1e-320},
        {"min_samples": 0},
        {"adjacency": "edge"},
        {"metric": "cosine"},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit_grid([[0], [1]], **options)


@pytest.mark.twin
@pytest.mark.parametrize(("d", "n", "spread"), [(4, 9000, 8), (5, 900, 40), (10, 900, 1.2)])
def test_cells_in_many_columns_touch_as_their_indexes_say(d, n, spread):
    X = np.floor(spread * np.random.default_rng(d).standard_t(2, (n, d)))
    X[: n // 3] = np.floor(X[: n // 3] / spread)
    ones, others = KDTree(X).query_pairs(1, p=np.inf, output_type="ndarray").T
    graph = coo_array((np.ones(len(ones)), (ones, others)), (n, n))
    expected = connected_components(graph, directed=False)[1]
    assert fit_grid(X, 1, min_samples=1).labels.tolist() == naive.numbered(expected)
