import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from shoal.density.clique.estimator import CLIQUE
from shoal.density.clique.fit import fit_clique
from tests.reference import grids as naive


@pytest.mark.twin
@pytest.mark.parametrize("seed", range(25))
def test_matches_a_search_of_all_subspaces(seed):
    rng = np.random.default_rng(seed)
    X = rng.binomial(12, rng.uniform(0.2, 0.8, 1 + seed % 5), (rng.integers(20, 150), 1 + seed % 5))
    weights = rng.integers(1, 4, len(X)) if seed % 2 else np.ones(len(X))
    share, given = rng.choice([1 / 64, 1 / 16, 1 / 4]), weights if seed % 2 else None
    found = fit_clique(X, int(rng.integers(2, 7)), threshold=share, sample_weight=given)
    listed = []
    for number, cluster in enumerate(found.all_clusters):
        members = found.members(X, number)
        listed.append((cluster.columns, tuple(np.flatnonzero(members))))
        assert cluster.size == weights[members].sum()
        assert_array_equal(inside_boxes(X, cluster), members)
    assert sorted(listed) == sorted(naive.clique(X, found.edges, share, weights))
    assert_array_equal(found.predict(X), found.labels)


def inside_boxes(X, cluster):
    values, inside = X[:, cluster.columns], np.zeros(len(X), bool)
    for box in cluster.boxes:
        low, high = np.array(list(box.values())).T
        inside |= ((values >= low) & ((values < high) | (high == cluster.edges[:, -1]))).all(axis=1)
    return inside


@pytest.mark.parametrize(("background", "spread"), [("uniform", 0.025), ("normal", 0.15)])
@pytest.mark.parametrize("seed", range(3))
def test_finds_a_cluster_in_3_of_30_columns(seed, background, spread):
    rng = np.random.default_rng(seed)
    X, center = getattr(rng, background)(size=(3000, 30)), rng.uniform(0.2, 0.8, 3)
    X[:600, [4, 11, 23]] = center + spread * rng.normal(size=(600, 3))
    model = CLIQUE().fit(pl.DataFrame(X, [f"c{j}" for j in range(30)]))
    (cluster,) = model.clusters_
    assert cluster.names == ("c4", "c11", "c23")
    low, high = np.array(list(cluster.ranges.values())).T
    assert ((low < center) & (center < high)).all()
    assert (model.labels_[:600] == 0).mean() > 0.7
    assert (model.labels_[600:] == 0).mean() < 0.1
    assert "<= c11 <" in repr(cluster)


def test_clusters_in_different_subspaces_get_their_own_labels():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 12))
    X[:500, :3], X[500:900, 5:9] = (
        rng.uniform(0.31, 0.39, (500, 3)),
        rng.uniform(0.71, 0.79, (400, 4)),
    )
    assert {cluster.columns for cluster in fit_clique(X).clusters} == {(0, 1, 2), (5, 6, 7, 8)}


@pytest.mark.parametrize("seed", range(5))
def test_uniform_noise_has_no_labels(seed):
    assert fit_clique(np.random.default_rng(seed).random((2000, 20))).n_clusters == 0


def test_an_exploding_search_is_refused_and_the_remedy_works():
    X = np.repeat([[0.0], [1.0]], 50, axis=0) * np.ones(40)
    with pytest.raises(ValueError, match=r"explodes.*max_dimensions=4"):
        fit_clique(X)
    assert fit_clique(X, max_dimensions=2).labels.tolist() == [0] * 50 + [1] * 50


def test_constant_columns_are_in_no_subspace():
    X = np.column_stack([np.ones(60), np.repeat([0, 9], 30), np.full((60, 40), 3)])
    assert [cluster.columns for cluster in fit_clique(X).all_clusters] == [(1,), (1,)]


def test_no_dense_unit_gives_noise():
    found = fit_clique(np.arange(20)[:, None], threshold=1)
    assert found.all_clusters == []
    assert (found.labels == -1).all()
    assert found.predict([[3]]).tolist() == [-1]


def test_a_range_beyond_floats_and_points_outside_it():
    found = fit_clique(np.repeat([[-1.5e308], [1.5e308]], 30, axis=0))
    assert found.predict([[-1.4e308], [0], [1.5e308], [1.6e308]]).tolist() == [0, -1, 1, -1]
    assert "x0" in repr(found.clusters)


@pytest.mark.parametrize(
    "options",
    [
        {"n_intervals": 1},
        {"threshold": 0},
        {"threshold": 5},
        {"max_dimensions": 0},
        {"names": "ab"},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit_clique([[0], [1]], **options)
