"""From a sweep's sums about the pivots to each component's count, mean and spread."""

import math

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.kernel import inline, kernel

# Added to every count, as in scikit-learn, so that a component without points stays defined.
_DUST = 10 * np.finfo(float).eps


@kernel
def take_moments(
    masses: Floats,
    gaps: Floats,
    squares: Floats,
    products: Floats,
    pivots: Floats,
    ridge: float,
    counts: Floats,
    means: Floats,
    spreads: Floats,
) -> float:
    """The first four are a `Sums`, which is used up. Without products, a spread is one column.

    Returns the most by which a mean square exceeds its variance plus the ridge, as a factor, or
    NaN if a square has overflowed.
    """
    _add_slots(masses, gaps, squares, products)
    cancellation = 0.0
    for component in range(len(counts)):
        count = counts[component] = masses[0, component] + _DUST
        shifts, spread = gaps[0, component], spreads[component]
        for row in range(means.shape[1]):
            shifts[row] /= count
            means[component, row] = pivots[component, row] + shifts[row]
            if not squares[0, component, row] < math.inf:
                return math.nan
            square = squares[0, component, row] / count
            spread[row, 0] = max(square - shifts[row] * shifts[row], 0.0)
            if square:
                cancellation = max(cancellation, square / (spread[row, 0] + ridge))
            for column in range(row + 1 if products.size else 0):
                product = products[0, component, row, column] / count
                spread[row, column] = spread[column, row] = product - shifts[row] * shifts[column]
    return cancellation


@inline
def _add_slots(masses: Floats, gaps: Floats, squares: Floats, products: Floats) -> None:
    """Into the first, in order."""
    for slot in range(1, len(masses)):
        for component in range(masses.shape[1]):
            masses[0, component] += masses[slot, component]
            for row in range(gaps.shape[2]):
                gaps[0, component, row] += gaps[slot, component, row]
                squares[0, component, row] += squares[slot, component, row]
                for column in range(row + 1 if products.size else 0):
                    products[0, component, row, column] += products[slot, component, row, column]
