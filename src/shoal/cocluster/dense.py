"""Dense lines. Both axes read the one C-ordered array."""

from functools import cached_property

import numpy as np

from shoal.centers.means.cells import OCTET, grain, octet, padded
from shoal.cocluster.lines import Cells, Lines, Partition
from shoal.cocluster.products import multiply
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.engine.scalar import peek
from shoal.geometry.formulas import Rows, as_rows

_NO_PLACES = frozen(np.empty(0, np.int32))
_STRIP = 512  # Columns that one thread sums
_PILE, _MOST_PILES = 4096, 16
_SHORTEST_UPDATED, _FEW_MOVED = 256, 0.1


class DenseLines(Lines):
    is_sparse = False

    def __init__(self, values: Reals, *, are_columns: bool = False) -> None:
        self._values, self._are_columns = values, are_columns
        self._lines = values.T if are_columns else values
        self.n_lines, self.length = self._lines.shape

    @cached_property
    def table(self) -> Reals:
        return frozen(self._lines)

    @cached_property
    def cells(self) -> Cells:
        starts = frozen(np.arange(self.n_lines + 1) * self.length)
        return Cells(starts, _NO_PLACES, as_rows(self.table.reshape(1, -1)))

    def sums(self, across: Partition) -> Floats:
        if self._are_columns:
            return np.ascontiguousarray(sum_rows(self._values, across).T)
        return self._sum_members(*across.members())

    def sums_since(self, before: Partition, sums: Floats, across: Partition) -> Floats | None:
        moved, count = np.flatnonzero(before.labels != across.labels), across.n_clusters
        if self.length < _SHORTEST_UPDATED or len(moved) > _FEW_MOVED * self.length:
            return None
        # The lines that came and those that left are summed as two sets of clusters.
        labels = np.concatenate([across.labels[moved], before.labels[moved] + count])
        members, starts = Partition(labels, 2 * count).members()
        members = moved[members % max(1, len(moved))]
        if self._are_columns:
            both = sum_rows(self._values[members], Partition(np.sort(labels), 2 * count)).T
        else:
            both = self._sum_members(members, starts)
        return np.add(sums, both[:, :count] - both[:, count:], order="C")

    def fingerprint(self, line: int) -> bytes:
        # Adding zero turns -0.0 into 0.0.
        return bytes((self._lines[line] + 0.0).tobytes())

    def _sum_members(self, members: Indexes, starts: Indexes) -> Floats:
        sums = np.empty((self.n_lines, len(starts) - 1))
        share = grain((starts[-1] - starts[0]) / 2 + len(starts))
        parallel(
            _sum_along, self.n_lines, as_rows(self._values), members, starts, sums, grain=share
        )
        return sums

    def times(self, block: Reals) -> Reals:
        return multiply(self._values, self._are_columns, block)


def sum_rows(values: Reals, rows: Partition) -> Floats:
    """The sum of each cluster's rows, without the missing cells."""
    # A narrow table is cut into fixed piles of rows instead, whose sums are added in order.
    n_strips = -(-values.shape[1] // _STRIP)
    n_piles = (
        1 if n_strips > 2 else min(_MOST_PILES, 1 + len(values) // (_PILE + 16 * rows.n_clusters))
    )
    sums = np.zeros((n_piles, rows.n_clusters, padded(values.shape[1], OCTET)))
    share = grain(values.size / (n_strips * n_piles) / 3)
    parallel(_sum_down, n_strips * n_piles, as_rows(frozen(values)), rows.labels, sums, grain=share)
    return np.ascontiguousarray(
        (sums[0] if n_piles == 1 else sums.sum(axis=0))[:, : values.shape[1]]
    )


def centered(values: Reals, rows: Partition) -> Floats:
    """Each row less the mean of its cluster."""
    means = sum_rows(values, rows) / np.maximum(rows.sizes(), 1)[:, None]
    return values - (means if rows.n_clusters == 1 else means[rows.labels])


@inline
def _known(values: Reals, at: int) -> float:
    value = np.float64(peek(values, at))
    return value if value == value else 0.0


@inline
def _sum_at(values: Reals, row: int, members: Indexes, at: int, end: int) -> float:
    base = row * values.shape[1]
    # Four sums, so that an addition need not wait for the last.
    first = second = third = fourth = 0.0
    while at + 4 <= end:
        # Members come in no order that the processor could foresee.
        prefetch(values, base + values.shape[1] + at)
        first += _known(values, base + peek(members, at))
        second += _known(values, base + peek(members, at + 1))
        third += _known(values, base + peek(members, at + 2))
        fourth += _known(values, base + peek(members, at + 3))
        at += 4
    for rest in range(at, end):
        first += _known(values, base + peek(members, rest))
    return (first + second) + (third + fourth)


@kernel
def _sum_along(
    start: int, stop: int, values: Rows, members: Indexes, starts: Indexes, sums: Floats
) -> None:
    for row in range(start, stop):
        for cluster in range(sums.shape[1]):
            at, end = starts[cluster], starts[cluster + 1]
            if len(values.wide):
                sums[row, cluster] = _sum_at(values.wide, row, members, at, end)
            else:
                sums[row, cluster] = _sum_at(values.narrow, row, members, at, end)


@kernel
def _sum_down(start: int, stop: int, values: Rows, labels: Indexes, sums: Floats) -> None:
    n_rows, (n_piles, n_clusters, span) = len(labels), sums.shape
    for pile in range(n_piles):
        # Units count strips first. Neighboring strips are read as one.
        offset = pile * -(-span // _STRIP)
        first, end = max(0, start - offset) * _STRIP, min((stop - offset) * _STRIP, span)
        if first >= end:
            continue
        for row in range(pile * n_rows // n_piles, (pile + 1) * n_rows // n_piles):
            cluster = peek(labels, row)
            for column in range(first, end if cluster >= 0 else first, OCTET):
                cells, at = (
                    octet(values, row, column),
                    (pile * n_clusters + cluster) * span + column,
                )
                known = simd.select(cells == cells, cells, 0.0)
                simd.store(sums, at, simd.load(sums, at, OCTET) + known)
