import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import cdist, pdist, squareform

from shoal import metrics
from shoal.geometry.backings import make_space
from shoal.metrics.runs import run_tiles

pytestmark = [
    pytest.mark.twin,
    pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"]),
]


@pytest.mark.parametrize("scale", [1, 1e-120])
def test_runs_of_wide_rows_have_cdists_distances(metric, scale):
    rng = np.random.default_rng(0)
    X, order = scale * rng.normal(3, size=(150, 45)), rng.permutation(150)[:131]
    space = make_space(X, metric)
    tile = run_tiles(space, space.quick_tile)(order)
    for rows, columns in [(range(131), range(131)), (range(30, 70), range(33, 34))]:
        expected = cdist(X[order[rows]], X[order[columns]], metric)
        found = tile(np.array(rows), np.array(columns))
        assert_allclose(found, expected, rtol=1e-12, atol=1e-15 * (metric == "cosine"))


def test_measures_of_wide_rows_are_those_of_their_distances(metric):
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 400, p=[0.7, 0.2, 0.09, 0.01])
    X = rng.normal(size=(400, 40)) + rng.normal(size=(4, 40))[labels]
    distances, Z = pdist(X, metric), linkage(X, "average")
    correlation = metrics.cophenetic_correlation(Z, X, metric=metric)
    assert correlation == pytest.approx(cophenet(Z, distances)[0])
    given = metrics.dbcv_score(squareform(distances), labels, metric="precomputed", n_features=40)
    assert metrics.dbcv_score(X, labels, metric=metric) == pytest.approx(given)
    square, is_within = squareform(distances), labels[:, None] == labels
    dunn = square[~is_within].min() / square[is_within].max()
    assert metrics.dunn_score(X, labels, metric=metric) == pytest.approx(dunn)
