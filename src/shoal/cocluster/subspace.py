"""Leading singular vectors, by subspace iteration with a Chebyshev filter.

A block of vectors, unlike Lanczos' one, finds every copy of a repeated singular value, which is
what the separate parts of a matrix give. It also reads the matrix once for all of them.
"""

import math

import numpy as np

from shoal.cocluster.lines import Lines
from shoal.engine.arrays import Floats, Reals
from shoal.engine.blas import serial_blas
from shoal.engine.progress import report

MOST_STEPS = 30  # Products with the Gram matrix
_MOST_DEGREE = 6
# A filter may raise the first vector this far over the last, which float32 must still resolve.
_MOST_GAIN = 1e4
_TOLERANCE = 2e-3


def leading_vectors(
    rows: Lines, columns: Lines, count: int, rng: np.random.Generator, most_steps: int = MOST_STEPS
) -> tuple[Floats, Floats, Floats]:
    """Left vectors, right vectors and descending values, of a matrix whose norm is about 1.

    Vectors whose values crowd those after them may be left as mixtures. Past the rank, a value
    and its vectors are zero.
    """
    if rows.n_lines < columns.n_lines:
        right, left, values = leading_vectors(columns, rows, count, rng, most_steps)
        return left, right, values
    size = columns.n_lines
    width = min(size, -(-(count + max(4, count // 8)) // 16) * 16)
    with serial_blas():
        basis = orthonormal(rng.standard_normal((size, width), np.float32))
        steps = 0
        while True:
            report("spectral embedding", steps, most_steps)
            image = rows.times(basis)
            squares, turn = _principal_axes(image)
            if width == size or steps >= most_steps or not squares[0]:
                break
            following = columns.times(image) @ turn
            turned = basis @ turn
            misses = following[:, :count] - turned[:, :count] * squares[:count].astype(np.float32)
            allowed = _TOLERANCE * squares[:count] + 1e-6 * squares[0]
            if (np.einsum("ij,ij->j", misses, misses) <= allowed**2).all():
                break
            filtered, degree = _filter(rows, columns, turned, following, squares)
            basis, steps = orthonormal(filtered), steps + degree
        values = np.sqrt(squares[:count])
        values[values <= 1e-5 * values[0]] = 0
        turn = turn[:, :count] * (values > 0)
        left = (image @ turn) / np.where(values > 0, values, 1)
        return left, (basis @ turn).astype(np.float64), values


def orthonormal(block: Reals) -> Reals:
    """An orthonormal basis of the columns. BLAS must be serial."""
    gram = _gram(block)
    lengths = np.sqrt(np.diag(gram))
    if lengths.all():
        spreads, axes = np.linalg.eigh(gram / lengths / lengths[:, None])
        # Through the Gram matrix is much quicker than reflections, but squares the condition.
        if spreads[0] > 1e-7 * spreads[-1]:
            turn = axes / np.sqrt(spreads) / lengths[:, None]
            return (block @ turn).astype(block.dtype, copy=False)  # type: ignore[no-any-return]
    return np.linalg.qr(block)[0]


def _gram(block: Reals) -> Floats:
    exact = block.astype(np.float64, copy=False)
    return exact.T @ exact


def _principal_axes(block: Reals) -> tuple[Floats, Reals]:
    squares, axes = np.linalg.eigh(_gram(block))
    return np.maximum(squares[::-1], 0), axes[:, ::-1].astype(block.dtype)


def _filter(
    rows: Lines, columns: Lines, basis: Reals, following: Reals, squares: Floats
) -> tuple[Reals, int]:
    """Damp the eigenvalues below the block's last. `following` is the Gram matrix times `basis`."""
    half = float(max(squares[-1], 1e-6 * squares[0])) / 2
    growth = math.acosh(max(1.001, squares[0] / half - 1))
    degree = min(_MOST_DEGREE, max(1, int(math.log(_MOST_GAIN) / growth)))
    previous, current = basis, following / half - basis
    for _ in range(degree - 1):
        product = columns.times(rows.times(current))
        product *= 2 / half
        product -= current
        product -= current
        product -= previous
        previous, current = current, product
    return current, degree
