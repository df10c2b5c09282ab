"""A start that clusters both axes at once, for the squared loss.

It begins with too many clusters, moves one line at a time by Hartigan's rule, merges the clusters
that are least missed, and moves lines again. Single moves escape where the rounds of k-means
stall, and take time in the cells that are stored. They are serial, so they suit small matrices.
"""

from typing import NamedTuple

import numpy as np

from shoal.centers.means.cells import padded
from shoal.cocluster.lines import Cells, Lines, value_at
from shoal.cocluster.matrix import Matrix
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import lowest_bit, peek

_LANES = 32
_SPARE = 12  # Clusters beyond those asked for, at least
_SWEEPS_APART, _MOST_ROUNDS = 2, 30
# The shares of the lines that may still move at the merges, and at the end.
_CALM, _SETTLED = 0.1, 0.02
_MOST_WORK, _MOST_STORED = 2**22, 0.25
# A cluster's state. A line gains (2 * product + square) * share + base by joining it.
_SIZE, _SQUARE, _SHARE, _BASE, _PRODUCT = range(5)


def is_small_and_sparse(matrix: Matrix, n_clusters: int) -> bool:
    """Whether this start is quicker than k-means on all cores."""
    work = (matrix.stored.size + 4 * sum(matrix.shape)) * _room(n_clusters)
    return work <= _MOST_WORK and matrix.stored.size <= _MOST_STORED * matrix.n_known


def joint_start(
    matrix: Matrix, counts: tuple[int, int], rng: np.random.Generator
) -> tuple[Indexes, Indexes, float]:
    """Labels for the rows and the columns of a complete matrix, and the share of its variance
    that their blocks explain. No cluster is empty."""
    # Squares of a large offset would cancel. Where there are zeros, the offset is small.
    origin = matrix.mean if matrix.stored.size == matrix.n_known else 0.0
    rows, columns = (_Side(matrix.lines(axis), origin, counts[axis], rng) for axis in (0, 1))

    def alternate(calm: float) -> None:
        for done in range(_MOST_ROUNDS):
            report("moving single lines", done, _MOST_ROUNDS)
            if max(rows.answer(columns), columns.answer(rows)) <= calm:
                break

    alternate(_CALM)
    rows.merge(counts[0])
    columns.merge(counts[1])
    alternate(_SETTLED)
    of_mean = matrix.n_known * (matrix.mean - origin) ** 2
    spread = columns.squares - of_mean
    return rows.labels, columns.labels, (columns.kept() - of_mean) / spread if spread > 0 else 1.0


def _room(n_clusters: int) -> int:
    return padded(n_clusters + _SPARE, _LANES)


class _Points(NamedTuple):
    """The lines in CSR form, as their sums in each cluster across over the root of its size."""

    starts: Indexes
    places: Indexes
    values: Floats
    squares: Floats  # Of the lengths


class _Side:
    """The clusters of one axis, which start without regard to the other."""

    def __init__(self, lines: Lines, origin: float, count: int, rng: np.random.Generator) -> None:
        n_lines, n_cells = lines.n_lines, lines.cells.starts[-1]
        indexes = np.zeros(n_lines + 1, np.intp), np.empty(n_cells, np.intp)
        self._points = _Points(*indexes, np.empty(n_cells), np.empty(n_lines))
        self._inputs = self._points, lines.cells, lines.is_sparse, origin
        self._slots = np.empty(lines.length, np.intp)
        _reduce(*self._inputs, np.arange(lines.length), np.ones(lines.length), self._slots)
        self.squares = float(self._points.squares.sum())

        # The longest lines start alone, since none would find a cluster of its own later.
        self.count = min(n_lines, _room(count))
        n_alone, order = (
            min(self.count - count, _SPARE),
            np.argsort(-self._points.squares, kind="stable"),
        )
        others = n_alone + rng.permutation(n_lines - n_alone) % (self.count - n_alone)
        self.labels = np.empty(n_lines, np.intp)
        self.labels[order] = np.concatenate([np.arange(n_alone), others])
        lanes = padded(self.count, _LANES)
        table = aligned_empty((5 + lines.length) * lanes, np.float64).reshape(-1, lanes)
        self._state, self._sums = table[:5], table[5:]
        for _ in range(_SWEEPS_APART):
            _sweep(self._points, self.labels, self._sums, self._state)

    def answer(self, across: "_Side") -> float:
        """Offer each line a move, and return the share that took it."""
        self._sums = self._sums[: across.count]
        _reduce(*self._inputs, across.labels, across.sizes() ** -0.5, self._slots)
        return _sweep(self._points, self.labels, self._sums, self._state) / len(self.labels)

    def sizes(self) -> Floats:
        return self._state[_SIZE, : self.count]

    def kept(self) -> float:
        """The sum of the squares of the fitted cells."""
        return float((self._state[_SQUARE, : self.count] / self.sizes()).sum())

    def merge(self, count: int) -> None:
        """Down to `count` clusters, by the sums of the last sweep."""
        sums, names = self._sums[:, : self.count], np.arange(self.count)
        _merge_cheapest(np.einsum("ba,bc->ac", sums, sums), self.sizes(), count, names)
        self.labels, self.count = names[self.labels], count


