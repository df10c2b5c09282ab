import numpy as np
import pytest

from tests.reference.cocluster import WORKED


@pytest.fixture
def worked():
    return WORKED.copy()


@pytest.fixture
def planted():
    def plant(loss, shape=(300, 200), counts=(6, 5), seed=0):
        """A matrix of the kind that the loss suits, and its true row and column labels."""
        rng = np.random.default_rng(seed)
        rows, columns = (rng.integers(k, size=n) for k, n in zip(counts, shape, strict=True))
        blocks, noise = rng.normal(size=counts)[rows][:, columns], rng.normal(size=shape)
        if loss == "information":
            activity = rng.lognormal(0, 0.5, (shape[0], 1)) * rng.lognormal(0, 0.5, shape[1])
            return rng.poisson(3 * np.exp(blocks) * activity).astype(float), rows, columns
        if loss == "residue":
            blocks = rng.normal(size=(shape[0], counts[1]))[:, columns]
            blocks += rng.normal(size=(counts[0], shape[1]))[rows]
        return blocks + noise, rows, columns

    return plant
