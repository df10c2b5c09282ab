import numpy as np
import pytest
from numpy.testing import assert_equal

from shoal.geometry.magnitude import largest_size

pytestmark = pytest.mark.twin


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [7, 2**21 + 3])
@pytest.mark.parametrize("odd", [-0.0, -9.5, 1e38, -np.inf, np.nan, -np.nan])
def test_the_largest_size_is_numpys(dtype, size, odd):
    values = np.random.default_rng(0).uniform(-2, 2, size).astype(dtype)
    for at in (0, size // 2, size - 1):
        values[at] = odd
        assert_equal(largest_size(values), np.abs(values).max())
        values[at] = 0
    assert values.flags.writeable
