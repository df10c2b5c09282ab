import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from shoal.density.denclue.estimator import DENCLUE
from shoal.density.denclue.field import make_field, measure
from shoal.density.denclue.fit import fit_denclue
from shoal.engine.arrays import frozen
from tests.reference import denclue as naive
from tests.reference.grids import numbered
from tests.shapes import labeled_shapes


def lumps(seed, d, n=160):
    """Uneven groups typed to one decimal, with copies, and weights for odd seeds."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 12, (5, d))[rng.integers(5, size=n)]
    X = (X + rng.normal(size=(n, d)) * rng.choice([0.4, 1.5], (n, 1))).round(1)
    X[:10] = X[10:20]
    return X, rng.uniform(0.5, 3, n) if seed % 2 else None


@pytest.mark.twin
@pytest.mark.parametrize("d", [1, 2, 3, 7])
@pytest.mark.parametrize("seed", range(6))
def test_matches_the_all_pairs_climb(seed, d):
    (X, weights), h = lumps(seed, d), 0.53 + d / 20
    densities = naive.density(X, X, h, weights)
    level = 1.01 * np.quantile(densities, 0.3)
    expected, ends = naive.center_defined(X, h, level, weights)
    found = fit_denclue(X, h, noise_density=level, join=False, sample_weight=weights)
    assert found.labels.tolist() == numbered(expected)
    assert_allclose(found.density, densities, rtol=1e-5)
    tops = found.attractors[np.argsort(found.attractor_labels)]
    assert_allclose(tops[found.labels[expected >= 0]], ends[expected >= 0], atol=2e-3)
    assert_array_equal(found.predict(X), found.labels)


def is_coarser(coarse, fine):
    pairs = np.unique(np.column_stack([fine, coarse])[fine >= 0], axis=0)
    return (pairs >= 0).all() and len(pairs) == len(np.unique(pairs[:, 0]))


@pytest.mark.twin
@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("seed", range(12))
def test_clusters_are_the_parts_of_the_dense_region(seed, d):
    (X, weights), h = lumps(seed, d), 0.43
    level = np.quantile(naive.density(X, X, h, weights), [0.1, 0.25, 0.5][seed % 3])
    found = fit_denclue(X, h, noise_density=level, sample_weight=weights)
    # The raster cannot settle a pass that is very near the level.
    assert is_coarser(naive.joined(X, h, 0.97 * level, weights), found.labels)
    assert is_coarser(found.labels, naive.joined(X, h, 1.03 * level, weights))
    assert_array_equal(found.predict(X), found.labels)


@pytest.mark.twin
@pytest.mark.parametrize("d", [1, 2, 3])
def test_one_kernel_is_within_the_stated_bound(d):
    rng = np.random.default_rng(0)
    places = rng.uniform(-8, 9, (20_000, d))
    for offset in rng.random((10, d)):
        # Light points set the origin, and earn the squares their polynomials.
        X = np.vstack([offset, np.full(d, -8.0), rng.uniform(-8, 9, (600, d))])
        weights = np.append(1.0, np.full(601, 1e-12))
        found = fit_denclue(X, 1.0, noise_density=1e-3, sample_weight=weights).estimate.at(places)
        errors = found - naive.density(places, X[:1], 1.0)
        assert np.abs(errors).max() < 1e-6 * (2 * np.pi) ** (-d / 2)


def test_a_curved_path_joins_what_no_straight_one_does():
    angles = np.linspace(0, np.pi, 60)
    X = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    weights = 1 + 5 * np.cos(angles) ** 2
    level = 0.9 * naive.density(X, X, 1, weights).min()
    found = fit_denclue(X, 1, noise_density=level, sample_weight=weights)
    assert (len(found.attractors), found.n_clusters) == (2, 1)
    assert naive.density(found.attractors.mean(axis=0)[None], X, 1, weights) < level / 100


@pytest.mark.parametrize(("share", "n_clusters"), [(0.995, 1), (1.005, 2)])
def test_hills_join_exactly_up_to_their_pass(share, n_clusters):
    X = np.array([[0.0, 0, 0], [3, 0, 0]])
    level = share * naive.density(X.mean(axis=0)[None], X, 1)[0]
    assert fit_denclue(X, 1, noise_density=level).n_clusters == n_clusters


def test_tuned_settings_find_complex9(data_folder):
    X, classes = labeled_shapes(data_folder)["complex9"]
    found = fit_denclue(X, 6, noise_density=3e-6)
    assert found.n_clusters == 9
    assert adjusted_rand_score(classes, found.labels) > 0.99


@pytest.mark.parametrize("d", [1, 2, 5])
def test_score_samples_is_the_log_density_near_and_far(d):
    X, _ = lumps(0, d)
    places = np.vstack([X + 0.3, 3 * X, X + 1e4])
    logs = logsumexp(-cdist(places, X, "sqeuclidean") / 0.5, axis=1)
    expected = logs - np.log(len(X) * (0.5 * np.pi) ** (d / 2))
    model = DENCLUE(0.5).fit(X)
    assert_allclose(model.score_samples(places), expected, rtol=1e-9, atol=1e-4)
    assert (model.predict(np.vstack([X + 1e4, np.full(d, 1e308)])) == -1).all()
    assert np.isfinite(model.score_samples(np.full((1, d), 1e308))).all()


def test_a_density_beyond_floats_still_clusters():
    X, classes = make_blobs(90, 400, random_state=0)
    for scale in (1e-3, 1e3):
        assert fit_denclue(X * scale).labels.tolist() == numbered(classes)


def test_a_flat_top_is_one_attractor():
    found = fit_denclue([[0], [2]], 1, join=False)
    assert_allclose(found.attractors, [[1]], atol=0.02)


@pytest.mark.parametrize("h", [1, 2.5])
def test_a_flat_lattice_is_one_cluster(h):
    assert not fit_denclue(np.mgrid[:40, :40].reshape(2, -1).T, h).labels.any()


def test_the_reported_settings_repeat_the_fit():
    X, _ = lumps(0, 2, 900)
    first = fit_denclue(X)
    again = fit_denclue(X, first.bandwidth, noise_density=first.noise_density)
    assert_array_equal(again.labels, first.labels)


@pytest.mark.twin
@pytest.mark.parametrize("d", [3, 5])
@pytest.mark.parametrize("seed", range(4))
def test_leaps_and_sharing_keep_each_hill_whole_and_the_noise_the_same(seed, d):
    (X, weights), h = lumps(seed, d, 300), 0.7
    level = 1.01 * np.quantile(naive.density(X, X, h, weights), 0.3)
    hills, _ = naive.center_defined(X, h, level, weights)
    found = fit_denclue(X, h, noise_density=level, sample_weight=weights)
    assert_array_equal(found.labels < 0, hills < 0)
    assert is_coarser(found.labels, hills)


def test_distances_beyond_floats_are_refused():
    with pytest.raises(ValueError, match="rescale X"):
        fit_denclue([[1e308], [-1e308], [0], [1]])


def test_extreme_levels():
    X = [[0], [0.1], [50]]
    assert fit_denclue(X, 1, noise_density=0).labels.tolist() == [0, 0, 1]
    found = fit_denclue(X, 1, noise_density=1e300)
    assert found.labels.tolist() == found.predict(X).tolist() == [-1] * 3


def test_densities_have_the_same_bits_in_any_order_and_on_any_threads():
    X = make_blobs(20_000, centers=6, random_state=0)[0].round(2)
    order = np.random.default_rng(0).permutation(len(X))
    one, other = fit_denclue(X, n_jobs=1), fit_denclue(X[order], n_jobs=4)
    assert_array_equal(one.density[order], other.density)
    assert_array_equal(one.attractors, other.attractors)


def test_attractors_of_places_are_in_degrees_with_densities_per_square_km():
    found = fit_denclue([[10, 179.99], [10, -179.99]], 50, metric="geographic")
    assert_allclose(np.abs(found.attractors), [[10, 180]], atol=1e-4)
    assert_allclose(found.density, 1 / (2 * np.pi * 50**2), rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": 0},
        {"bandwidth": "scott"},
        {"bandwidth": 1e-200},
        {"noise_density": -1},
        {"join": "no"},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit_denclue([[0], [1]], **options)


@pytest.mark.twin
@pytest.mark.parametrize("d", [2, 3])
def test_patches_give_the_height_and_the_step_across_a_wide_field(d):
    rng = np.random.default_rng(d)
    X = rng.random((9000, d)) * [70, 40, 3][:d] - 20
    X[:2000] = X[:10].repeat(200, axis=0) + 0.3 * rng.normal(size=(2000, d))
    weights, places = rng.uniform(0.5, 2, len(X)), X[::15] + 0.2
    heights, steps = measure(make_field(frozen(X), weights), places)
    terms = weights * np.exp(-cdist(places, X, "sqeuclidean") / 2)
    assert_allclose(heights, terms.sum(axis=1), rtol=2e-5)
    assert_allclose(steps, terms @ X / terms.sum(axis=1)[:, None] - places, atol=1e-3)


@pytest.mark.parametrize(("n_groups", "size", "d"), [(50, 20, 12), (50, 20, 40), (200, 15, 20)])
def test_groups_smaller_than_the_bandwidths_neighborhood_stay_apart(n_groups, size, d):
    rng, truth = np.random.default_rng(0), np.arange(n_groups).repeat(size)
    X = rng.uniform(0, 100, (n_groups, d))[truth] + rng.normal(size=(len(truth), d))
    assert_array_equal(fit_denclue(X).labels, truth)
