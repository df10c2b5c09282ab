import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import shoal

pytestmark = pytest.mark.twin


@pytest.mark.parametrize("method", ["complete", "average", "weighted", "ward"])
def test_rounds_on_a_large_triangle_give_scipys_tree(method):
    distances = pdist(np.random.default_rng(0).normal(size=(2600, 3)))
    expected = hierarchy.linkage(distances, method)
    assert_allclose(shoal.linkage(distances, method), expected, rtol=1e-12)
    square = shoal.linkage(squareform(distances), method, "precomputed", n_jobs=3)
    assert_array_equal(square, shoal.linkage(distances, method, n_jobs=1))
