import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import metrics as sklearn_metrics

from shoal import metrics
from tests.reference.metrics import members

RATIOS = "calinski_harabasz_score", "davies_bouldin_score"


@pytest.mark.twin
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array, lambda X: X + 1e9])
def test_measures_follow_their_definitions(form, seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(50, 900), rng.integers(3, 30)
    X = rng.integers(1, 999, (n, d)) * (rng.random((n, d)) < 0.4 + rng.random(d) / 2)
    labels = rng.integers(-1, [2, n // 2][seed % 2], n)
    groups = [X[rows] for rows in members(labels)]
    within = [((group - group.mean(axis=0)) ** 2).sum() for group in groups]
    between = [len(group) * ((group.mean(axis=0) - X.mean(axis=0)) ** 2).sum() for group in groups]
    assert_allclose(metrics.cohesion(form(X), labels), within, atol=1e-6)
    assert_allclose(metrics.separation(form(X), labels), between, rtol=1e-6)
    assert_allclose(metrics.sse(form(X), labels) + sum(between), n * X.var(axis=0).sum())
    for name in RATIOS:
        ours, theirs = getattr(metrics, name), getattr(sklearn_metrics, name)
        assert ours(form(X), labels) == pytest.approx(theirs(X, labels))
        kept = labels >= 0
        expected = theirs(X[kept], labels[kept])
        assert ours(form(X), labels, noise="exclude") == pytest.approx(expected)


@pytest.mark.parametrize("name", RATIOS)
def test_degenerate_clusters_score_as_in_scikit_learn(name):
    labels = [0] * 10 + [1] * 10
    for X in np.ones((20, 2)), [[-1, -1], [1, 1]] * 10, np.c_[labels, labels]:
        assert getattr(metrics, name)(X, labels) == getattr(sklearn_metrics, name)(X, labels)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e200])
def test_ratios_ignore_the_scale(scale):
    X = np.array([[0], [1], [10], [11]]) * scale
    assert metrics.calinski_harabasz_score(X, [0, 0, 1, 1]) == pytest.approx(200)
    assert metrics.davies_bouldin_score(X, [0, 0, 1, 1]) == pytest.approx(0.1)


def test_noise_counts_unless_it_is_excluded():
    X, labels = [[0], [2], [50], [-50]], [0, 0, -1, -1]
    assert metrics.sse(X, labels) == 5002
    assert metrics.sse(X, labels, noise="exclude") == 2
    assert metrics.noise_share(labels) == 0.5
    with pytest.raises(ValueError, match="Every row is noise"):
        metrics.sse(X, [-1] * 4, noise="exclude")
    with pytest.raises(ValueError, match="noise must be"):
        metrics.sse(X, labels, noise="drop")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_row_far_larger_than_the_rest_sets_the_scale(dtype):
    X = np.random.default_rng(0).random((200, 19)).astype(dtype)
    labels, limit = np.arange(200) % 3, np.finfo(dtype).max ** 0.45
    X /= limit
    X[1] = limit
    parts = [X[labels == label].astype(float) for label in range(3)]
    total = sum(((part - part.mean(axis=0)) ** 2).sum() for part in parts)
    assert metrics.sse(X, labels) == pytest.approx(total)
