import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shoal.density import distinct
from shoal.density.dbscan import fit_dbscan
from shoal.geometry.backings import make_space
from shoal.geometry.weights import quota_of
from tests.cases import make_case, tied_radius

pytestmark = pytest.mark.twin


@pytest.mark.parametrize(
    "kind", ["narrow euclidean", "narrow geographic", "narrow jaccard", "wide cosine"]
)
def test_weighted_first_copies_give_the_same_labels(kind, monkeypatch):
    for seed in range(8):
        case, rng = make_case(kind, seed, most_rows=100), np.random.default_rng(seed)
        X = case.X[rng.integers(len(case.X), size=900)]
        weights = rng.integers(-1, 4, 900) / 3 if seed % 2 else None
        eps = tied_radius(rng, case.distances)
        results = []
        for fewest in (1000, 200):
            monkeypatch.setattr(distinct, "_FEWEST_ROWS", fewest)
            results.append(
                fit_dbscan(X, eps, min_samples=30, sample_weight=weights, **case.options)
            )
        assert_array_equal(results[0].labels, results[1].labels)
        assert_array_equal(results[0].is_core, results[1].is_core)


def test_only_many_copies_are_merged():
    points, quota = np.random.default_rng(0).random((30_000, 2)), quota_of(5)
    assert distinct.distinct_rows(make_space(points), 0.1, quota) is None
    for copies in (10, 1000):
        X = points[: 30_000 // copies].repeat(copies, axis=0)
        assert distinct.distinct_rows(make_space(X), 0.1, quota).space.size == 30_000 // copies
