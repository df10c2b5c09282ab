"""Optimal k-means of numbers on a line, by dynamic programming.

Clusters are runs of the sorted values. The best start of the last run never moves left as its end
moves right, so each of the k layers is solved by divide and conquer in O(n log n), and its starts
are kept in 2n bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.engine.scalar import count_bits, first_bits, lowest_bit, without_lowest

_LANES = 8
_MOST_BYTES = 2**31
_PIECE = 4096


def optimal_centers(values: Floats, weights: Floats | None, n_clusters: int) -> Floats:
    """The ascending centers of least cost. With too few distinct values, the last repeats."""
    if weights is None:
        values, counts = np.unique(values, return_counts=True)
        weights = counts.astype(np.float64)
    else:
        values, places = np.unique(values[weights > 0], return_inverse=True)
        weights = np.bincount(places, weights[weights > 0]).astype(np.float64)
    if len(values) <= n_clusters:
        return np.pad(values, (0, n_clusters - len(values)), mode="edge")
    job = f"The optimum for {len(values):,} distinct values in {n_clusters:,} clusters"
    n_bytes, remedy = len(values) * n_clusters / 4, "round the values, or pass refine=False"
    if n_bytes > _MOST_BYTES:
        raise ValueError(f"{job} needs {n_bytes / 1e9:.1f} GB: {remedy}")
    require_memory(n_bytes, job, remedy)
    return _means(values, weights, _best_starts(values, weights, n_clusters))


def _means(values: Floats, weights: Floats, starts: Indexes) -> Floats:
    gaps = values - _spread(values[starts], starts, len(values))
    means: Floats = np.add.reduceat(weights * gaps, starts) / np.add.reduceat(weights, starts)
    return values[starts] + means


def _spread(by_run: NDArray[Any], starts: Indexes, size: int) -> NDArray[Any]:
    lengths = np.concatenate((starts[1:], [size])) - starts
    return by_run.repeat(lengths)


def _islands(values: Floats, weights: Floats, n_clusters: int) -> Indexes:
    """The starts of stretches that no optimal cluster leaves, since one pair across the gap
    would cost more than a whole known clustering."""
    gaps = np.diff(values)
    widest = np.argpartition(-gaps, n_clusters - 2)[: n_clusters - 1]
    starts = np.append(0, np.sort(widest) + 1)
    fitted = _spread(_means(values, weights, starts), starts, len(values))
    known_cost = (weights * np.square(values - fitted)).sum()
    pair_costs = gaps * gaps / (1 / weights[1:] + 1 / weights[:-1])
    return np.append(0, np.flatnonzero(pair_costs > 2 * known_cost) + 1)


def _best_starts(values: Floats, weights: Floats, n_clusters: int) -> Indexes:
    size = len(values)
    if n_clusters == 1:
        return np.zeros(1, np.intp)
    # Each island is measured from its own middle, or remote ones would cancel all the digits.
    islands = _islands(values, weights, n_clusters)
    gaps = values - _spread(_means(values, weights, islands), islands, size)
    floors = np.append(0, _spread(islands, islands, size))
    sums = np.zeros((3, size + 1 + _LANES))
    for line, terms in zip(sums, (weights, weights * gaps, weights * gaps * gaps), strict=True):
        terms.cumsum(out=line[1 : size + 1])

    before, after = np.full((2, size + 1 + _LANES), np.inf)
    before[0] = after[0] = 0
    starts, layers = (
        np.zeros(size + 1, np.intp),
        np.zeros((n_clusters - 1, size // 32 + 1), np.int64),
    )
    for layer in range(n_clusters - 1):
        report("solving the line", layer, n_clusters)
        arguments = (sums, floors, before, after, starts)
        # First every _PIECE-th end, which then bound the pieces between them.
        _solve_ends(0, 1, 2 ** size.bit_length(), _PIECE, *arguments)
        parallel(_solve_ends, size // _PIECE + 1, _PIECE, 1, *arguments, grain=4)
        _encode(starts, layers[layer])
        before, after = after, before
    # The last run has only one end.
    _solve_ends(0, 1, 2 * size, size, sums, floors, before, after, starts)
    found = np.full(n_clusters, starts[size])
    _trace_back(layers, found)
    if (found[1:] > found[:-1]).all():
        return found
    # Rounding can leave a cluster unused where it would gain next to nothing.
    found = np.unique(found)
    spare = np.setdiff1d(np.arange(n_clusters), found)[: n_clusters - len(found)]
    return np.union1d(found, spare)


@inline
def _solve_end(end: int, low: int, high: int, sums: Floats, before: Floats) -> tuple[int, float]:
    """The start from `low` to `high` of the best last run up to `end`, and the cost with it."""
    span, start, least = sums.shape[1], high, np.inf
    mass, total, squares = sums[0, end], sums[1, end], sums[2, end]
    for first in range(low, high + 1, _LANES):
        totals = total - simd.load(sums, span + first, _LANES)
        masses = simd.maximum(mass - simd.load(sums, first, _LANES), 1e-16 * mass)
        costs = (squares - simd.load(sums, 2 * span + first, _LANES)) - totals * (totals / masses)
        costs += simd.load(before, first, _LANES)
        costs = simd.select(first_bits(high + 1 - first), costs, np.inf)
        lowest = simd.smallest(costs)
        start = first + lowest_bit(costs == lowest) if lowest < least else start
        least = min(least, lowest)
    return start, least


@kernel
def _solve_ends(
    first_piece: int,
    end_piece: int,
    piece: int,
    finest: int,
    sums: Floats,
    floors: Indexes,
    before: Floats,
    after: Floats,
    starts: Indexes,
) -> None:
    """Solve the multiples of `finest` inside these pieces, halving the step each time."""
    size = len(starts) - 1
    for origin in range(first_piece * piece, end_piece * piece, piece):
        step = piece // 2
        while step >= finest:
            for end in range(origin + step, min(origin + piece, size + 1), 2 * step):
                high = min(end - 1, starts[end + step]) if end + step <= size else end - 1
                # Nor does a further cluster move the last run's start to the left.
                earlier = starts[end] if before[end] < np.inf else 0
                low = min(high, max(floors[end], starts[end - step], earlier))
                starts[end], after[end] = _solve_end(end, low, high, sums, before)
            step //= 2


@kernel
def _encode(starts: Indexes, code: Integers) -> None:
    """The starts never fall, so the i-th set bit, less i, gives the i-th."""
    for end in range(len(starts)):
        bit = starts[end] + end
        code[bit >> 6] |= 1 << (bit & 63)


@kernel
def _trace_back(layers: Integers, found: Indexes) -> None:
    """From the last run's start, find those of the others: each run ends where the next starts."""
    for layer in range(len(layers) - 1, -1, -1):
        end = left = found[layer + 1]
        word = 0
        while count_bits(layers[layer, word]) <= left:
            left -= count_bits(layers[layer, word])
            word += 1
        bits = layers[layer, word]
        for _ in range(left):
            bits = without_lowest(bits)
        found[layer] = 64 * word + lowest_bit(bits) - end
