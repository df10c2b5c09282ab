"""Classical scaling as a linear map: of a point's columns, or of its squared distances.

Torgerson (1952) takes the leading eigenvectors of the doubly centered squared distances. For
Euclidean distances those are the principal components, which need no pairs at all.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.checks import is_sparse
from shoal.scaling.columns import Centered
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
