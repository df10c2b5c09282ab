"""Relates the values that the tree computes to true distances.

The tree folds the gaps between search coordinates: their squares, sizes, ratios, largest or
number. An exact gauge's value is the very total that `cdist` finishes. Otherwise each distance maps
to a chord, a Euclidean length between search coordinates, that is known to within

    chord * shrink - slack <= sqrt(value) <= chord * stretch + slack,

and a pair that this band cannot decide is recomputed by the metric's formula.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.kernel import inline, kernel
from shoal.geometry.formulas import (
    COSINE,
    EUCLIDEAN,
    GREAT_CIRCLE,
    HAMMING,
    SQUARED_EUCLIDEAN,
    Formula,
    finish,
)


class Gauge(NamedTuple):
    formula: Formula
    fold: int  # The formula code by which the tree folds gaps
    n_columns: int  # Of the search coordinates, which may be more than a row has
    exact: bool
    shrink: float
    stretch: float
    slack: float


class Reach(NamedTuple):
    """A value up to `inner` is within the radius, and one above `outer` is not."""

    radius: float
    inner: float
    outer: float


def reach_of(gauge: Gauge, radius: float) -> Reach:
    return Reach(radius, *_limits(gauge, radius))


@kernel
def _limits(gauge: Gauge, radius: float) -> tuple[float, float]:
    outer = outer_value(gauge, radius)
    if not gauge.exact:
        length = _chord(gauge.formula, radius) * gauge.shrink - gauge.slack
        return length * length if length > 0 else -1.0, outer
    if gauge.fold == HAMMING:
        outer = np.floor(min(outer, gauge.n_columns))
    while finish(gauge.fold, outer, gauge.n_columns) > radius:
        outer = outer - 1 if gauge.fold == HAMMING else np.nextafter(outer, 0.0)
    return outer, outer


@inline
def outer_value(gauge: Gauge, distance: float) -> float:
    """A value that no pair within the distance exceeds."""
    if not gauge.exact:
        length = _chord(gauge.formula, distance) * gauge.stretch + gauge.slack
        return length * length
    if gauge.fold == EUCLIDEAN:
        return distance * distance * (1 + 2.0**-50)
    return distance * gauge.n_columns + 0.5 if gauge.fold == HAMMING else distance


@inline
def _chord(formula: Formula, distance: float) -> float:
    if formula.code == SQUARED_EUCLIDEAN:
        return math.sqrt(distance)
    if formula.code == COSINE:
        return math.sqrt(2 * distance)
    if formula.code == GREAT_CIRCLE:
        return 2 * math.sin(0.5 * min(distance / formula.constant, math.pi))
    return distance
