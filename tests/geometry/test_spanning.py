import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.spanning import sorted_edges, spanning_tree
from shoal.geometry.symmetry import require_symmetric
from tests.cases import KINDS, as_graph, make_case
from tests.geometry.indexed import INDEXED_KINDS, without_shortcuts_if_asked
from tests.reference.distances import distance_matrix
from tests.reference.hdbscan import spanning_weights

pytestmark = pytest.mark.twin


def assert_spans(space, distances, cores):
    matrix = np.maximum(distances, np.maximum.outer(cores, cores))
    sources, targets, weights = spanning_tree(space, cores)
    graph = coo_array((np.ones(len(weights)), (sources, targets)), matrix.shape)
    assert connected_components(graph, directed=False)[0] == 1
    assert_array_equal(weights, matrix[sources, targets])
    assert_array_equal(weights, spanning_weights(matrix))


@pytest.mark.parametrize("kind", KINDS + INDEXED_KINDS)
def test_weights_are_those_of_prim(kind, monkeypatch):
    kind = without_shortcuts_if_asked(kind, monkeypatch)
    for seed in range(8):
        case = make_case(kind, seed)
        cores = np.sort(case.distances)[:, min(seed % 4 * 2, len(case.distances) - 1)]
        assert_spans(make_space(case.X, **case.options), case.distances, cores)


@pytest.mark.parametrize(
    ("d", "metric"), [(2, "euclidean"), (30, "euclidean"), (30, "manhattan"), (2, "canberra")]
)
@pytest.mark.parametrize("route", ["usual", "indexed"])
def test_piles_and_rows_at_infinity(d, metric, route, monkeypatch):
    without_shortcuts_if_asked(route, monkeypatch)
    monkeypatch.setattr("shoal.geometry.blocks._TILES_AT_ONCE", 1)
    rng = np.random.default_rng(0)
    X = rng.random((60, d))[rng.integers(60, size=1500) * (rng.random(1500) < 0.2)]
    distances = distance_matrix(X, metric)
    cores = np.sort(distances)[:, 7]
    assert_spans(make_space(X, metric), distances, cores)
    for share in (0.3, 1):
        some_infinite = np.where(rng.random(1500) < share, np.inf, cores)
        assert_spans(make_space(X, metric), distances, some_infinite)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_matrix_that_is_read_by_rows_or_in_bands(dtype):
    distances = distance_matrix(np.random.default_rng(0).integers(99, size=(2100, 2))).astype(dtype)
    assert_spans(make_space(distances, "precomputed"), distances, np.zeros(2100))


@pytest.mark.parametrize(
    ("values", "shape", "metric"),
    [(300, (60_000, 2), "euclidean"), (2, (4000, 24), "euclidean"), (2, (1200, 24), "canberra")],
)
def test_tied_edges_are_the_same_at_any_thread_count(values, shape, metric):
    X = np.random.default_rng(0).integers(0, values, shape)
    with threads(1):
        expected = spanning_tree(make_space(X, metric))
    with threads(4):
        assert_array_equal(spanning_tree(make_space(X, metric)), expected)


def test_equal_edges_among_a_few_points_come_by_row():
    for X in (np.arange(5)[:, None], np.eye(5)):
        assert_array_equal(spanning_tree(make_space(X)).targets, [1, 2, 3, 4])


def test_edges_that_differ_in_their_last_bits_are_sorted():
    weights = 1 + np.random.default_rng(0).integers(0, 50, 1000) * 2.0**-52
    edges = sorted_edges(np.arange(1000), np.arange(1000), weights)
    assert_array_equal(edges.sources, np.argsort(weights, kind="stable"))


def test_asymmetry_is_named():
    distances = distance_matrix(np.arange(600.0)[:, None])
    require_symmetric(make_space(distances * (1 + 1e-12 * np.tri(600)), "precomputed"))
    distances[500, 300] = 7
    for X in (distances, as_graph(distances)):
        with pytest.raises(ValueError, match=r"column 500 holds 200 and row 500, .* holds 7"):
            require_symmetric(make_space(X, "precomputed"))
    distances[500, 300] = np.inf
    with pytest.raises(ValueError, match="row 500, column 300 holds nothing"):
        require_symmetric(make_space(as_graph(distances), "precomputed"))
