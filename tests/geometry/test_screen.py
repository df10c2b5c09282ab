"""The screen's band on awkward rows, and its searches on more rows than one strip holds."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from shoal.engine.arrays import frozen
from shoal.geometry.backings import make_space
from shoal.geometry.heap import NO_RANKS
from shoal.geometry.screen import band, within
from shoal.geometry.screen.nearest import Search, nearest
from shoal.geometry.screen.spanning import spanning_edges
from shoal.geometry.screen.wide_space import ROWS_WORTH_A_TREE, _fill_estimates
from shoal.geometry.weights import quota_of
from tests.cases import tied_points, tied_radius
from tests.reference.dbscan import components
from tests.reference.distances import distance_matrix
from tests.reference.hdbscan import spanning_weights
from tests.reference.neighbors import naive_nearest

pytestmark = pytest.mark.twin

KINDS = [
    *(("dense", metric) for metric in ("euclidean", "sqeuclidean", "cosine")),
    *(("sparse", metric) for metric in ("euclidean", "sqeuclidean", "cosine", "manhattan")),
    ("sparse", "jaccard"),
]


def in_form(X, form, rng):
    if form == "sparse":
        X = X * (rng.random((9, X.shape[1])) < 0.1)[rng.integers(9, size=len(X))]
    X[~X.any(axis=1), 0] = np.abs(X).max()
    return X, csr_array if form == "sparse" else np.asarray


def awkward_points(rng, seed):
    d = int(rng.choice([17, 64, 129, 700]))
    X = tied_points(rng, 124, d).astype(float)
    factors = [
        1.0,
        10.0 ** rng.integers(-60, 60),
        10.0 ** rng.integers(-25, 3, (len(X), 1)),
        10.0 ** rng.integers(-8, 8, d),
    ]
    # Every entry at its extreme is the most that a sum of products can reach.
    return rng.choice([-1.0, 1.0], X.shape) if seed % 7 == 6 else X * factors[seed % 4]


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_estimates_lie_within_the_band(form, metric):
    for seed in range(28):
        rng = np.random.default_rng(seed)
        X, wrap = in_form(awkward_points(rng, seed), form, rng)
        points, queries = X[:100], X[98:] * rng.choice([1, 1, 1e-3, 1e3], (26, 1))
        space = make_space(wrap(points), metric)
        screen = space.screen_for(math.inf).for_queries(space.rows_of(wrap(queries)))
        estimates = np.empty((26, 100), np.float32)
        lines = frozen(np.arange(26)), frozen(np.arange(100))
        _fill_estimates(screen.new_sketch(), *lines, estimates)
        errors, slacks, floors = (margin[:, None] for margin in screen.band[2:])
        chords = screen.band.scale * distance_matrix(points, metric, queries)
        chords = np.sqrt(chords) if screen.band.is_root else chords
        assert (estimates <= (chords * (1 + errors) + slacks) ** 2 + floors).all()
        assert (estimates > (chords * (1 - errors) - slacks).clip(0) ** 2 - floors).all()


def test_the_band_inverts():
    margins = band.band_of(3.0, True, np.array([2.0]), 1e-3, 1e-5)
    chord = band.chord_of.py_func(margins, 0.7)
    highest, lowest = (edge.py_func(margins, 0, chord) for edge in (band.outer, band.inner))
    assert band.least_distance.py_func(margins, 0, highest) == pytest.approx(0.7, 1e-12)
    assert band.longest_chord.py_func(margins, 0, lowest) == pytest.approx(chord, 1e-12)


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_searches_finish_and_are_exact(form, metric, monkeypatch):
    rng, n = np.random.default_rng(0), 2300
    X = rng.integers(0, 4, (40, 60))[rng.integers(40, size=n)] + rng.integers(1, 6, (n, 60))
    X = X * (rng.random((n, 60)) < (0.2 if form == "sparse" else 1))
    X[::9] = X[1::9]
    distances, everyone = distance_matrix(X, metric), frozen(np.arange(n))
    screen = make_space(csr_array(X) if form == "sparse" else X, metric).screen_for(math.inf)
    for k in (4, 200):
        search = Search(frozen(everyone[::7]), everyone, True, math.inf, NO_RANKS)
        found = nearest(screen, search, k, False)
        expected = naive_nearest(distances[::7], k, np.ones(n, bool), np.inf, np.zeros(n))
        assert_array_equal(found, expected)
    for cores in (np.zeros(n), np.sort(distances)[:, 9].copy()):
        expected = spanning_weights(np.maximum(distances, np.maximum.outer(cores, cores)))
        assert_array_equal(spanning_edges(screen, cores).weights, expected)
    for room in (2**20, -n):
        monkeypatch.setattr(within, "_KEPT_ENTRIES", room)
        radius, members = tied_radius(rng, np.sort(distances)[:, :60]), rng.random(n) < 0.8
        counts, kept = within.count_within(screen, radius, np.ones(n, int), 30)
        assert_array_equal(counts.clip(max=30), (distances <= radius).sum(axis=1).clip(max=30))
        labels = within.components(screen, radius, members, kept)
        assert_array_equal(labels, components(distances, radius, members))


def test_the_backing_answers_where_estimates_are_too_coarse():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 20)) + 1e7 * rng.integers(2, size=(900, 1))
    space, distances = make_space(X), distance_matrix(X)
    assert within.count_within(space.screen_for(4.0), 4.0, np.ones(900, int), None) is None
    assert_array_equal(space.count_within(4.0), (distances <= 4).sum(axis=1))
    everyone = np.ones(900, bool)
    assert_array_equal(space.components(4.0, everyone), components(distances, 4.0, everyone))
    assert_array_equal(space.nearest(3).distances, np.sort(distances)[:, :3])
    assert_array_equal(np.sort(space.spanning_edges(np.zeros(900))[2]), spanning_weights(distances))


def test_many_rows_take_the_tree_only_if_it_prunes():
    noise = np.random.default_rng(0).normal(size=(4 * ROWS_WORTH_A_TREE, 20))
    assert make_space(noise).screen_for(math.inf, 5) is not None
    assert make_space(noise[:, :2] @ noise[:2]).screen_for(math.inf, 5) is None


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("is_flat", [False, True])
def test_a_dozen_columns_take_the_screen_only_without_structure(metric, is_flat):
    rng, n = np.random.default_rng(0), 3100
    X = np.round(rng.normal(size=(n, 12)), 1)
    X = X[:, :3] @ X[:3] + 0.01 if is_flat else X
    X[::9] = X[1::9]
    space, distances = make_space(X, metric), distance_matrix(X, metric)
    assert (space.screen_for(math.inf, 5) is None) == is_flat
    expected = naive_nearest(distances, 5, np.ones(n, bool), np.inf, np.zeros(n))
    assert_array_equal(space.nearest(5), expected)
    cores = space.kth_distances(quota_of(5, None))
    assert_array_equal(cores, expected[1][:, -1])
    weights = spanning_weights(np.maximum(distances, np.maximum.outer(cores, cores)))
    assert_array_equal(np.sort(space.spanning_edges(cores)[2]), weights)
