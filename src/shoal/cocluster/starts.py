"""First clusters of the rows and of the columns, for refinement to carry on from."""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.cocluster.joint import is_small_and_sparse, joint_start
from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Loss
from shoal.cocluster.one_way import cluster_table, polish
from shoal.cocluster.sketch import sketch, sketch_width
from shoal.cocluster.spectral import directions, embed
from shoal.engine.arrays import Floats

INITS = ("independent", "spectral", "joint")
Counts = tuple[int, int]

# Lines at least this many times as long as their sketch are clustered through it.
_SKETCH_GAIN = 4
# Blocks that explain this share of the variance are clear.
_CLEAR = 0.4


class Start(NamedTuple):
    partitions: Partitions
    is_regrouped: bool = False  # Splits and merges have little left to gain


class Starts:
    """Keeps the points that it clusters, for starts with up to `most` clusters on an axis."""

    def __init__(self, loss: Loss, init: str, most: int, rng: np.random.Generator) -> None:
        self._suits_joint = loss.name == "squared" and loss.matrix.is_complete
        if init == "auto":
            is_quicker = self._suits_joint and is_small_and_sparse(loss.matrix, most)
            init = "joint" if is_quicker else loss.default_init
        self._loss, self.init, self._most, self._rng = loss, init, most, rng
        self._points: tuple[Floats, ...] = ()

    def draw(self, counts: Counts) -> Start:
        if self.init != "joint":
            return Start(self._apart(counts))
        loss, matrix = self._loss, self._loss.matrix
        distinct = matrix.rows.count_distinct(counts[0]), matrix.columns.count_distinct(counts[1])
        rows, columns, explained = joint_start(matrix.filled(), distinct, self._rng)
        joint = Partition(rows, counts[0]), Partition(columns, counts[1])
        if explained < _CLEAR:
            return Start(joint, self._suits_joint)
        # Clear blocks hold on to their lines, so single moves may leave two in one cluster.
        return Start(min(joint, self._apart(counts), key=lambda each: loss.fit(each).cost))

    def _apart(self, counts: Counts) -> Partitions:
        return self._cluster(0, counts), self._cluster(1, counts)

    def _cluster(self, axis: int, counts: Counts) -> Partition:
        loss, lines = self._loss, self._loss.matrix.lines(axis)
        # Rounding in a projection could otherwise part equal lines.
        count = lines.count_distinct(counts[axis])

        def cluster(
            table: Any, weights: Floats | None = None, metric: str = "euclidean"
        ) -> Partition:
            return Partition(cluster_table(table, count, self._rng, weights, metric), counts[axis])

        if count == 1:
            return Partition(np.zeros(lines.n_lines, np.intp), counts[axis])
        if count == lines.n_lines:
            return Partition(np.arange(count), counts[axis])
        if self.init == "spectral":
            return cluster(self._spectral_points(axis, counts))
        if loss.name == "information":
            totals = lines.totals()
            return cluster(_root_distributions(lines.table, totals), totals / totals.max())
        if loss.name == "residue":
            return cluster(self._sketch(axis))
        if loss.name == "absolute":
            return cluster(lines.table, metric="manhattan")
        if lines.length < _SKETCH_GAIN * sketch_width(self._most) or not loss.matrix.is_complete:
            return cluster(lines.table)
        levels = (lines.totals() / lines.length - loss.matrix.mean) * math.sqrt(lines.length)
        return polish(loss, axis, cluster(np.column_stack([self._sketch(axis), levels])))

    def _sketch(self, axis: int) -> Floats:
        if not self._points:
            # Residues leave room for effects of each row cluster and of each column cluster.
            rank = self._most * (2 if self._loss.name == "residue" else 1)
            self._points = sketch(self._loss.matrix, sketch_width(rank), self._rng)
        return self._points[axis]

    def _spectral_points(self, axis: int, counts: Counts) -> Floats:
        if not self._points:
            matrix = self._loss.matrix.filled()
            # The other losses ignore a shift, so their start must too. Zeros cannot be shifted.
            if self._loss.name != "information" and matrix.stored.size == math.prod(matrix.shape):
                matrix = matrix.with_stored(matrix.stored - np.float64(matrix.range[0]))
            self._points = embed(matrix, self._most, self._rng)
        return directions(self._points[axis][:, : max(2, min(counts))])


def _root_distributions(table: Any, totals: Floats) -> Any:
    if isinstance(table, np.ndarray):
        return np.sqrt(table / totals[:, None])
    roots = table.copy()
    roots.data = np.sqrt(roots.data / totals.repeat(np.diff(roots.indptr)))
    return roots
