"""A start that clusters both axes at once, for the squared loss.

It begins with too many clusters, moves one line at a time by Hartigan's rule, merges the clusters
that are least missed, and moves lines again. Single moves escape where the rounds of k-means
stall, and take time in the cells that are stored. They are serial, so they suit small matrices,
and samples of long ones.
"""

import numpy as np

from shoal.centers.means.cells import padded
from shoal.cocluster.lines import Lines, Partition
from shoal.cocluster.matrix import Matrix
from shoal.cocluster.single_moves import (
    FEW_LANES,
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
from shoal.engine.pool import parallel
from shoal.engine.progress import report

_SPARE = 12  # Clusters beyond those asked for, at least
_SWEEPS_APART, _MOST_ROUNDS, _MOST_MERGES = 2, 30, 8
# The shares of the lines that may still move at the merges, and at the end.
_CALM, _SETTLED = 0.1, 0.02
# Blocks that leave less than this share of the variance are clear.
_CLEAR = 0.6
_GAIN = 0.003  # The share of the cost that earns another split
_BLUR = 1e-7
_MOST_WORK, _MOST_SPARSE_WORK, _MOST_STORED = 2**22, 2**23, 0.25
_CELLS_PER_LINE = 32  # What a dense line costs, beyond its cells
_SAMPLED, _SAMPLED_PER_CLUSTER = 400, 30


def affordable_lines(matrix: Matrix, n_clusters: int) -> int:
    """On how many lines of the longer axis this start is quicker than k-means on all cores: all of
    them, a sample, or none."""
    (few, many), room = sorted(matrix.shape), _room(n_clusters)
    # With a cluster for each line of one axis, k-means of the other is all there is to do.
    if n_clusters >= few:
        return 0
    # Part of the work goes by the clusters, and part by the whole vectors that hold them.
    lanes = (room + padded(room, LANES)) // 2
    if matrix.is_sparse:
        is_thin = matrix.stored.size <= _MOST_STORED * matrix.n_known
        work = (matrix.stored.size + 4 * (few + many)) * lanes
        return many if is_thin and work <= _MOST_SPARSE_WORK else 0
    most = (_MOST_WORK // lanes - _CELLS_PER_LINE * few) // (few + _CELLS_PER_LINE)
    if many <= most:
        return many
    # Which few lines belong together shows only in all their cells, if most are alone.
    enough = _SAMPLED + _SAMPLED_PER_CLUSTER * n_clusters
    return enough if enough <= most and 2 * n_clusters <= few else 0


def sampled_lines(matrix: Matrix, axis: int, size: int, rng: np.random.Generator) -> Indexes:
    """Random lines, and the longest few, which may deserve clusters of their own."""
    squares = np.einsum("ij,ij->" + "ij"[axis], matrix.table, matrix.table, dtype=np.float64)
    squares -= 2 * matrix.mean * matrix.lines(axis).totals()
    longest = np.argpartition(squares, -_SPARE)[-_SPARE:]
    return np.union1d(rng.choice(len(squares), size, replace=False), longest)


def joint_start(
    matrix: Matrix, counts: tuple[int, int], rng: np.random.Generator, splits: bool
) -> tuple[Indexes, Indexes] | None:
    """Labels for the rows and the columns of a complete matrix. No cluster is empty.

    Without `splits`, clear blocks get no second try. None if the cost is lost in the rounding of
    the squares, as beside a huge cell or column.
    """
    # Squares of a large offset would cancel. Among zeros, the offset is small.
    origin = 0.0 if matrix.is_sparse else matrix.mean
    sides = [_Side(matrix.lines(axis), origin, counts[axis], rng) for axis in (0, 1)]
    # The longer lines show their clusters better, and dense ones are enough to guide the others.
    many, few = sides if matrix.shape[0] >= matrix.shape[1] else sides[::-1]
    apart = sides if matrix.is_sparse else [few]

    def sweep_apart(first: int, last: int) -> None:
        for side in apart[first:last]:
            side.sweep_apart()

    parallel(sweep_apart, len(apart))
    rows, columns = sides

    def alternate(calm: float) -> None:
        for done in range(_MOST_ROUNDS):
            report("moving single lines", done, _MOST_ROUNDS)
            if max(many.answer(few), few.answer(many)) <= calm:
                break

    best, least = (rows.labels, columns.labels), np.inf
    spread = few.squares.sum() - matrix.n_known * (matrix.mean - origin) ** 2
    for _ in range(_MOST_MERGES):
        alternate(_CALM)
        rows.merge(counts[0])
        columns.merge(counts[1])
        alternate(_SETTLED)
        cost, before = few.cost(), least
        if cost <= _BLUR * few.squares.sum():
            return None
        if cost < least:
            best, least = (rows.labels, columns.labels), cost
        # Clear blocks hold on to their lines, so two of them may be stuck in one cluster.
        if not splits or cost >= min(_CLEAR * spread, (1 - _GAIN) * before):
            break
        rows.split(rng)
        columns.split(rng)
    return best


def _room(n_clusters: int) -> int:
    return padded(n_clusters + _SPARE, 8)


class _Side:
    """The clusters of one axis, which start without regard to the other."""

    def __init__(self, lines: Lines, origin: float, count: int, rng: np.random.Generator) -> None:
        self._lines, self._origin, n_lines = lines, origin, lines.n_lines
        if lines.is_sparse:
            self._apart = self._points(
                Partition(np.arange(lines.length), lines.length), np.ones(lines.length)
            )
        else:
            self._apart = _dense_points(np.subtract(lines.table, origin, dtype=np.float64))
        self.squares, self._fits = self._apart.squares, np.empty(n_lines)

        # The longest lines start alone, since none would find a cluster of its own later.
        self.count = self._room = min(n_lines, _room(count))
        n_alone = min(self.count - count, _SPARE)
        others = n_alone + rng.permutation(n_lines - n_alone) % (self.count - n_alone)
        self.labels = np.empty(n_lines, np.intp)
        order = np.argsort(-self.squares, kind="stable")
        self.labels[order] = np.concatenate([np.arange(n_alone), others])
        lanes = FEW_LANES if self.count <= FEW_LANES else padded(self.count, LANES)
        table = aligned_empty((len(STATE) + lines.length) * lanes, np.float64).reshape(-1, lanes)
        self._state, self._table = table[: len(STATE)], table[len(STATE) :]
        self._sums = self._table

    def sweep_apart(self) -> None:
        """Move the lines by their cells, with each line across in a cluster of its own."""
        sweep(self._apart, self.labels, self._table, self._state, self._fits, _SWEEPS_APART)

    def answer(self, across: "_Side") -> float:
        """Offer each line a move, and return the share that took it."""
        self._sums = self._table[: across.count]
        points = self._points(Partition(across.labels, across.count), across.sizes())
        return sweep(points, self.labels, self._sums, self._state, self._fits, 1) / len(self.labels)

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
        if not lines.is_sparse or 2 * lines.cells.starts[-1] > count * lines.n_lines:
            values = lines.sums(across)
            values -= self._origin * sizes
            values *= sizes**-0.5
            return _dense_points(values)
        n_cells = lines.cells.starts[-1]
        indexes = np.zeros(lines.n_lines + 1, np.intp), np.empty(n_cells, np.intp)
        points = Points(*indexes, np.empty(n_cells), np.empty(lines.n_lines))
        sum_cells(points, lines.cells, across.labels, sizes**-0.5, np.empty(count, np.intp))
        return points


def _dense_points(values: Floats) -> Points:
    starts = np.arange(0, values.size + 1, values.shape[1])
    return Points(
        starts, np.empty(0, np.intp), values.ravel(), np.einsum("ij,ij->i", values, values)
    )
