"""A start that clusters both axes at once, for the squared loss.

It begins with too many clusters, moves one line at a time by Hartigan's rule, merges the clusters
that are least missed, and moves lines again. Single moves escape where the rounds of k-means
stall, and take time in the cells that are stored. They are serial, so they suit small matrices.
"""

import numpy as np

from shoal.centers.means.cells import padded
from shoal.cocluster.lines import Lines, Partition
from shoal.cocluster.matrix import Matrix
from shoal.cocluster.single_moves import (
    LANES,
    SIZE,
    SQUARE,
    STATE,
    Points,
    merge_cheapest,
    sum_cells,
    sweep,
)
from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.progress import report

_SPARE = 12  # Clusters beyond those asked for, at least
_SWEEPS_APART, _MOST_ROUNDS, _MOST_MERGES = 2, 30, 8
# The shares of the lines that may still move at the merges, and at the end.
_CALM, _SETTLED = 0.1, 0.02
# Blocks that leave less than this share of the variance are clear.
_CLEAR = 0.6
_GAIN = 0.003  # The share of the cost that earns another split
_BLUR = 1e-7
_MOST_WORK, _MOST_STORED = 2**22, 0.25


def is_quicker(matrix: Matrix, n_clusters: int) -> bool:
    """Whether this start is quicker than k-means on all cores."""
    steps = matrix.stored.size + (4 if matrix.is_sparse else 32) * sum(matrix.shape)
    # With a cluster for each line of one axis, k-means of the other is all there is to do.
    if steps * _room(n_clusters) > _MOST_WORK or n_clusters >= min(matrix.shape):
        return False
    return not matrix.is_sparse or matrix.stored.size <= _MOST_STORED * matrix.n_known


def joint_start(
    matrix: Matrix, counts: tuple[int, int], rng: np.random.Generator
) -> tuple[Indexes, Indexes] | None:
    """Labels for the rows and the columns of a complete matrix. No cluster is empty.

    None if the cost is lost in the rounding of the squares, as beside a huge cell or column.
    """
    # Squares of a large offset would cancel. Among zeros, the offset is small.
    origin = 0.0 if matrix.is_sparse else matrix.mean
    rows, columns = (_Side(matrix.lines(axis), origin, counts[axis], rng) for axis in (0, 1))

    def alternate(calm: float) -> None:
        for done in range(_MOST_ROUNDS):
            report("moving single lines", done, _MOST_ROUNDS)
            if max(rows.answer(columns), columns.answer(rows)) <= calm:
                break

    best, least = (rows.labels, columns.labels), np.inf
    spread = columns.squares.sum() - matrix.n_known * (matrix.mean - origin) ** 2
    for _ in range(_MOST_MERGES):
        alternate(_CALM)
        rows.merge(counts[0])
        columns.merge(counts[1])
        alternate(_SETTLED)
        cost, before = columns.cost(), least
        if cost <= _BLUR * columns.squares.sum():
            return None
        if cost < least:
            best, least = (rows.labels, columns.labels), cost
        # Clear blocks hold on to their lines, so two of them may be stuck in one cluster.
        if cost >= min(_CLEAR * spread, (1 - _GAIN) * before):
            break
        rows.split(rng)
        columns.split(rng)
    return best


def _room(n_clusters: int) -> int:
    return padded(n_clusters + _SPARE, LANES)


class _Side:
    """The clusters of one axis, which start without regard to the other."""

    def __init__(self, lines: Lines, origin: float, count: int, rng: np.random.Generator) -> None:
        self._lines, self._origin, n_lines = lines, origin, lines.n_lines
        apart = Partition(np.arange(lines.length), lines.length)
        points = self._points(apart, np.ones(lines.length))
        self.squares, self._fits = points.squares, np.empty(n_lines)

        # The longest lines start alone, since none would find a cluster of its own later.
        self.count = self._room = min(n_lines, _room(count))
        n_alone = min(self.count - count, _SPARE)
        others = n_alone + rng.permutation(n_lines - n_alone) % (self.count - n_alone)
        self.labels = np.empty(n_lines, np.intp)
        order = np.argsort(-self.squares, kind="stable")
        self.labels[order] = np.concatenate([np.arange(n_alone), others])
        lanes = padded(self.count, LANES)
        table = aligned_empty((len(STATE) + lines.length) * lanes, np.float64).reshape(-1, lanes)
        self._state, self._table = table[: len(STATE)], table[len(STATE) :]
        self._sums = self._table
        for _ in range(_SWEEPS_APART):
            sweep(points, self.labels, self._sums, self._state, self._fits)

    def answer(self, across: "_Side") -> float:
        """Offer each line a move, and return the share that took it."""
        self._sums = self._table[: across.count]
        points = self._points(Partition(across.labels, across.count), across.sizes())
        return sweep(points, self.labels, self._sums, self._state, self._fits) / len(self.labels)

    def sizes(self) -> Floats:
        return self._state[SIZE, : self.count]

    def cost(self) -> float:
        return float(self.squares.sum() - (self._state[SQUARE, : self.count] / self.sizes()).sum())

    def merge(self, count: int) -> None:
        """Down to `count` clusters, by the sums of the last sweep."""
        sums, names = self._sums[:, : self.count], np.arange(self.count)
        merge_cheapest(np.einsum("ba,bc->ac", sums, sums), self.sizes(), count, names)
        self.labels, self.count = names[self.labels], count

    def split(self, rng: np.random.Generator) -> None:
        """Halve the costliest clusters at random, and set the costliest lines apart."""
        costs = np.maximum(self.squares - self._fits, 0)
        n_spare = min(self._room - self.count, 2 * _SPARE)
        halved = np.argsort(-np.bincount(self.labels, costs), kind="stable")[: 2 * n_spare // 3]
        twins = np.arange(self.count)
        twins[halved] = self.count + np.arange(len(halved))
        labels = np.where(rng.random(len(costs)) < 0.5, self.labels, twins[self.labels])
        alone = np.argsort(-costs * rng.random(len(costs)), kind="stable")[: n_spare - len(halved)]
        labels[alone] = self.count + len(halved) + np.arange(len(alone))
        sizes = np.bincount(labels)
        self.labels, self.count = ((sizes > 0).cumsum() - 1)[labels], int(np.count_nonzero(sizes))
        self.sizes()[:] = sizes[sizes > 0]

    def _points(self, across: Partition, sizes: Floats) -> Points:
        lines, count = self._lines, across.n_clusters
        if not lines.is_sparse:
            values = (lines.sums(across) - self._origin * sizes) * sizes**-0.5
            places = np.empty(values.shape, np.intp)
            places[:] = np.arange(count)
            starts = np.arange(0, values.size + 1, count)
            squares = np.einsum("ij,ij->i", values, values)
            return Points(starts, places.ravel(), values.ravel(), squares)
        n_cells = lines.cells.starts[-1]
        indexes = np.zeros(lines.n_lines + 1, np.intp), np.empty(n_cells, np.intp)
        points = Points(*indexes, np.empty(n_cells), np.empty(lines.n_lines))
        sum_cells(points, lines.cells, across.labels, sizes**-0.5, np.empty(count, np.intp))
        return points
