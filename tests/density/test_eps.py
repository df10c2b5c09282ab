import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons

import shoal
from shoal.metrics import adjusted_rand_score
from tests.shapes import labeled_shapes


def test_k_distances_mark_the_core_points():
    X = np.round(np.random.default_rng(0).normal(size=(500, 3)), 1)
    distances = shoal.k_distances(X, 6)
    assert (np.diff(distances) >= 0).all()
    for eps in distances[[10, 250, 499]]:
        assert shoal.fit_dbscan(X, eps, min_samples=6).is_core.sum() == (distances <= eps).sum()


def test_k_beyond_the_data_is_refused():
    with pytest.raises(ValueError, match="k is 4, but X has only 3"):
        shoal.k_distances(np.eye(3), 4)


@pytest.mark.parametrize(
    "data",
    [
        make_moons(800, noise=0.06, random_state=3),
        make_circles(1200, noise=0.04, factor=0.5, random_state=3),
        make_blobs(2000, 30, centers=7, random_state=3),
        make_blobs([3000, 80], centers=[[0, 0], [12, 0]], random_state=3),
    ],
)
def test_auto_finds_plain_groups(data):
    model = shoal.DBSCAN("auto").fit(data[0])
    assert adjusted_rand_score(data[1], model.labels_) > 0.95
    assert model.eps_ == shoal.suggest_eps(data[0])


def test_auto_finds_one_cluster_where_there_are_no_groups():
    rng = np.random.default_rng(0)
    for X in (rng.random((2000, 2)), rng.normal(size=(2000, 3)), np.ones((50, 2))):
        assert np.mean(shoal.DBSCAN("auto").fit_predict(X) == 0) > 0.9


def test_auto_joins_piles_on_a_grid():
    X = np.array([0, 1, 2, 3, 10, 11, 12]).repeat(30)[:, None] / 10
    assert shoal.DBSCAN("auto").fit_predict(X).tolist() == [0] * 120 + [1] * 90


def test_auto_on_the_public_shapes(data_folder):
    scores = [
        adjusted_rand_score(classes, shoal.DBSCAN("auto").fit_predict(X))
        for X, classes in labeled_shapes(data_folder).values()
    ]
    assert len(scores) == 20
    assert np.mean(scores) > 0.82
