"""Hartigan's rule: move one row at a time, counting the shift that it gives both centers.

A row pulls its own center toward itself, so Lloyd's loop stops where such moves still lower the
cost. That matters where clusters have few rows for their columns, above all in text.
"""

import math
from typing import Any

import numpy as np

from shoal.centers.means.cells import OCTET, padded, weight_of
from shoal.centers.means.points import Points
from shoal.centers.means.sparse import SparsePoints, Stored
from shoal.engine import simd
from shoal.engine.arrays import Floats, Integers, aligned_empty, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import lowest_bit, peek

_MOST_SWEEPS = 12
# Sweeps are serial and measure every center, so large dense input goes without.
_MOST_DENSE_WORK = 2e7
_WORK_PER_CALL = 1e8
_MASS, _SQUARE, _WORTH, _PRODUCT = range(4)  # The lines of the clusters' state


def is_worthwhile(points: Points, n_clusters: int) -> bool:
    if points.absolute or points.has_missing:
        return False
    work = points.n_rows * (points.n_columns + 8) * padded(n_clusters, OCTET)
    return isinstance(points, SparsePoints) or (
        work <= _MOST_DENSE_WORK and points.n_rows <= 100 * n_clusters * points.n_columns
    )


def polished_labels(points: Points, labels: Integers, n_clusters: int) -> Integers:
    """Labels after a few sweeps. The arithmetic is rough, so the caller must check the cost."""
    n_rows, lanes, on_sphere = points.n_rows, padded(n_clusters, OCTET), points.on_sphere
    if isinstance(points, SparsePoints):
        stored = points.stored
    else:
        values = np.subtract(points.data, 0 if on_sphere else points.origin, dtype=np.float64)
        columns = np.empty(values.shape, np.int32)
        columns[:] = np.arange(points.n_columns)
        starts = np.arange(n_rows + 1) * points.n_columns
        stored = Stored(frozen(starts), frozen(columns.ravel()), frozen(values.ravel()))
    sums = aligned_empty(points.n_columns * lanes, np.float64).reshape(-1, lanes)
    sums[:] = 0
    labels, state = labels.copy(), np.zeros((4, lanes))
    arguments = (stored, points.kernel_weights, labels, sums, state, on_sphere)
    _gather(*arguments)
    state[_WORTH, n_clusters:] = np.inf
    step = int(_WORK_PER_CALL * n_rows / (lanes * (len(stored.values) + n_rows))) + 1
    for sweep in range(_MOST_SWEEPS):
        report("moving single rows", sweep, _MOST_SWEEPS)
        firsts = range(0, n_rows, step)
        if not sum(_sweep(first, min(first + step, n_rows), *arguments) for first in firsts):
            break
    return labels


@inline
def _worth(on_sphere: bool, square: float, mass: float) -> float:
    """What a cluster takes off the cost, from the squared length of its sum."""
    if mass <= 0:
        return 0.0
    return math.sqrt(max(square, 0.0)) if on_sphere else square / mass


@inline
def _shift(
    stored: Stored, row: int, weight: float, cluster: Any, sums: Floats, state: Floats
) -> None:
    change = 0.0
    for entry in range(stored.starts[row], stored.starts[row + 1]):
        column, term = np.uint32(peek(stored.columns, entry)), weight * peek(stored.values, entry)
        change += term * (2 * sums[column, cluster] + term)
        sums[column, cluster] += term
    state[_SQUARE, cluster] += change
    state[_MASS, cluster] += weight


@kernel
def _gather(
    stored: Stored, weights: Floats, labels: Integers, sums: Floats, state: Floats, on_sphere: bool
) -> None:
    for row in range(len(labels)):
        _shift(stored, row, weight_of(weights, row), labels[row], sums, state)
    for at in range(state.shape[1]):
        state[_WORTH, at] = _worth(on_sphere, state[_SQUARE, at], state[_MASS, at])


@kernel
def _sweep(
    start: int,
    stop: int,
    stored: Stored,
    weights: Floats,
    labels: Integers,
    sums: Floats,
    state: Floats,
    on_sphere: bool,
) -> int:
    lanes, moved = state.shape[1], 0
    for row in range(start, stop):
        weight, own = weight_of(weights, row), labels[row]
        target, most, length = own, -np.inf, 0.0
        for first in range(0, lanes, OCTET):
            products, length = simd.full(0, sums, OCTET), 0.0
            for entry in range(stored.starts[row], stored.starts[row + 1]):
                value = peek(stored.values, entry)
                at = peek(stored.columns, entry) * lanes + first
                products += simd.load(sums, at, OCTET) * value
                length += value * value
            simd.store(state, _PRODUCT * lanes + first, products)
            squares = simd.load(state, _SQUARE * lanes + first, OCTET)
            squares += (2 * products + weight * length) * weight
            if on_sphere:
                gains = simd.sqrt(simd.maximum(squares, 0))
            else:
                gains = squares / (simd.load(state, _MASS * lanes + first, OCTET) + weight)
            gains -= simd.load(state, _WORTH * lanes + first, OCTET)
            if own // OCTET == first // OCTET:
                gains = simd.select(1 << (own - first), -np.inf, gains)
            gain = simd.largest(gains)
            if gain > most:
                target, most = first + lowest_bit(gains == gain), gain
        square = state[_SQUARE, own] - (2 * state[_PRODUCT, own] - weight * length) * weight
        rest = state[_MASS, own] - weight
        loss = state[_WORTH, own] - _worth(on_sphere, square, rest)
        if weight > 0 and rest > 1e-9 * weight and most - loss > 1e-13 * state[_WORTH, own]:
            for cluster, signed in ((own, -weight), (np.int32(target), weight)):
                _shift(stored, row, signed, cluster, sums, state)
                square, mass = state[_SQUARE, cluster], state[_MASS, cluster]
                state[_WORTH, cluster] = _worth(on_sphere, square, mass)
            labels[row] = target
            moved += 1
    return moved
