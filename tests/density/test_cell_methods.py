"""What DENCLUE, the grid and CLIQUE all promise."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.density.clique.estimator import CLIQUE
from shoal.density.clique.fit import fit_clique
from shoal.density.denclue.estimator import DENCLUE
from shoal.density.denclue.fit import fit_denclue
from shoal.density.grid.estimator import GridClustering
from shoal.density.grid.fit import fit_grid
from tests.reference.grids import numbered

spatial = pytest.mark.parametrize("fit", [fit_denclue, fit_grid])
each = pytest.mark.parametrize("fit", [fit_denclue, fit_grid, fit_clique])


def groups(n=600):
    """In sixty-fourths, which an offset leaves exact."""
    X, _ = make_blobs(n, centers=[[0, 0], [9, 2], [3, 12]], random_state=0)
    return (X * 64).round() / 64


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [DENCLUE(), DENCLUE(join=False), GridClustering(), CLIQUE()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Shuffling renumbers the clusters."
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@spatial
@pytest.mark.parametrize("n", [500, 1500, 10_000])
@pytest.mark.parametrize("seed", [20, 21, 22])
def test_defaults_separate_moons_and_rings(fit, n, seed):
    options = {"noise": 0.05, "random_state": seed}
    for X, classes in make_moons(n, **options), make_circles(n, factor=0.5, **options):
        assert adjusted_rand_score(classes, fit(X).labels) >= 0.9


@each
def test_offsets_row_order_threads_and_forms_change_nothing(fit):
    X = groups(5000)
    found, order = fit(X, n_jobs=1), np.random.default_rng(0).permutation(len(X))
    assert found.n_clusters == 3
    for same in X + 1.7e9, X.astype(np.float32), np.asfortranarray(X), X.tolist():
        assert_array_equal(fit(same, n_jobs=4).labels, found.labels)
    assert numbered(fit(X[order]).labels) == numbered(found.labels[order])
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X), found.labels)


@each
def test_a_weight_counts_as_copies(fit):
    X = groups()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    X[0], weights[0] = -500, 0
    weighted, repeated = fit(X, sample_weight=weights), fit(X.repeat(weights, axis=0))
    assert numbered(weighted.labels.repeat(weights)) == numbered(repeated.labels)
    assert_array_equal(weighted.predict(X), weighted.labels)


@each
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_of_length_and_weight_do_not_matter(fit, scale):
    X = groups()
    expected = fit(X).labels
    assert adjusted_rand_score(fit(X * scale).labels, expected) > 0.98
    assert fit(X, sample_weight=scale).n_clusters == 3


@each
def test_copies_and_missing_values(fit):
    assert not fit(np.ones((6, 2))).labels.any()
    assert numbered(fit(np.repeat([[0, 0], [5, 5]], 100, axis=0)).labels) == [0] * 100 + [1] * 100
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        fit([[0], [np.nan]])


@spatial
def test_remote_rows_leave_the_clusters_alone(fit):
    X = groups()
    found = fit(np.vstack([X, [[1e19, 0], [2e19, 0], [-1e19, 5]]]))
    assert found.labels[-3:].tolist() == [-1] * 3
    assert adjusted_rand_score(found.labels[:-3], fit(X).labels) > 0.95


@spatial
def test_rounded_values_do_not_fall_apart(fit):
    assert fit(groups(20_000).round()).n_clusters == 3


@spatial
def test_places_cluster_across_the_date_line_and_the_pole(fit):
    rng = np.random.default_rng(0)
    fiji = np.column_stack([rng.normal(-18, 1, 300), rng.normal(0, 1, 300) % 360 - 180])
    pole = np.column_stack([90 - rng.rayleigh(1, 300), rng.uniform(-180, 180, 300)])
    found = fit(np.vstack([fiji, pole]), metric="geographic")
    assert adjusted_rand_score(np.arange(600) // 300, found.labels) > 0.95
    assert found.predict([[-18, 179.9], [-18, -179.9], [89.9, 0], [0, 0]]).tolist() == [0, 0, 1, -1]


@pytest.mark.parametrize("fit", [fit_grid, fit_denclue])
@pytest.mark.parametrize("n", [1000, 20_000])
def test_chance_does_not_part_a_line(fit, n):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        assert fit(rng.random((n, 1))).n_clusters == 1
        labels = fit(rng.normal(size=(n, 1)) + 5 * rng.integers(2, size=(n, 1))).labels
        assert np.count_nonzero(np.bincount(labels[labels >= 0]) > n / 100) == 2
