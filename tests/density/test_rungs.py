import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shoal.density.rungs import rungs_by_search, rungs_from_tree
from shoal.geometry.backings import make_space
from tests.cases import make_case, tied_radius

pytestmark = pytest.mark.twin


@pytest.mark.parametrize("kind", ["wide euclidean", "wide cosine", "sparse jaccard", "mixed gower"])
def test_cuts_of_one_tree_are_dbscan_at_every_radius(kind):
    for seed in range(8):
        case, rng = make_case(kind, seed), np.random.default_rng(seed)
        space = make_space(case.X, **case.options)
        k, rows = min(1 + seed, space.size), np.arange(0, space.size, 2)
        cores = np.sort(case.distances)[:, k - 1]
        cut, searched = rungs_from_tree(space, k, cores, rows), rungs_by_search(space, cores, rows)
        for _ in range(4):
            eps = tied_radius(rng, case.distances)
            assert_array_equal(cut(eps), searched(eps))
