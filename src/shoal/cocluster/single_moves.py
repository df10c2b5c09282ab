"""The kernels of the joint start: Hartigan's moves of single lines, and Ward's merges."""

from typing import Any, NamedTuple

import numpy as np

from shoal.cocluster.lines import Cells, value_at
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import lowest_bit, peek

LANES, FEW_LANES = 32, 16
# A cluster's state. A line gains (2 * product + square) * share + base by joining it.
STATE = SIZE, SQUARE, _SHARE, _BASE, _PRODUCT = range(5)


class Points(NamedTuple):
    """The lines in CSR form, as their sums in each cluster across over the root of its size."""

    starts: Indexes
    places: Indexes  # Empty if every line has them all, in order
    values: Floats
    squares: Floats  # Of the lengths


@kernel
def sum_cells(
    points: Points,
    cells: Cells,
    across: Indexes,
    scales: Floats,
    slots: Indexes,
) -> None:
    """`slots` holds where each cluster across was last written."""
    slots[: len(scales)], end = -1, 0
    for line in range(len(points.squares)):
        begin, first, square = end, cells.starts[line], 0.0
        for at in range(first, cells.starts[line + 1]):
            other = peek(across, peek(cells.places, at))
            value, slot = value_at(cells, at) * peek(scales, other), peek(slots, other)
            points.values[np.uintp(end)] = 0.0
            is_new = slot < begin
            slot = end if is_new else slot
            end += is_new
            before = peek(points.values, slot)
            square += value * (2 * before + value)
            slots[np.uintp(other)], points.places[np.uintp(slot)] = slot, other
            points.values[np.uintp(slot)] = before + value
        points.starts[line + 1], points.squares[line] = end, square


@inline
def _place(points: Points, line: int, at: int) -> int:
    return int(peek(points.places, at) if len(points.places) else at - peek(points.starts, line))


@inline
def _add(points: Points, line: int, sign: float, cluster: int, sums: Floats) -> None:
    for at in range(points.starts[line], points.starts[line + 1]):
        sums[np.uintp(_place(points, line, at)), np.uintp(cluster)] += sign * peek(
            points.values, at
        )


@inline
def _resize(state: Floats, cluster: int, size: float, square: float) -> None:
    state[SIZE, cluster], state[SQUARE, cluster] = size, square
    state[_SHARE, cluster] = 1 / (size + 1)
    state[_BASE, cluster] = -square / (size * (size + 1)) if size else -np.inf


@inline
def _best_move(
    points: Points, line: int, own: int, sums: Floats, state: Floats, zero: Any, step: int
) -> tuple[int, float]:
    """The other cluster that gains most by the line, and its gain. `zero` has `step` lanes."""
    lanes, square, best, most = state.shape[1], points.squares[line], own, -np.inf
    for first in range(0, lanes, step):
        products = zero
        for at in range(points.starts[line], points.starts[line + 1]):
            row = simd.load(sums, _place(points, line, at) * lanes + first, zero)
            products = simd.multiply_add(row, peek(points.values, at), products)
        simd.store(state, _PRODUCT * lanes + first, products)
        gains = (2 * products + square) * simd.load(state, _SHARE * lanes + first, zero)
        gains += simd.load(state, _BASE * lanes + first, zero)
        if first <= own < first + step:
            gains = simd.select(1 << (own - first), -np.inf, gains)
        gain = simd.largest(gains)
        if gain > most:
            best, most = first + lowest_bit(gains == gain), gain
    return best, most


@kernel
def sweep(
    points: Points, labels: Indexes, sums: Floats, state: Floats, fits: Floats, passes: int
) -> int:
    """`sums` and `state` have a lane for each cluster. No cluster loses its last line.

    `fits` gets what each line's cluster took off its square.
    """
    lanes, moved = state.shape[1], 0
    sums[:], state[:] = 0, 0
    for line, own in enumerate(labels):
        _add(points, line, 1.0, own, sums)
        state[SIZE, own] += 1
    for other in range(len(sums)):
        for cluster in range(lanes):
            state[SQUARE, cluster] += sums[other, cluster] ** 2
    for cluster in range(lanes):
        _resize(state, cluster, state[SIZE, cluster], state[SQUARE, cluster])
    for step in range(passes * len(labels)):
        line = step % len(labels) if step >= len(labels) else step
        own = labels[line]
        size, square = state[SIZE, own], points.squares[line]
        fits[line] = square
        if size == 1:
            continue
        if lanes == FEW_LANES:
            best, most = _best_move(
                points, line, own, sums, state, simd.full(0, sums, FEW_LANES), FEW_LANES
            )
        else:
            best, most = _best_move(
                points, line, own, sums, state, simd.full(0, sums, LANES), LANES
            )
        whole = state[SQUARE, own]
        fits[line] = (2 * state[_PRODUCT, own] - whole / size) / size
        rest = whole - 2 * state[_PRODUCT, own] + square
        if most + rest / (size - 1) > whole / size * (1 + 1e-13):
            grown = state[SQUARE, best] + 2 * state[_PRODUCT, best] + square
            _resize(state, own, size - 1, rest)
            _resize(state, best, state[SIZE, best] + 1, grown)
            _add(points, line, -1.0, own, sums)
            _add(points, line, 1.0, best, sums)
            labels[line] = best
            moved += 1
    return moved


@kernel
def merge_cheapest(products: Floats, sizes: Floats, count: int, names: Indexes) -> None:
    """Ward's merges, from the products of the clusters' sums. The last takes each freed name."""
    for last in range(len(names) - 1, count - 1, -1):
        least, heir, gone = np.inf, 0, 1
        for b in range(last + 1):
            for a in range(b):
                apart = products[a, a] / sizes[a] + products[b, b] / sizes[b]
                whole = products[a, a] + 2 * products[a, b] + products[b, b]
                price = apart - whole / (sizes[a] + sizes[b])
                if price < least:
                    least, heir, gone = price, a, b
        for to, source, kept in (heir, gone, 1), (gone, last, 0):
            sizes[to] = kept * sizes[to] + sizes[source]
            for c in range(len(names)):
                products[to, c] = kept * products[to, c] + products[source, c]
                names[c] = to if names[c] == source else names[c]
            for c in range(len(names)):
                products[c, to] = kept * products[c, to] + products[c, source]
