import numpy as np
import pytest
from scipy import sparse

from shoal.cocluster import joint
from shoal.cocluster.matrix import as_matrix
from tests.reference import cocluster as reference


@pytest.mark.twin
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ends_where_no_single_move_is_cheaper(form, monkeypatch):
    monkeypatch.setattr(joint, "_SETTLED", 0)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        A = rng.integers(-1, 3, (40, 9)) * (rng.random((40, 9)) < 0.5) * 1.0
        counts = (34, 2) if seed == 0 else (4, 3)
        labels = joint.joint_start(as_matrix(form(A)), counts, rng, splits=True)
        cost = reference.cost(A, *labels, "squared")
        for own, count in zip(labels, counts, strict=True):
            assert set(own) == set(range(count))
            for line in rng.choice(len(own), 4):
                home = own[line]
                for own[line] in range(count):
                    assert reference.cost(A, *labels, "squared") >= cost - 1e-9
                own[line] = home