@kernel
def _reduce(
    points: _Points,
    cells: Cells,
    is_sparse: bool,
    origin: float,
    across: Indexes,
    scales: Floats,
    slots: Indexes,
) -> None:
    """`slots` holds where each cluster across was last written."""
    slots[: len(scales)], end = -1, 0
    for line in range(len(points.squares)):
        begin, first, square = end, cells.starts[line], 0.0
        for at in range(first, cells.starts[line + 1]):
            other = peek(across, peek(cells.places, at) if is_sparse else at - first)
            value, slot = (value_at(cells, at) - origin) * peek(scales, other), peek(slots, other)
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
def _add(points: _Points, line: int, sign: float, cluster: int, sums: Floats) -> None:
    for at in range(points.starts[line], points.starts[line + 1]):
        sums[np.uintp(peek(points.places, at)), np.uintp(cluster)] += sign * peek(points.values, at)


@inline
def _resize(state: Floats, cluster: int, size: float, square: float) -> None:
    state[_SIZE, cluster], state[_SQUARE, cluster] = size, square
    state[_SHARE, cluster] = 1 / (size + 1)
    state[_BASE, cluster] = -square / (size * (size + 1)) if size else -np.inf


@kernel
def _sweep(points: _Points, labels: Indexes, sums: Floats, state: Floats) -> int:
    """`sums` and `state` have a lane for each cluster. No cluster loses its last line."""
    lanes, moved = state.shape[1], 0
    sums[:], state[:] = 0, 0
    for line, own in enumerate(labels):
        _add(points, line, 1.0, own, sums)
        state[_SIZE, own] += 1
    for other in range(len(sums)):
        for cluster in range(lanes):
            state[_SQUARE, cluster] += sums[other, cluster] ** 2
    for cluster in range(lanes):
        _resize(state, cluster, state[_SIZE, cluster], state[_SQUARE, cluster])
    for line, own in enumerate(labels):
        size, square = state[_SIZE, own], points.squares[line]
        if size == 1:
            continue
        best, most = own, -np.inf
        for first in range(0, lanes, _LANES):
            products = simd.full(0, sums, _LANES)
            for at in range(points.starts[line], points.starts[line + 1]):
                row = simd.load(sums, peek(points.places, at) * lanes + first, _LANES)
                products = simd.multiply_add(row, peek(points.values, at), products)
            simd.store(state, _PRODUCT * lanes + first, products)
            gains = (2 * products + square) * simd.load(state, _SHARE * lanes + first, _LANES)
            gains += simd.load(state, _BASE * lanes + first, _LANES)
            if first <= own < first + _LANES:
                gains = simd.select(1 << (own - first), -np.inf, gains)
            gain = simd.largest(gains)
            if gain > most:
                best, most = first + lowest_bit(gains == gain), gain
        whole = state[_SQUARE, own]
        rest = whole - 2 * state[_PRODUCT, own] + square
        if most + rest / (size - 1) > whole / size * (1 + 1e-13):
            grown = state[_SQUARE, best] + 2 * state[_PRODUCT, best] + square
            _resize(state, own, size - 1, rest)
            _resize(state, best, state[_SIZE, best] + 1, grown)
            _add(points, line, -1.0, own, sums)
            _add(points, line, 1.0, best, sums)
            labels[line] = best
            moved += 1
    return moved


@kernel
def _merge_cheapest(products: Floats, sizes: Floats, count: int, names: Indexes) -> None:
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
