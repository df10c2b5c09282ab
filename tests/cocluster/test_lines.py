import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from shoal.cocluster.lines import Partition
from shoal.cocluster.matrix import as_matrix

pytestmark = pytest.mark.twin


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("shape", [(1, 1), (9, 17), (530, 270), (260, 1030), (9000, 11)])
def test_sums_and_products(form, shape):
    rng = np.random.default_rng(0)
    A = rng.integers(-2, 3, shape).astype(float)
    gappy = np.where(rng.random(shape) < 0.1, np.nan, A)
    for axis, known in enumerate([np.nan_to_num(gappy), np.nan_to_num(gappy).T]):
        lines = as_matrix(form(gappy)).lines(axis)
        some = Partition(rng.integers(-1, 5, lines.length), 6)
        assert_allclose(lines.sums(some), known @ np.equal.outer(some.labels, range(6)))

        before = Partition(rng.integers(5, size=lines.length), 6)
        after = Partition(np.where(rng.random(lines.length) < 0.03, 5, before.labels), 6)
        updated = lines.sums_since(before, lines.sums(before), after)
        assert (updated is None) == (lines.is_sparse or lines.length < 256)
        if updated is not None:
            assert_allclose(updated, lines.sums(after))

        for width in 1, 16, 33, 260:
            block = rng.integers(-3, 4, (lines.length, width)).astype(float)
            products = as_matrix(form(A)).lines(axis).times(block)
            assert_allclose(products, (A.T if axis else A) @ block)
