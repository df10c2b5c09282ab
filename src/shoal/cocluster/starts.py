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
        # Splits and merges have little left to gain after those of the joint start.
        self.are_regrouped = suits_joint and init == "joint"
        self._loss, self.init, self._most, self._rng = loss, init, most, rng
        self._points: tuple[Floats, ...] = ()

    def draw(self, counts: Counts) -> Partitions:
        if self.init == "joint":
            if partitions := self._joint(counts):
                return partitions
            self.are_regrouped = False
        return self._cluster(0, counts), self._cluster(1, counts)

    def _joint(self, counts: Counts) -> Partitions | None:
        whole = part = self._loss.matrix
        axis = int(whole.shape[1] > whole.shape[0])
        if self._n_lines < whole.shape[axis]:
            lines = sampled_lines(whole, axis, self._n_lines, self._rng)
            part, self.are_regrouped = Matrix(whole.table.take(lines, axis)), False
        distinct = _distinct_counts(whole, counts)
        if part is not whole and _distinct_counts(part, counts) != distinct:
            return None
        if not (labels := joint_start(part.filled(), distinct, self._rng, splits=part is whole)):
            return None
        sides = [Partition(each, count) for each, count in zip(labels, counts, strict=True)]
        if part is not whole:
            sampled = Partition(unlabeled(whole.shape[axis]), counts[axis])
            sampled.labels[lines] = labels[axis]
            sides[axis] = sampled._replace(
                labels=self._loss.step(axis, sampled, sides[1 - axis]).labels
            )
        return sides[0], sides[1]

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
