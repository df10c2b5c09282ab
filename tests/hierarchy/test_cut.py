import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

from shoal.hierarchy.cut import cut_tree
from shoal.hierarchy.linkage import linkage
from shoal.hierarchy.matrix import linkage_matrix
from shoal.hierarchy.methods import NAMES
from tests.cases import tied_points
from tests.reference.linkage import labels_after


@pytest.mark.twin
@pytest.mark.parametrize("method", NAMES)
def test_cuts_follow_the_definition(method):
    for seed in range(6):
        Z = linkage(tied_points(np.random.default_rng(seed), 40, 2), method)
        every, by_height = cut_tree(Z), cut_tree(Z, height=Z[:, 2])
        assert_array_equal(every.max(axis=0) + 1, np.arange(40, 0, -1))
        assert_array_equal(cut_tree(Z, range(40, 0, -1)), every)
        for step in range(39):
            assert_array_equal(every[:, step], labels_after(Z, np.arange(39) < step))
            below = hierarchy.maxdists(Z) < Z[step, 2]
            assert_array_equal(by_height[:, step], labels_after(Z, below))


@pytest.mark.parametrize(
    "options",
    [{}, {"n_clusters": 3}, {"n_clusters": [7, 1, 2]}, {"height": [0.5, 2]}, {"height": 1}],
)
def test_scipys_cuts_without_ties(options):
    Z = linkage(np.random.default_rng(0).normal(size=(50, 2)), "ward")
    assert_array_equal(cut_tree(Z, **options), hierarchy.cut_tree(Z, **options), strict=True)


def test_inverted_heights():
    Z = linkage([[0, 0], [10, 0], [5, 9]], "centroid")
    assert Z[:, 2].tolist() == [10, 9]
    assert cut_tree(Z, 2).ravel().tolist() == [0, 0, 1]
    assert cut_tree(Z, height=9.5).ravel().tolist() == [0, 1, 2]


def test_tied_heights():
    Z = linkage([[0], [1], [2], [3]])
    for k in (2, 3):
        labels = cut_tree(Z, k).ravel()
        assert labels.max() == k - 1
        assert (np.diff(labels) >= 0).all()


def test_a_deep_tree_is_cut_but_not_at_every_level():
    rows = np.arange(10**6)
    Z = linkage_matrix(rows[:-1], rows[1:], rows[1:].astype(float))
    assert np.bincount(cut_tree(Z, 3).ravel()).tolist() == [10**6 - 2, 1, 1]
    with pytest.raises(ValueError, match=r"8,000\.0 GB.*n_clusters"):
        cut_tree(Z)


@pytest.mark.parametrize(
    ("Z", "options", "message"),
    [
        ([[0, 1, 1, 2]], {"n_clusters": 3}, "from 1 to 2, got 3"),
        ([[0, 1, 1, 2]], {"n_clusters": 1.5}, "integer"),
        ([[0, 1, 1, 2]], {"n_clusters": 1, "height": 1}, "not both"),
        ([[0, 1, 1, 2]], {"height": np.nan}, "NaN"),
        ([[0, 1, 1]], {}, "4 columns"),
        ([[0, 1, 1, 2], [2, 4, 1, 3]], {}, "row 1 joins a node that does not exist"),
        ([[0, 1, 1, 2], [1, 3, 1, 3]], {}, "used twice"),
        ([[0, 1, np.nan, 2]], {}, "row 0 has a height"),
    ],
)
def test_bad_input(Z, options, message):
    with pytest.raises(ValueError, match=message):
        cut_tree(Z, **options)
