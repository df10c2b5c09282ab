import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, cityblock
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.hierarchy.agglomerative import fit_agglomerative
from shoal.hierarchy.agglomerative_estimator import AgglomerativeClustering
from shoal.hierarchy.methods import NAMES
from tests.cases import tied_points
from tests.reference.linkage import assert_valid_tree

SHARED = ["ward", "complete", "average", "single"]
X = np.random.default_rng(0).normal(size=(200, 3))


def assert_same_fit(data, **options):
    ours = AgglomerativeClustering(**options).fit(data)
    theirs = cluster.AgglomerativeClustering(**options, compute_distances=True).fit(data)
    assert_allclose(ours.distances_, theirs.distances_)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    if options["linkage"] != "single":
        assert_array_equal(ours.labels_, theirs.labels_)
    for name in ("n_clusters_", "n_leaves_", "n_connected_components_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)


@parametrize_with_checks([AgglomerativeClustering(), AgglomerativeClustering(linkage="average")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.twin
@pytest.mark.parametrize("linkage", SHARED)
@pytest.mark.parametrize("graph", [None, kneighbors_graph(X, 5), lambda X: kneighbors_graph(X, 9)])
def test_scikit_learns_results(linkage, graph):
    for k in (1, 2, 17):
        assert_same_fit(X, n_clusters=k, linkage=linkage, connectivity=graph)
    assert_same_fit(X, n_clusters=None, distance_threshold=0.9, linkage=linkage, connectivity=graph)


@pytest.mark.parametrize("linkage", SHARED[1:])
@pytest.mark.parametrize("graph", [None, kneighbors_graph(X, 5).toarray()])
def test_other_metrics(linkage, graph):
    assert_same_fit(cdist(X, X), metric="precomputed", linkage=linkage, connectivity=graph)
    for metric in ("cosine", "l1", pairwise_distances if graph is None else cityblock):
        assert_same_fit(X, metric=metric, linkage=linkage, connectivity=graph)


@pytest.mark.parametrize("linkage", SHARED)
def test_a_graph_in_parts_is_completed(linkage):
    with pytest.warns(UserWarning, match="connected components"):
        assert_same_fit(X, n_clusters=5, linkage=linkage, connectivity=kneighbors_graph(X, 1))


@pytest.mark.twin
@pytest.mark.parametrize("linkage", NAMES)
def test_a_full_graph_constrains_nothing(linkage):
    for seed in range(8):
        points = tied_points(np.random.default_rng(seed), 60, 2)
        result = fit_agglomerative(points, linkage=linkage, connectivity=np.ones((60, 60)))
        assert_valid_tree(result.linkage_matrix, cdist(points, points), linkage)


@pytest.mark.parametrize("linkage", NAMES)
def test_a_path_gives_runs(linkage):
    path = csr_array(np.eye(200, k=1))
    labels = fit_agglomerative(X, 9, linkage=linkage, connectivity=path).labels
    assert np.count_nonzero(np.diff(labels)) == 8


def test_a_threshold_keeps_an_inverted_merge_apart():
    points = [[0, 0], [10, 0], [5, 9]]
    for threshold, count in ((9.5, 3), (10, 3), (10.1, 1)):
        result = fit_agglomerative(points, None, linkage="centroid", distance_threshold=threshold)
        assert result.n_clusters == len(set(result.labels)) == count


@pytest.mark.parametrize("linkage", NAMES)
@pytest.mark.parametrize("k", [2, 3, 7, 20])
def test_auto_finds_separate_groups(linkage, k):
    rng = np.random.default_rng(k)
    truth = np.arange(40 * k) % k
    points = 20 * np.column_stack(np.divmod(truth, 4)) + rng.normal(size=(len(truth), 2))
    model = AgglomerativeClustering("auto", linkage=linkage).fit(points)
    assert model.n_clusters_ == k
    assert adjusted_rand_score(truth, model.labels_) == 1


@pytest.mark.parametrize("linkage", NAMES)
def test_auto_on_degenerate_input(linkage):
    assert fit_agglomerative(np.ones((9, 2)), "auto", linkage=linkage).n_clusters == 1
    piles = np.repeat([[0.0], [1], [2.5]], 30, axis=0)
    assert fit_agglomerative(piles, "auto", linkage=linkage).n_clusters == 3
    assert fit_agglomerative([[0], [1]], "auto", linkage=linkage).n_clusters == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 201}, "from 1 to 200"),
        ({"n_clusters": "many"}, "auto"),
        ({"n_clusters": None}, "Exactly one"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": -1}, "at least 0"),
        ({"linkage": "mean"}, "linkage must be one of"),
        ({"metric": "cosine"}, "Euclidean"),
        ({"connectivity": np.ones((3, 3))}, "each of the 200 points"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fit_agglomerative(X, **options)


def test_the_function_needs_no_scikit_learn():
    code = (
        "import sys; from shoal.hierarchy.agglomerative import fit_agglomerative;"
        "fit_agglomerative([[0], [1], [5]]); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
