"""The leading eigenvectors of a symmetric matrix that is known only by its products.

This is block Lanczos with full reorthogonalization. ARPACK, with its single vector, can miss the
second copy of a repeated eigenvalue, and judges an eigenvalue near zero by its own size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.blas import serial_blas
from shoal.engine.memory import require_memory

# Residuals, as shares of the largest eigenvalue. An eigenvalue's error is about their square.
_LEADING_RESIDUAL = 1e-10
_LOWEST_RESIDUAL = 1e-3
_ALWAYS_DENSE = 128
_WHOLE_ROWS = 100
_DENSE_ROWS_PER_VECTOR = 50


class Spectrum(NamedTuple):
    values: Floats  # The largest, descending
    vectors: Floats  # One in each row
    lowest: float


def is_small(size: int, count: int) -> bool:
    """Whether a whole decomposition is the quicker way."""
    return size <= max(_ALWAYS_DENSE, _DENSE_ROWS_PER_VECTOR * count)


def require_room_to_decompose(size: int, count: int, n_parts: int = 0) -> None:
    """For the matrix, LAPACK's copies, and any parts that it is summed from."""
    job = f"Finding {count:,} axes among {size:,}"
    require_memory(8 * (4 + n_parts) * size * size, job, "lower n_components")


def dense_spectrum(matrix: Floats, count: int) -> Spectrum:
    """Past the size of the matrix, values and vectors are zero."""
    size = len(matrix)
    if size > max(_WHOLE_ROWS, 4 * count):
        return _tridiagonal_spectrum(matrix, count)
    values, vectors = np.linalg.eigh(matrix)
    found = Spectrum(np.zeros(count), np.zeros((count, size)), float(values[0]))
    found.values[:size] = values[::-1][:count]
    found.vectors[:size] = vectors.T[::-1][:count]
    return found


def _tridiagonal_spectrum(matrix: Floats, count: int) -> Spectrum:
    """LAPACK's drivers find one end of the spectrum, or else every vector."""
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    size = len(matrix)
    with serial_blas():
        mirrors, *bands, factors, _ = lapack.dsytrd(matrix.T, lower=1, lwork=64 * size)
        (lowest,) = eigvalsh_tridiagonal(*bands, select="i", select_range=(0, 0))
        leading = size - count, size - 1
        values, vectors = eigh_tridiagonal(*bands, select="i", select_range=leading)
        vectors[1:] = lapack.dormqr("L", "N", mirrors[1:, :-1], factors, vectors[1:], 64 * size)[0]
    return Spectrum(values[::-1].copy(), vectors.T[::-1].copy(), float(lowest))


def leading_spectrum(multiply: Callable[[Floats], Floats], size: int, count: int) -> Spectrum:
    """`multiply` takes and returns vectors as rows."""
    rng = np.random.default_rng(0)
    basis, images = np.empty((2, 16 * count, size))
    block, used, next_check = rng.normal(size=(count, size)), 0, 2 * count
    while True:
        for _ in range(2):
            block = np.linalg.qr((block - block @ basis[:used].T @ basis[:used]).T)[0].T
        if used + len(block) > len(basis):
            basis, images = (np.vstack([each, np.empty_like(each)]) for each in (basis, images))
        image = multiply(block)
        basis[used : used + len(block)], images[used : used + len(block)] = block, image
        used += len(block)
        if used >= min(next_check, size):
            next_check = used + used // 6
            found, is_accurate = _best_within(basis[:used], images[:used], count)
            if is_accurate or used == size:
                return found
        # Noise at the level of rounding offers new directions once the products have none left.
        block = image[: size - used]
        block = block + 1e-15 * (np.abs(block).max() or 1) * rng.uniform(-1, 1, block.shape)


def _best_within(basis: Floats, images: Floats, count: int) -> tuple[Spectrum, bool]:
    values, mixes = np.linalg.eigh(basis @ images.T)
    wanted = [*range(-1, -count - 1, -1), 0]
    values, mixes = values[wanted], mixes.T[wanted]
    vectors = mixes @ basis
    residuals = np.linalg.norm(mixes @ images - values[:, None] * vectors, axis=1)
    limits = np.abs(values).max() * np.array([_LEADING_RESIDUAL] * count + [_LOWEST_RESIDUAL])
    return Spectrum(values[:-1], vectors[:-1], float(values[-1])), bool((residuals <= limits).all())
