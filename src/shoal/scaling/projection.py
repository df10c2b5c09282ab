"""Classical scaling as a linear map: of a point's columns, or of its squared distances.

Torgerson (1952) takes the leading eigenvectors of the doubly centered squared distances. For
Euclidean distances those are the principal components, which need no pairs at all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.dense import typical_row
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.checks import check_finite, is_sparse
from shoal.geometry.magnitude import scale_of
from shoal.scaling.columns import Centered, Moments
from shoal.scaling.eigen import (
    Spectrum,
    dense_spectrum,
    is_small,
    leading_spectrum,
    require_room_to_decompose,
)
from shoal.scaling.pairs import LANES, Pairs, add_to, as_lanes, empty_lanes

# An eigenvalue below this share of the largest is rounding.
_NEGLIGIBLE = 1e-14
# Up to this width, the matrix of products is always quicker than passes over the rows.
_NARROW_SCATTER, _WIDEST_SCATTER = 256, 2048
_COLUMNS_PER_PASS = 20  # Of that matrix, at the same cost for each pair of vectors
_FLAT = 0.25  # A spectrum is flat if about this share of the axes are alike in size
# Sparse rows whose mean takes more of their squares would lose too many digits to it.
_MOST_OFFSET = 0.999
# The square of a sum of squares in this range is well inside float64.
_SQUARES = (1e-100, 1e100)


@dataclass(frozen=True, eq=False)
class Projection:
    """A point lies at `(features - center) @ axes * unit`. Its features are its columns, or its
    squared distances to the reference rows, measured in that unit."""

    center: Floats
    axes: Floats
    unit: float
    of_distances: bool

    def __call__(self, values: Any) -> Floats:
        if is_sparse(values):
            return np.asarray(values @ self.axes - self.center @ self.axes * self.unit)
        if not self.of_distances:
            return Centered(frozen(values), self.center * self.unit).times(self.axes)
        features: Floats = np.divide(values, self.unit, dtype=np.float64)
        features *= features
        features -= self.center
        return features @ (self.axes * self.unit)


class Solution(NamedTuple):
    projection: Projection
    spectrum: Spectrum  # In the square of the projection's unit
    trace: float

    @property
    def coordinates(self) -> Floats:
        """Of the points of `scale_pairs`, in the projection's unit."""
        return self.spectrum.vectors.T * _lengths(self.spectrum.values)


def orient(points: Floats) -> Floats:
    """Make each axis's largest coordinate positive, as scikit-learn does. Returns the factors."""
    signs = np.ones(points.shape[1])
    _orient(points, np.zeros(len(signs)), signs)
    return signs


@kernel
def _orient(points: Floats, largest: Floats, signs: Floats) -> None:
    for point in points:
        for axis, coordinate in enumerate(point):
            if abs(coordinate) > largest[axis]:
                largest[axis], signs[axis] = abs(coordinate), math.copysign(1, coordinate)
    for point in points:
        for axis, sign in enumerate(signs):
            point[axis] *= sign


def scale_pairs(pairs: Pairs, count: int) -> Solution:
    size = pairs.size
    if is_small(size, count):
        require_room_to_decompose(size, count)
        inner = pairs.square()
        inner *= inner
        means = inner.mean(axis=0)
        inner -= means
        inner -= (means - means.mean())[:, None]
        inner *= -0.5
        spectrum = dense_spectrum(inner, count)
    else:

        def multiply(vectors: Floats) -> Floats:
            products = _times_squares(pairs, vectors - vectors.mean(axis=1, keepdims=True))
            return np.asarray(-0.5 * (products - products.mean(axis=1, keepdims=True)))

        means = _times_squares(pairs, np.full((1, size), 1 / size))[0]
        spectrum = leading_spectrum(multiply, size, count)
    lengths = _lengths(spectrum.values)
    axes = -0.5 * spectrum.vectors.T / np.where(lengths > 0, lengths, math.inf)
    projection = Projection(means, axes - axes.mean(axis=0), pairs.unit, of_distances=True)
    return Solution(projection, spectrum, means.sum() / 2)


def scale_columns(points: Reals, count: int) -> Solution:
    """Checks the cells on its first pass."""
    (size, width), unit = points.shape, 1.0
    if is_whole := is_small(width, count):
        require_room_to_decompose(width, count, 4)
    is_wide = count <= size < min(width, _NARROW_SCATTER)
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
    elif is_whole:
        spectrum = dense_spectrum(moments.products - shift[:, None] * moments.gaps, count)
    else:
        spectrum = leading_spectrum(_Scatter(points, origin, moments), width, count)
    projection = Projection(origin + shift, spectrum.vectors.T.copy(), unit, of_distances=False)
    trace = moments.squares - float(shift @ moments.gaps)
    return Solution(projection, spectrum._replace(lowest=0.0), trace)


class _Scatter:
    """Multiplies by passes over the rows, until the matrix itself looks the quicker way."""

    def __init__(self, points: Reals, origin: Floats, moments: Moments) -> None:
        self._centered, self._moments, (self._size, width) = (
            Centered(points, origin),
            moments,
            points.shape,
        )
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
            # The first vectors are random, so their images estimate the eigenvalues' mean square.
            mean = (squares - gaps @ gaps / self._size) / len(gaps)
            self._passes_left *= mean**2 < _FLAT * np.vdot(products, products) / len(vectors)
            self._is_first = False
        return products


def _wide_spectrum(points: Reals, origin: Floats, shift: Floats, count: int) -> Spectrum:
    """By the products of a few rows with each other."""
    rows = points - origin
    rows -= shift
    return _turned(dense_spectrum(rows @ rows.T, count), lambda vectors: vectors @ rows)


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


def _lengths(eigenvalues: Floats) -> Floats:
    return np.sqrt(np.where(eigenvalues > _NEGLIGIBLE * abs(eigenvalues[0]), eigenvalues, 0))


def _times_squares(pairs: Pairs, vectors: Floats) -> Floats:
    report("finding axes", 0, 1)
    parts = empty_lanes((len(pairs.bands) - 1, len(vectors)), pairs.size)
    task = pairs.values, pairs.starts, pairs.bands, as_lanes(vectors.T), parts
    parallel(_multiply_bands, len(parts), *task)
    return np.asarray(parts.sum(axis=0)[:, : pairs.size])


@kernel
def _multiply_bands(
    first: int,
    last: int,
    values: Floats,
    starts: Indexes,
    bands: Indexes,
    lanes: Floats,
    parts: Floats,
) -> None:
    for band in range(first, last):
        products = parts[band]
        for shift in range(bands[band], bands[band + 1]):
            start = starts[shift]
            for row in range(0, lanes.size, lanes.shape[1]):
                for point in range(0, starts[shift + 1] - start, LANES):
                    # The padding, which is NaN, loses the comparison.
                    distances = simd.maximum(simd.load(values, start + point, LANES), 0)
                    squares, at = distances * distances, row + point
                    there, here = simd.load(lanes, at + shift, LANES), simd.load(lanes, at, LANES)
                    add_to(products, at, squares * there)
                    add_to(products, at + shift, squares * here)
