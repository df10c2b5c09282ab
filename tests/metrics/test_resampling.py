"""Hopkins' statistic and the stability of clusters."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import shoal
from shoal import metrics


@pytest.mark.parametrize("d", [1, 2, 30])
def test_hopkins_tells_clumps_from_uniform_noise(d):
    rng = np.random.default_rng(0)
    clumps = rng.random((5, d)).repeat(400, axis=0) + 0.002 * rng.normal(size=(2000, d))
    uniform = rng.random((2000, d))
    assert metrics.hopkins_statistic(uniform, random_state=1) == pytest.approx(0.5, abs=0.06)
    assert metrics.hopkins_statistic(clumps, random_state=1) > 0.95


def test_hopkins_of_a_grid():
    # On a line of unit steps, a probe lies on average a quarter from a row.
    grid = np.arange(5000.0)[:, None] + 1e9
    found = metrics.hopkins_statistic(grid, sample_size=5000, random_state=0)
    assert found == pytest.approx(0.25 / 1.25, abs=0.005)
    assert metrics.hopkins_statistic(grid * 1e3, power=400, random_state=0) < 1e-100


def test_hopkins_refuses_what_it_cannot_measure():
    with pytest.raises(ValueError, match="all equal"):
        metrics.hopkins_statistic(np.ones((9, 2)))
    with pytest.raises(ValueError, match="sample_size"):
        metrics.hopkins_statistic(np.eye(3), sample_size=4)


def test_a_real_cluster_is_stable_and_slices_of_a_disk_are_not():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(600, 2)), rng.normal(size=(200, 2)) / 9 + 30])
    method = KMeans(4, n_init=1, random_state=0)
    result = metrics.cluster_stability(X, method, share=0.5, random_state=0)
    assert not hasattr(method, "labels_")
    real = result.jaccard.argmax()
    assert (result.jaccard[real], result.sizes[real], result.dissolved[real]) == (1, 200, 0)
    assert np.delete(result.jaccard, real).max() < 0.85


def test_matches_follow_the_definition():
    labels = np.array(["b"] * 20 + ["a"] * 9 + ["c"] + ["-1"] * 10)
    runs = []

    def method(rows):
        runs.append((rows[:, 0], np.random.default_rng(len(runs)).integers(-1, 3, len(rows))))
        return runs[-1][1]

    result = metrics.cluster_stability(np.arange(40)[:, None], method, labels, random_state=0)
    assert result.clusters.tolist() == ["a", "b", "c"]
    assert result.noise_share == 0.25
    for (rows, found), matches in zip(runs, result.matches, strict=True):
        old, new = [labels[rows] == name for name in "abc"], [found == each for each in range(3)]
        assert_allclose(matches, [max((a & b).sum() / (a | b).sum() for b in new) for a in old])


def test_a_cluster_that_turns_into_noise_has_no_match():
    result = metrics.cluster_stability(np.eye(9), lambda rows: [-1] * len(rows), [0] * 9)
    assert (result.jaccard.tolist(), result.dissolved.tolist()) == ([0], [1])


def test_stability_takes_any_input():
    X = np.random.default_rng(0).random((120, 2))
    method = shoal.DBSCAN(0.1, min_samples=4)
    expected = metrics.cluster_stability(X, method, random_state=0).matches
    for data, same_method in [
        *((wrap(X), method) for wrap in (pd.DataFrame, pl.DataFrame, coo_array, np.ndarray.tolist)),
        (cdist(X, X), shoal.DBSCAN(0.1, min_samples=4, metric="precomputed")),
        (X, lambda rows: shoal.fit_dbscan(rows, 0.1, min_samples=4)),
    ]:
        found = metrics.cluster_stability(data, same_method, random_state=0)
        assert_array_equal(found.matches, expected)


@pytest.mark.parametrize("options", [{"share": 1}, {"n_resamples": 0}, {"method": "dbscan"}])
def test_stability_refuses_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        metrics.cluster_stability(np.eye(4), **{"method": shoal.DBSCAN(), **options})
