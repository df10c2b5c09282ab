"""The degree-regularized spectral embedding of a matrix's rows and columns.

Each cell is divided by the roots of its row's and its column's sums, as by Dhillon (2001), but
the mean sum is first added to each (Qin and Rohe, 2013). Without that, every few lines that
stand apart from the rest take a singular vector for themselves.
"""

from typing import Any

import numpy as np

from shoal.cocluster.matrix import Matrix, as_matrix
from shoal.cocluster.subspace import MOST_STEPS, leading_vectors
from shoal.engine.arrays import Floats
from shoal.engine.randomness import RandomSource, as_generator
from shoal.geometry.checks import as_integer


def spectral_embedding(
    matrix: Any, n_vectors: int, random_state: RandomSource = None, most_steps: int = MOST_STEPS
) -> tuple[Floats, Floats, Floats]:
    """Row coordinates, column coordinates and descending singular values.

    The coordinates are the unit singular vectors, the first included, so a line's are short if
    its sum is small: see `directions`. There are at most as many as the shorter side is long.
    """
    count = as_integer(n_vectors, "n_vectors")
    return embed(as_matrix(matrix), count, as_generator(random_state), most_steps)


def embed(
    matrix: Matrix, count: int, rng: np.random.Generator, most_steps: int = MOST_STEPS
) -> tuple[Floats, Floats, Floats]:
    scaled = _scaled_by_degrees(matrix.filled())
    return leading_vectors(scaled.rows, scaled.columns, min(count, *matrix.shape), rng, most_steps)


def directions(coordinates: Floats) -> Floats:
    """The coordinates at length 1, or 0 if they have none. This takes out the degrees."""
    lengths = np.sqrt(np.einsum("ij,ij->i", coordinates, coordinates))
    return coordinates / np.where(lengths > 0, lengths, 1)[:, None]


def _scaled_by_degrees(matrix: Matrix) -> Matrix:
    sizes = matrix.with_stored(np.abs(matrix.stored)) if matrix.range[0] < 0 else matrix
    rows, columns = matrix.coordinates()
    factors = _factors(sizes.rows.totals())[rows] * _factors(sizes.column_totals())[columns]
    factors *= matrix.stored.reshape(factors.shape)
    return matrix.with_stored(factors if matrix.is_sparse else factors.astype(np.float32))


def _factors(degrees: Floats) -> Floats:
    return 1 / np.sqrt(degrees + (degrees.mean() or 1))
