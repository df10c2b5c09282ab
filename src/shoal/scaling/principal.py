"""The principal components of dense or sparse points: classical scaling without the pairs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.centers.means.dense import typical_row
from shoal.engine.arrays import Floats, Reals, frozen
from shoal.engine.pool import parallel
from shoal.geometry.checks import check_finite
from shoal.geometry.magnitude import scale_of
from shoal.scaling.columns import Centered, Moments
from shoal.scaling.eigen import (
    Spectrum,
    dense_spectrum,
    is_small,
    leading_spectrum,
    require_room_to_decompose,
)
from shoal.scaling.projection import Projection, Solution

# Up to the first width, the matrix of products is always quicker than passes over the rows.
# Beyond the second, it is never made for that.
_NARROW_SCATTER, _WIDEST_SCATTER = 320, 2048
_FEW_ROWS = 512  # So is the matrix of the rows' own products, up to here
_COLUMNS_PER_PASS = 20  # The matrix costs as much as one pass for each so many columns
_PART_COLUMNS, _MOST_PARTS = 1000, 16
_FLAT = 0.25  # A spectrum is flat if about this share of the axes are alike in size
# Sparse rows whose mean takes more of their squares would lose too many digits to it.
_MOST_OFFSET = 0.999
# The square of a sum of squares in this range is well inside float64.
_SQUARES = (1e-100, 1e100)


def scale_columns(points: Reals, count: int) -> Solution:
    """Checks the cells on its first pass."""
    (size, width), unit = points.shape, 1.0
    if is_whole := is_small(width, count):
        require_room_to_decompose(width, count, 4)
    is_wide = count <= size <= min(width, _FEW_ROWS)
    with_products = not is_wide and (is_whole or width <= _NARROW_SCATTER)
    points, origin = frozen(points), typical_row(points)
    moments = Centered(points, origin).moments(with_products)
    if not _SQUARES[0] < moments.squares < _SQUARES[1]:
        check_finite(points, "X")
        unit = 1 / scale_of(points)
        points, origin = frozen(np.divide(points, unit, dtype=np.float64)), origin / unit
        moments = Centered(points, origin).moments(with_products)
    # Sums about a typical row keep a large offset out, and this moves them to the mean.
    shift = moments.gaps / size
    if is_wide:
        spectrum = _wide_spectrum(points, origin, shift, count)
    elif with_products:
        spectrum = _spectrum_of(moments.products - shift[:, None] * moments.gaps, count)
    else:
        spectrum = leading_spectrum(_Scatter(points, origin, moments), width, count)
    projection = Projection(origin + shift, spectrum.vectors.T.copy(), unit, of_distances=False)
    trace = moments.squares - float(shift @ moments.gaps)
    return Solution(projection, spectrum._replace(lowest=0.0), trace)


def _spectrum_of(matrix: Floats, count: int) -> Spectrum:
    if is_small(len(matrix), count) or _is_flat(matrix.trace() / len(matrix), matrix):
        return dense_spectrum(matrix, count)
    return leading_spectrum(lambda vectors: vectors @ matrix, len(matrix), count)


def _is_flat(mean: float, images: Floats) -> bool:
    """Whether Lanczos would be slow, from the mean eigenvalue and from the images of unit vectors,
    which tell the eigenvalues' mean square."""
    return bool(mean**2 >= _FLAT * np.vdot(images, images) / len(images))


class _Scatter:
    """Multiplies by passes over the rows, until the matrix itself looks the quicker way."""

    def __init__(self, points: Reals, origin: Floats, moments: Moments) -> None:
        self._centered, self._moments = Centered(points, origin), moments
        self._size, width = points.shape
        # The matrix must be well smaller than the rows.
        is_tall = width <= min(_WIDEST_SCATTER, self._size // 2)
        self._passes_left = width / _COLUMNS_PER_PASS if is_tall else math.inf
        self._is_first = is_tall

    def __call__(self, vectors: Floats) -> Floats:
        if self._passes_left <= 0 and not self._moments.products.size:
            self._moments = self._centered.moments(True)
        gaps, squares, matrix = self._moments
        products = vectors @ matrix if matrix.size else self._centered.times_scatter(vectors)
        products -= (vectors @ gaps / self._size)[:, None] * gaps
        self._passes_left -= (len(vectors) + 1) // 2
        if self._is_first:
            # The first vectors are random.
            mean = (squares - gaps @ gaps / self._size) / len(gaps)
            self._passes_left *= not _is_flat(mean, products)
            self._is_first = False
        return products


def _wide_spectrum(points: Reals, origin: Floats, shift: Floats, count: int) -> Spectrum:
    """By the products of a few rows with each other."""
    rows, step = np.empty(points.shape), max(_PART_COLUMNS, len(origin) // _MOST_PARTS + 1)
    parts = np.empty((-(-len(origin) // step), len(rows), len(rows)))

    def multiply(first: int, last: int) -> None:
        for at in range(first, last):
            some = slice(at * step, (at + 1) * step)
            part = np.subtract(points[:, some], origin[some], out=rows[:, some])
            part -= shift[some]
            parts[at] = part @ part.T

    parallel(multiply, len(parts), stage="finding axes")
    return _turned(_spectrum_of(parts.sum(axis=0), count), lambda vectors: vectors @ rows)


def _turned(spectrum: Spectrum, times_rows: Callable[[Floats], Floats]) -> Spectrum:
    """From the eigenvectors of the products of centered rows to those of their scatter."""
    return spectrum._replace(vectors=np.linalg.qr(times_rows(spectrum.vectors).T)[0].T, lowest=0.0)


def scale_sparse_rows(rows: Any, count: int) -> Solution | None:
    """As `scale_columns`, for checked CSR rows. None where their pairs are the better way."""
    size, width = rows.shape
    if is_small(min(size, width), count) or width * count > size * size:
        return None
    mean, columns = np.full(size, 1 / size) @ rows, rows.T
    with np.errstate(over="ignore"):
        squares, offset = float(rows.data @ rows.data), size * float(mean @ mean)
    if not (_SQUARES[0] < squares < _SQUARES[1] and offset < _MOST_OFFSET * squares):
        return None

    def times_rows(vectors: Floats) -> Floats:
        return np.asarray((columns @ (vectors.T - vectors.mean(axis=1))).T)

    def multiply(vectors: Floats) -> Floats:
        products = (rows @ times_rows(vectors).T).T
        return np.asarray(products - products.mean(axis=1, keepdims=True))

    spectrum = _turned(leading_spectrum(multiply, size, count), times_rows)
    projection = Projection(mean, spectrum.vectors.T.copy(), 1.0, of_distances=False)
    return Solution(projection, spectrum, squares - offset)
