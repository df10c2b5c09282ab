import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
from scipy.spatial.distance import cdist, squareform

from shoal.scaling.pairs import as_lanes, gather_pairs
from shoal.scaling.paths import path_lengths
from shoal.scaling.source import read_source
from shoal.scaling.stress import Stress, Terms, tally
from tests.reference import scaling as naive

pytestmark = pytest.mark.twin
SIZES = [2, 3, 16, 17, 33, 130, 800]


def tied_distances(size, rng):
    points = rng.integers(4, size=(size, 3))
    distances = cdist(points, points, "cityblock")
    distances[squareform(rng.random(size * (size - 1) // 2) < 0.2)] = np.nan
    return distances


def pairs_of(D):
    return gather_pairs(read_source(D, "precomputed", None, None))


@pytest.mark.parametrize("size", SIZES)
def test_pairs_hold_the_matrix(size):
    D = tied_distances(size, np.random.default_rng(size))
    pairs = pairs_of(D)
    assert_array_equal(pairs.square() * pairs.unit, D)
    assert pairs.is_complete == (not np.isnan(D).any())


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("n_axes", [1, 2, 5])
@pytest.mark.parametrize("sammon", [False, True])
def test_stress_and_gradient(size, n_axes, sammon):
    rng = np.random.default_rng(size)
    pairs = pairs_of(tied_distances(size, rng))
    weights = pairs_of(squareform(rng.random(size * (size - 1) // 2)))
    values = np.nan_to_num(weights.values)
    terms = Terms(pairs.values, values, pairs.starts, pairs.bands, 0.0, np.inf if sammon else 0.0)
    D, Y = pairs.square(), rng.integers(5, size=(size, n_axes)) / 4
    W = naive.pair_weights(D, weights.square(), sammon)

    assert_allclose(tally(terms, as_lanes(Y)).errors, naive.errors(D, Y, W), atol=1e-12)
    narrow = terms._replace(targets=np.float32(terms.targets), weights=np.float32(values))
    for each, tolerance in (terms, 1e-12), (narrow, 1e-5):
        stress, gradient = Stress(each, n_axes)(as_lanes(Y))
        assert stress == pytest.approx(naive.errors(D, Y, W).sum() / 2, rel=tolerance, abs=1e-12)
        assert_allclose(gradient[:, :size].T, naive.half_gradient(D, Y, W), atol=size * tolerance)


@pytest.mark.parametrize("size", SIZES[:-1])
def test_path_lengths(size):
    rng = np.random.default_rng(size)
    D = tied_distances(size, rng)
    D[squareform(rng.random(size * (size - 1) // 2) > 3 / size)] = np.nan
    pairs = pairs_of(D)
    expected = dijkstra(csgraph_from_dense(D, null_value=np.nan), indices=1)
    assert_allclose(path_lengths(pairs, 1) * pairs.unit, expected)
