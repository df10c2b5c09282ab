"""Every query of every backing, against the full matrix of distances."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.weights import quota_of
from tests.cases import ASYMMETRIC_KINDS, KINDS, make_case, tied_radius
from tests.geometry.indexed import INDEXED_KINDS, without_shortcuts_if_asked
from tests.reference.dbscan import components
from tests.reference.distances import distance_matrix
from tests.reference.neighbors import naive_nearest

pytestmark = pytest.mark.twin


def assert_neighbors(found, expected):
    assert_array_equal(found.distances, expected[1])
    assert_array_equal(found.rows, expected[0])


@pytest.fixture(params=KINDS + ASYMMETRIC_KINDS + INDEXED_KINDS)
def cases(request, monkeypatch):
    kind = without_shortcuts_if_asked(request.param, monkeypatch)

    def generate():
        for seed in range(8):
            case = make_case(kind, seed)
            with threads(1 + seed % 3):
                yield case, make_space(case.X, **case.options), np.random.default_rng(seed)

    return generate()


def test_tiles_have_the_bits_of_cdist(cases):
    for case, space, rng in cases:
        rows, columns = rng.integers(space.size, size=7), rng.integers(space.size, size=90)
        assert_array_equal(space.tile(rows, columns), case.distances[np.ix_(rows, columns)])
        assert space.quick_tile(rows, columns) == pytest.approx(space.tile(rows, columns), 1e-11, 0)


def test_counts_and_components(cases):
    for case, space, rng in cases:
        radius = tied_radius(rng, case.distances)
        near = case.distances <= radius
        weights, members = rng.integers(-2, 5, space.size), rng.random(space.size) < 0.8
        assert_array_equal(space.count_within(radius), near.sum(axis=1))
        assert_array_equal(space.count_within(radius, weights), near @ weights)
        assert_array_equal(
            space.count_within(radius, enough=6).clip(max=6), near.sum(1).clip(max=6)
        )
        assert_array_equal(
            space.components(radius, members), components(case.distances, radius, members)
        )


def test_nearest(cases):
    for case, space, rng in cases:
        n, k = space.size, int(rng.choice([1, 2, 7, 33, 140, 300]))
        everyone, no_ranks = np.ones(n, bool), np.zeros(n, int)
        for found, distances in [
            (space.nearest(k), case.distances),
            (space.nearest(k, queries=case.queries), case.query_distances),
        ]:
            assert_neighbors(found, naive_nearest(distances, k, everyone, np.inf, no_ranks))
        rows = rng.permutation(n)[: n // 2]
        limits = {
            "members": rng.random(n) < 0.6,
            "radius": tied_radius(rng, case.distances),
            "ranks": rng.integers(3, size=n),
        }
        for found, distances in [
            (space.nearest(k, rows=rows, **limits), case.distances[rows]),
            (space.nearest(k, queries=case.queries, **limits), case.query_distances),
        ]:
            assert_neighbors(found, naive_nearest(distances, k, **limits))


def test_kth_distances_count_a_weight_as_copies(cases):
    for case, space, rng in cases:
        k = int(rng.choice([1, 2, 5, 140, 260]))
        for weights in (None, rng.integers(0, 4, space.size)):
            copies = case.distances.repeat(1 if weights is None else weights, axis=1)
            padded = np.pad(np.sort(copies), [(0, 0), (0, k)], constant_values=np.inf)
            quota = quota_of(k, None if weights is None else weights.astype(float))
            assert_array_equal(space.kth_distances(quota), padded[:, k - 1])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [2, 20])
def test_nearest_among_large_piles(metric, d):
    rng = np.random.default_rng(0)
    X = (1 + rng.random((40, d)))[rng.integers(40, size=1500) * (rng.random(1500) < 0.2)]
    members, ranks = rng.random(1500) < 0.7, rng.integers(3, size=1500)
    space = make_space(X, metric)
    assert space.first_copies is not None
    expected = naive_nearest(distance_matrix(X, metric), 4, members, np.inf, ranks)
    assert_neighbors(space.nearest(4, members=members, ranks=ranks), expected)


@pytest.mark.parametrize("scale", [1e-170, 1e-120, 1e120, 1e160])
@pytest.mark.parametrize("d", [3, 20])
def test_extreme_scales_round_as_cdist(scale, d):
    X = np.random.default_rng(0).integers(0, 3, (400, d)) * scale
    distances = distance_matrix(X)
    for radius in (scale, 4 * scale):
        assert_array_equal(make_space(X).count_within(radius), (distances <= radius).sum(axis=1))


def test_a_tree_that_middle_cuts_would_make_deep():
    X = 2.0 ** -np.arange(500.0)[:, None]
    assert_array_equal(make_space(X).count_within(1e-30), (distance_matrix(X) <= 1e-30).sum(axis=1))


def test_cosine_and_high_powers_survive_any_scale():
    X, both = np.array([[3.0, 4.0], [4.0, 3.0]]), np.arange(2)
    for scale in (1e-200, 1e200):
        assert make_space(X * scale, "cosine").tile(both, both)[0, 1] == pytest.approx(0.04)
    for scale in (1e-9, 1e9):
        tile = make_space(X * scale, "minkowski", p=200).tile(both, both)
        assert tile[0, 1] == pytest.approx(scale * 2**0.005)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_scaled_metrics_use_all_the_rows(metric):
    from scipy.spatial.distance import pdist, squareform

    X = np.random.default_rng(0).normal(size=(50, 3)) * [1, 10, 100]
    tile = make_space(X, metric).tile(np.arange(3), np.arange(5))
    assert tile == pytest.approx(squareform(pdist(X, metric))[:3, :5])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [40, 150])
def test_many_rows_are_turned_to_all_or_some_principal_axes(metric, d, monkeypatch):
    without_shortcuts_if_asked("indexed", monkeypatch)
    rng = np.random.default_rng(0)
    X = (rng.integers(0, 4, (2100, 6)) @ rng.integers(-3, 4, (6, d))).astype(np.float32) + 1
    X[::3] += rng.integers(0, 2, (700, d))
    queries = np.vstack([X[:20] + 1, X[:2].astype(float) * 1e60])
    space, distances = make_space(X, metric), distance_matrix(X, metric)
    radius = np.sort(distances[0])[9]
    assert space.tree.leaves.tiles.dtype == np.float32
    assert_array_equal(space.count_within(radius), (distances <= radius).sum(axis=1))
    nearest = np.sort(distance_matrix(X, metric, queries))[:, :3]
    assert_array_equal(space.nearest(3, queries=queries).distances, nearest)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming"])
def test_hashed_columns_give_the_distances_of_a_few(metric):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 3, (90, 40)) * (rng.random((90, 40)) < 0.2)
    X[:, 0], X[:80, 30:] = 1, 0
    few = csr_array(X)
    hashed = csr_array((few.data, few.indices * 2**24, few.indptr), (90, 40 * 2**24))
    space, some = make_space(hashed[:80], metric), np.arange(80)
    share = 2.0**-24 if metric == "hamming" else 1
    assert space.quick_tile(some, some) == pytest.approx(share * distance_matrix(X[:80], metric))
    nearest = share * np.sort(distance_matrix(X[:80], metric, X[80:]))[:, :3]
    assert space.nearest(3, queries=hashed[80:]).distances == pytest.approx(nearest)


def test_metrics_on_sets_read_counts_as_members():
    both = np.arange(2)
    assert make_space([[3, 0, 2], [5, 1, 0]], "dice").tile(both, both)[0, 1] == 0.5


def test_mahalanobis_takes_a_covariance():
    both = np.arange(2)
    space = make_space([[0, 0], [6, 4]], "mahalanobis", {"V": np.diag([4, 1])})
    assert space.tile(both, both)[0, 1] == 5


@pytest.mark.parametrize("n", [2, 3000])
def test_opposite_rows_are_infinitely_far_by_bray_and_curtis(n):
    half = np.random.default_rng(0).integers(1, 30, (n // 2, 2))
    X = np.vstack([half, -half])
    space, distances = make_space(X, "braycurtis"), distance_matrix(X, "braycurtis")
    assert_array_equal(space.nearest(2).distances, np.sort(distances)[:, :2])
    assert_array_equal(space.count_within(3.0), (distances <= 3).sum(axis=1))
    weights = np.sort(space.spanning_edges(np.zeros(n))[2])
    assert weights[-1] == distances[: n // 2, n // 2 :].min()


def test_two_rows_of_zeros_have_no_distance_by_bray_and_curtis():
    with pytest.raises(ValueError, match="nan between rows 0 and 2"):
        make_space([[0, 0], [1, 2], [0, 0]], "braycurtis").nearest(2)


def test_a_vast_new_point_is_one_away_in_each_ratio():
    found = make_space([[1e-9, 2], [3e-9, 1e9]], "canberra").nearest(1, queries=[[1e308, -1e308]])
    assert found.distances[0, 0] == 2


def test_tight_groups_far_apart_are_not_searched_in_float32(monkeypatch):
    without_shortcuts_if_asked("indexed", monkeypatch)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 20)).repeat(70, axis=0) + 1e-9 * rng.normal(size=(2800, 20))
    space = make_space(X)
    assert space.tree.leaves.tiles.dtype == np.float64
    assert_array_equal(space.nearest(3).distances, np.sort(distance_matrix(X))[:, :3])
