import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import cluster

import shoal
from tests.cases import ASYMMETRIC_KINDS, KINDS, make_case, tied_points, tied_radius
from tests.reference.distances import distance_matrix
from tests.reference.optics import optics_order


def assert_order(model, expected):
    found = model.ordering_, model.reachability_, model.predecessor_, model.core_distances_
    assert_array_equal(found, expected)


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore:All reachability")
@pytest.mark.parametrize("kind", KINDS + ASYMMETRIC_KINDS)
def test_order_matches_the_definition(kind):
    for seed in range(6):
        case, rng = make_case(kind, seed), np.random.default_rng(seed)
        k = min(2 + seed, len(case.distances))
        radius = tied_radius(rng, case.distances) if seed % 2 else np.inf
        model = shoal.OPTICS(min_samples=k, max_eps=radius, **case.options).fit(case.X)
        assert_order(model, optics_order(case.distances, k, radius))


@pytest.mark.twin
def test_order_among_large_piles():
    rng = np.random.default_rng(0)
    X = rng.random((60, 2))[rng.integers(60, size=1500) * (rng.random(1500) < 0.2)]
    assert_order(shoal.OPTICS().fit(X), optics_order(distance_matrix(X), 5))


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("options", [{}, {"cluster_method": "dbscan", "eps": 0.5}, {"max_eps": 1}])
def test_agrees_with_scikit_learn(options):
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(300, 2)) + 6 * rng.integers(3, size=(300, 1)), 1)
    ours, theirs = shoal.OPTICS(**options).fit(X), cluster.OPTICS(**options).fit(X)
    for name in vars(theirs).keys() - theirs.get_params().keys():
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-14, err_msg=name)


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:All reachability")
def test_valleys_agree_with_scikit_learn():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        X = tied_points(rng, 200, 2)
        fit = shoal.fit_optics(X, min_samples=2 + seed % 5, max_eps=rng.choice([2, np.inf]))
        options = {
            "reachability": fit.reachability,
            "predecessor": fit.predecessor,
            "ordering": fit.ordering,
            "min_samples": 2 + seed % 5,
            "min_cluster_size": [None, 2, 0.05][seed % 3],
            "xi": rng.choice([0, 0.01, 0.05, 0.3]),
            "predecessor_correction": seed % 4 > 0,
        }
        labels, valleys = cluster.cluster_optics_xi(**options)
        found = shoal.cluster_optics_xi(**options)
        assert_array_equal(found[0], labels)
        assert_array_equal(found[1], valleys.reshape(-1, 2))


def test_sparse_graph_without_a_diagonal():
    graph = csr_matrix(distance_matrix(np.array([[0, 1, 3, 20, 22, 23]]).T))
    model = shoal.OPTICS(min_samples=3, metric="precomputed").fit(graph)
    assert model.core_distances_.tolist() == [3, 2, 3, 3, 2, 3]
    assert model.reachability_.tolist() == [np.inf, 3, 2, 17, 3, 2]
    assert graph.nnz == 30


def test_tiny_distances_are_not_rounded_away():
    X = np.random.default_rng(0).random((100, 2))
    assert_array_equal(shoal.fit_optics(X * 2.0**-70).labels, shoal.fit_optics(X * 2.0**-30).labels)
    assert shoal.fit_optics(X * 2.0**-70).n_clusters > 1


def test_a_cut_at_infinity_is_one_cluster():
    assert not shoal.fit_optics(np.arange(9)[:, None], cluster_method="dbscan").labels.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_samples": 1}, "at least 2"),
        ({"min_samples": 11}, "only 10 sample"),
        ({"xi": 2}, "xi must"),
        ({"cluster_method": "dbscan", "eps": 2, "max_eps": 1}, "at most max_eps"),
        ({"cluster_method": "cut"}, "cluster_method"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        shoal.OPTICS(**options).fit(np.arange(10)[:, None])
