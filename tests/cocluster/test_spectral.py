import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from shoal.cocluster.fit import fit_coclustering
from shoal.cocluster.spectral import spectral_embedding
from tests.reference.cocluster import regularized


@pytest.mark.twin
@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize(
    ("shape", "count"), [((9, 7), 7), ((300, 90), 5), ((90, 300), 5), ((60, 70), 40)]
)
def test_matches_a_full_decomposition(planted, form, shape, count):
    A, *_ = planted("information", shape)
    rows, columns, values = spectral_embedding(form(A), count, 0)
    scaled = regularized(A)
    assert_allclose(values, np.linalg.svd(scaled, compute_uv=False)[:count], rtol=1e-3)
    assert_allclose(rows.T @ scaled @ columns, np.diag(values), atol=1e-4)
    for vectors in rows, columns:
        assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-3)


def test_finds_every_copy_of_a_repeated_value():
    A = sparse.block_diag([np.ones((20, 10))] * 12)
    assert_allclose(spectral_embedding(A, 14, 0)[2], [0.5] * 12 + [0, 0], atol=1e-5)


def test_a_matrix_of_zeros_and_too_many_vectors():
    rows, columns, values = spectral_embedding(sparse.csr_array((30, 3)), 5, 0)
    assert (rows.shape, columns.shape, values.tolist()) == ((30, 3), (3, 3), [0, 0, 0])
    assert not rows.any()


def test_isolated_lines_do_not_take_the_clusters():
    rng, groups = np.random.default_rng(0), np.arange(300) % 3
    links = rng.random((300, 300)) < np.where(groups[:, None] == groups, 0.2, 0.02)
    A = sparse.block_diag([links, np.eye(10)], dtype=float)
    options = {"loss": "information", "refine": False, "random_state": 0}
    assert adjusted_rand_score(groups, fit_coclustering(A, 3, 3, **options).row_labels[:300]) > 0.95
