"""First clusters of the rows and of the columns, for refinement to carry on from."""

import math
from typing import Any

import numpy as np

from shoal.cocluster.joint import affordable_lines, joint_start, sampled_lines
from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Loss, unlabeled
from shoal.cocluster.matrix import Matrix
from shoal.cocluster.one_way import cluster_table, polish
from shoal.cocluster.sketch import sketch, sketch_width
from shoal.cocluster.spectral import directions, embed
from shoal.engine.arrays import Floats

INITS = ("independent", "spectral", "joint")
Counts = tuple[int, int]

# Lines at least this many times as long as their sketch are clustered through it.
_SKETCH_GAIN = 4


class Starts:
    """Keeps the points that it clusters, for starts with up to `most` clusters on an axis."""

    def __init__(self, loss: Loss, init: str, most: int, rng: np.random.Generator) -> None:
        suits_joint = loss.name == "squared" and loss.matrix.is_complete
        self._n_lines = max(loss.matrix.shape)
        if init == "auto":
            self._n_lines = affordable_lines(loss.matrix, most) if suits_joint else 0
            init = "joint" if self._n_lines else loss.default_init
        self._is_sampled = 0 < self._n_lines < max(loss.matrix.shape)
        # Splits and merges have little left to gain after the joint start's own, on all the lines.
        self.are_regrouped = suits_joint and init == "joint" and not self._is_sampled
        self._loss, self.init, self._most, self._rng = loss, init, most, rng
        self._points: tuple[Floats, ...] = ()

    def draw(self, counts: Counts) -> Partitions:
        if self.init == "joint":
            if partitions := (self._joint_of_sample if self._is_sampled else self._joint)(counts):
                return partitions
            self.are_regrouped = False
        return self._cluster(0, counts), self._cluster(1, counts)

    def _joint(self, counts: Counts) -> Partitions | None:
        matrix = self._loss.matrix
        distinct = _distinct_counts(matrix, counts)
        labels = joint_start(matrix.filled(), distinct, self._rng, splits=True)
        return labels and (Partition(labels[0], counts[0]), Partition(labels[1], counts[1]))

    def _joint_of_sample(self, counts: Counts) -> Partitions | None:
        """The long axis's other lines go to their cheapest clusters."""
        matrix = self._loss.matrix
        axis = int(matrix.shape[1] > matrix.shape[0])
        lines = sampled_lines(matrix, axis, self._n_lines, self._rng)
        sample, distinct = Matrix(matrix.table.take(lines, axis)), _distinct_counts(matrix, counts)
        if _distinct_counts(sample, counts) != distinct:
            return None
        if not (labels := joint_start(sample, distinct, self._rng, splits=False)):
            return None
        own = Partition(unlabeled(matrix.shape[axis]), counts[axis])
        own.labels[lines] = labels[axis]
        across = Partition(labels[1 - axis], counts[1 - axis])
        own = Partition(self._loss.step(axis, own, across).labels, counts[axis])
        return (across, own) if axis else (own, across)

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


def _distinct_counts(matrix: Matrix, counts: Counts) -> Counts:
    return matrix.rows.count_distinct(counts[0]), matrix.columns.count_distinct(counts[1])


def _root_distributions(table: Any, totals: Floats) -> Any:
    if isinstance(table, np.ndarray):
        return np.sqrt(table / totals[:, None])
    roots = table.copy()
    roots.data = np.sqrt(roots.data / totals.repeat(np.diff(roots.indptr)))
    return roots
