"""Optimal k-means of numbers on a line, by dynamic programming.

Clusters are runs of the sorted values. The best start of the last run never moves left as its end
moves right, so each of the k layers is solved by divide and conquer in O(n log n), and its starts
are kept in 2n bits.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import gap_cost, weight_of
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.partial import store_lanes
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.engine.scalar import count_bits, first_bits, lowest_bit, peek, without_lowest

_LANES = 8
_LANE_NUMBERS = np.arange(_LANES)
_MOST_BYTES = 2**31
_PIECE = 4096
# The lines of a table's `totals`: sums up to each end, then two layers' costs, which take turns.
_MASS, _SUM, _SQUARES, _COSTS = range(4)
# The lines of its `places`: the lowest start that each end may have, and its best one.
_FLOOR, _START = range(2)


class _Table(NamedTuple):
    size: int
    totals: Floats
    places: Indexes


def optimal_centers(values: Floats, weights: Floats | None, n_clusters: int) -> Floats:
    """The ascending centers of least cost. With too few distinct values, the last repeats."""
    return Line(values, weights).centers(n_clusters)


class Line:
    """The distinct values that have weight, in order. `spread` is NaN if one of them is."""

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        if weights is None:
            values, weights = values.copy(), np.ones(len(values))
            values.sort()
        else:
            order = np.flatnonzero(weights)
            order = order[values[order].argsort()]
            values, weights = values[order], weights[order]
        self.spread = float(values[-1]) - float(values[0])
        size = _merge_copies(values, weights)
        self._values, self._weights = values[:size], weights[:size]

    def centers(self, n_clusters: int) -> Floats:
        size = len(self._values)
        if size <= n_clusters:
            return np.pad(self._values, (0, n_clusters - size), mode="edge")
        job = f"The optimum for {size:,} distinct values in {n_clusters:,} clusters"
        n_bytes, remedy = size * n_clusters / 4, "round the values, or pass refine=False"
        if n_bytes > _MOST_BYTES:
            raise ValueError(f"{job} needs {n_bytes / 1e9:.1f} GB: {remedy}")
        require_memory(n_bytes, job, remedy)
        starts, centers = self._best_starts(n_clusters), np.empty(n_clusters)
        if not _take_means(self._values, self._weights, starts, centers):
            # Rounding can leave a cluster unused where it would gain next to nothing.
            starts = np.unique(starts)
            spare = np.setdiff1d(np.arange(n_clusters), starts)[: n_clusters - len(starts)]
            _take_means(self._values, self._weights, np.union1d(starts, spare), centers)
        return centers

    def _best_starts(self, n_clusters: int) -> Indexes:
        size, gaps = len(self._values), self._values[1:] - self._values[:-1]
        gaps.partition(-n_clusters)
        span = size + 1 + _LANES
        table = size, np.zeros((_COSTS + 2, span)), np.zeros((2, span), np.intp)
        _sum_up(self._values, self._weights, gaps[-n_clusters], *table[1:])
        codes = np.empty((n_clusters - 1, size // 32 + 1), np.int64)
        found = np.empty(n_clusters, np.intp)
        if size <= _PIECE:
            _solve_layers(0, n_clusters, _PIECE, *table, codes, found)
            return found
        for layer in range(n_clusters):
            report("solving the line", layer, n_clusters)
            if layer:
                parallel(_solve_pieces, size // _PIECE + 1, layer - 1, _PIECE, *table, grain=2)
            _solve_layers(layer, layer + 1, _PIECE, *table, codes, found)
        return found


@kernel
def _merge_copies(values: Floats, weights: Floats) -> int:
    size = 1
    for at in range(1, len(values)):
        if values[at] == peek(values, size - 1):
            weights[size - 1] += weights[at]
        else:
            values[np.uint64(size)], weights[np.uint64(size)] = values[at], weights[at]
            size += 1
    return size


@helper
def _mean(values: Floats, weights: Floats, start: int, end: int) -> float:
    mass = total = 0.0
    for at in range(start, end):
        mass += peek(weights, at)
        total += peek(weights, at) * (peek(values, at) - values[start])
    return float(values[start] + total / mass)


@kernel
def _take_means(values: Floats, weights: Floats, starts: Indexes, centers: Floats) -> bool:
    """Returns whether every run has a value."""
    for run, start in enumerate(starts):
        end = starts[run + 1] if run + 1 < len(starts) else len(values)
        if end <= start:
            return False
        centers[run] = _mean(values, weights, start, end)
    return True


@kernel
def _sum_up(values: Floats, weights: Floats, wide: float, totals: Floats, places: Indexes) -> None:
    """Measure each island from its own middle, or remote ones would cancel all the digits.

    An island is a stretch that no optimal cluster leaves, since one pair across the gap would cost
    more than a whole known clustering: that which cuts at the gaps above `wide`.
    """
    size, start, known_cost = len(values), 0, 0.0
    for end in range(1, size + 1):
        if end == size or peek(values, end) - peek(values, end - 1) > wide:
            middle = _mean(values, weights, start, end)
            for at in range(start, end):
                known_cost += peek(weights, at) * (peek(values, at) - middle) ** 2
            start = end
    start, mass, total, squares = 0, 0.0, 0.0, 0.0
    for end in range(1, size + 1):
        if end < size:
            gap = peek(values, end) - peek(values, end - 1)
            if (
                gap <= wide
                or gap * gap / (1 / weights[end] + 1 / weights[end - 1]) <= 2 * known_cost
            ):
                continue
        middle = _mean(values, weights, start, end)
        for at in range(start, end):
            weight, gap, to = peek(weights, at), peek(values, at) - middle, np.uint64(at + 1)
            mass, total, squares = mass + weight, total + weight * gap, squares + weight * gap * gap
            totals[_MASS, to], totals[_SUM, to], totals[_SQUARES, to] = mass, total, squares
            places[_FLOOR, to] = start
        start = end
    totals[_COSTS, 1:] = np.inf


@inline
def _run_costs(masses: Any, sums: Any, squares: Any, least_mass: Any) -> Any:
    return squares - sums * (sums / simd.maximum(masses, 1e-16 * least_mass))


@inline
def _totals_at(table: _Table, line: int, first: int) -> Any:
    return simd.load(table.totals, line * table.totals.shape[1] + first, _LANES)


@inline
def _total_at(table: _Table, line: int, at: int) -> Any:
    return peek(table.totals, line * table.totals.shape[1] + at)


@inline
def _place_at(table: _Table, line: int, at: int) -> Any:
    return peek(table.places, line * table.places.shape[1] + at)


@inline
def _solve_end(table: _Table, layer: int, end: int, low: int, high: int) -> None:
    """Find the best last run up to `end`, trying a vector of starts at a time."""
    before, high = _COSTS + layer % 2, min(high, end - 1)
    # Nor does a further cluster move the last run's start to the left.
    earlier = _place_at(table, _START, end) if _total_at(table, before, end) < np.inf else 0
    low = min(high, max(low, _place_at(table, _FLOOR, end), earlier))
    least, firsts = simd.full(np.inf, np.float64, _LANES), simd.full(high, np.intp, _LANES)
    mass = _total_at(table, _MASS, end)
    for first in range(low, high + 1, _LANES):
        costs = _totals_at(table, before, first) + _run_costs(
            mass - _totals_at(table, _MASS, first),
            _total_at(table, _SUM, end) - _totals_at(table, _SUM, first),
            _total_at(table, _SQUARES, end) - _totals_at(table, _SQUARES, first),
            mass,
        )
        costs = simd.select(first_bits(high + 1 - first), costs, np.inf)
        least, firsts = simd.minimum(costs, least), simd.select(costs < least, first, firsts)
    cost, starts = simd.smallest(least), firsts + simd.load(_LANE_NUMBERS, 0, _LANES)
    table.places[_START, np.uint64(end)] = simd.smallest(simd.select(least == cost, starts, high))
    table.totals[_COSTS + 1 - layer % 2, np.uint64(end)] = cost


@inline
def _solve_neighbors(table: _Table, layer: int, origin: int) -> None:
    """Solve the ends between two solved ones, as a vector that tries one start at a time."""
    first, last, span = origin + 1, min(origin + _LANES, table.size), table.totals.shape[1]
    before, high = _COSTS + layer % 2, min(_place_at(table, _START, last), last - 2)
    ends, floors = (
        first + simd.load(_LANE_NUMBERS, 0, _LANES),
        simd.load(table.places, first, _LANES),
    )
    least, starts = simd.full(np.inf, np.float64, _LANES), simd.full(high, np.intp, _LANES)
    masses = _totals_at(table, _MASS, first)
    for start in range(
        max(_place_at(table, _START, origin), _place_at(table, _FLOOR, first)), high + 1
    ):
        costs = _total_at(table, before, start) + _run_costs(
            masses - _total_at(table, _MASS, start),
            _totals_at(table, _SUM, first) - _total_at(table, _SUM, start),
            _totals_at(table, _SQUARES, first) - _total_at(table, _SQUARES, start),
            masses,
        )
        costs = simd.select((floors <= start) & (ends > start), costs, np.inf)
        least, starts = simd.minimum(costs, least), simd.select(costs < least, start, starts)
    store_lanes(table.places, _START * span + first, first_bits(last - first), starts)
    store_lanes(
        table.totals, (_COSTS + 1 - layer % 2) * span + first, first_bits(last - first), least
    )


@helper
def _halve(table: _Table, layer: int, origin: int, length: int, finest: int) -> None:
    """Solve the multiples of `finest` inside this stretch, halving the step each time."""
    step = length // 2
    while step >= finest:
        for end in range(origin + step, min(origin + length, table.size), 2 * step):
            high = _place_at(table, _START, min(end + step, table.size))
            _solve_end(table, layer, end, _place_at(table, _START, end - step), high)
        step //= 2


@kernel
def _solve_pieces(
    first: int, last: int, layer: int, piece: int, size: int, totals: Floats, places: Indexes
) -> None:
    table = _Table(size, totals, places)
    for origin in range(first * piece, last * piece, piece):
        _halve(table, layer, origin, piece, _LANES + 0 * piece)
        for near in range(origin, min(origin + piece, size - 1), _LANES):
            _solve_neighbors(table, layer, near)


@kernel
def _solve_layers(
    first: int,
    last: int,
    piece: int,
    size: int,
    totals: Floats,
    places: Indexes,
    codes: Integers,
    found: Indexes,
) -> None:
    """For each layer, record the one before, and solve the ends that bound the pieces. Where
    there are several of those, the caller solves them between layers, on threads."""
    # Constants would each compile the callees again.
    table, zero = _Table(size, totals, places), first - first
    for layer in range(first, last):
        if layer:
            _encode(places[_START, : size + 1], codes[layer - 1])
        _solve_end(table, layer, size, 0, size)
        if layer == len(codes):
            found[layer] = places[_START, size]
            _trace_back(codes, found)
        elif size > piece:
            _halve(table, layer, zero, zero + 2**32, piece)
        else:
            _solve_pieces(zero, zero + 1, layer, piece, size, totals, places)


@helper
def _encode(starts: Indexes, code: Integers) -> None:
    """The starts never fall, but for rounding, so the i-th set bit, less i, gives the i-th."""
    code[:] = start = word = at = 0
    for end in range(len(starts)):
        start = max(start, starts[end])
        bit = start + end
        word = (word if bit >> 6 == at else 0) | 1 << (bit & 63)
        at = bit >> 6
        code[np.uint64(at)] = word


@helper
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


@kernel
def place_values(
    values: Floats,
    weights: Floats,
    centers: Floats,
    labels: Integers,
    costs: Floats,
    masses: Floats,
) -> None:
    """Find each value's nearest among ascending centers and its weighted cost there, and add up
    the clusters' weights. An empty `weights` weighs each value 1. NaN costs nothing."""
    n_distinct = len(centers)
    while n_distinct > 1 and centers[n_distinct - 2] == centers[-1]:
        n_distinct -= 1
    for row, value in enumerate(values):
        below, left = 0, n_distinct - 1
        while left > 1:
            below += (left >> 1) * (peek(centers, below + (left >> 1)) < value)
            left -= left >> 1
        label = below + left * (peek(centers, below + left) - value < value - peek(centers, below))
        weight = weight_of(weights, row)
        labels[row], costs[row] = label, weight * gap_cost(False, value - peek(centers, label))
        masses[np.uint64(label)] += weight
