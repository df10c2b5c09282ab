import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from shoal.cocluster import bound
from shoal.cocluster.bound import squared_cost_bound
from shoal.cocluster.fit import fit_coclustering
from tests.reference import cocluster as reference


def tiny_matrices(count):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        shape = rng.integers(2, 7, 2)
        counts = [int(rng.integers(1, min(n, 4) + 1)) for n in shape]
        A = [
            rng.normal(size=shape),
            rng.integers(0, 3, shape).astype(float),
            rng.standard_cauchy(shape),
            np.outer(rng.normal(size=shape[0]), rng.normal(size=shape[1])),
            rng.normal(size=shape) + 5 * rng.normal(size=(shape[0], 1)),
        ][seed % 5]
        yield A, counts, reference.least_squared_cost(A, *counts)


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_exhaustive_search_confirms_the_bound_and_the_factor_of_two():
    gains = []
    for A, counts, optimum in tiny_matrices(300):
        plain, slack = reference.plain_bound(A, *counts), 1e-9 * (A**2).sum()
        for X in A, sparse.csr_array(A):
            ours = squared_cost_bound(X, *counts)
            assert plain - slack <= ours <= optimum
        cost = fit_coclustering(A, *counts, refine=False, random_state=0).cost
        assert optimum - slack <= cost <= 2 * optimum + slack
        if min(counts) > 1 and optimum > slack:
            gains.append((ours - plain) / optimum)
    assert np.mean(gains) > 0.1


@pytest.mark.twin
def test_bands_of_columns_keep_the_bound_true(monkeypatch):
    monkeypatch.setattr(bound, "_WIDEST_BAND", 2)
    monkeypatch.setattr(bound, "_NARROW_BAND", 2)
    for A, counts, optimum in tiny_matrices(150):
        assert 0 <= squared_cost_bound(sparse.csr_array(A), *counts) <= optimum


def test_worked_matrix(worked):
    assert_allclose(reference.plain_bound(worked, 2, 2), 83.4181, atol=1e-4)
    assert_allclose(reference.least_squared_cost(worked, 2, 2), 156)
    ours = squared_cost_bound(worked, 2, 2)
    assert_allclose(ours, 132.6292, atol=1e-4)
    for X in worked.T, worked + 1.7e9, worked.astype(np.float32):
        assert_allclose(squared_cost_bound(X, 2, 2), ours, 1e-6)


def test_is_close_on_planted_blocks(planted):
    A, *_ = planted("squared")
    assert 1 < fit_coclustering(A, 6, 5, random_state=0).cost / squared_cost_bound(A, 6, 5) < 1.1


def test_needs_every_cell():
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        squared_cost_bound([[1, np.nan], [2, 3]], 1, 1)
