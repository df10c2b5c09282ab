"""A matrix read along one axis. Its rows, or its columns, are the lines.

Each step of co-clustering is written for lines, and so serves both axes, dense or sparse.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import Rows


class Partition(NamedTuple):
    """Clusters of lines. A line with the label -1 is in none."""

    labels: Indexes
    n_clusters: int

    def sizes(self) -> Indexes:
        return self._tally()[1:]

    def members(self) -> tuple[Indexes, Indexes]:
        """The lines in order of cluster, and where each cluster's run starts, the end included."""
        keys = self.labels.astype(np.int16) if self.n_clusters < 2**15 else self.labels
        return np.argsort(keys, kind="stable"), self._tally().cumsum()

    def _tally(self) -> Indexes:
        """The number of lines in no cluster, and then in each."""
        counts = np.zeros(self.n_clusters + 1, np.intp)
        _count_labels(frozen(self.labels, np.intp), counts)
        return counts


@kernel
def _count_labels(labels: Indexes, counts: Indexes) -> None:
    for label in labels:
        counts[np.uintp(label + 1)] += 1


Partitions = tuple[Partition, Partition]  # Of the rows, and of the columns


def one_cluster(n_lines: int) -> Partition:
    return Partition(np.zeros(n_lines, np.intp), 1)


class Cells(NamedTuple):
    """Lines for a kernel: CSR's arrays. Dense lines have no `places`, since they store all."""

    starts: Any
    places: Any
    values: Rows  # All in one row


@inline
def value_at(cells: Cells, at: int) -> Any:
    wide, narrow = cells.values
    return peek(wide, at) if len(wide) else np.float64(peek(narrow, at))


class Lines(ABC):
    n_lines: int
    length: int
    is_sparse: bool

    @property
    @abstractmethod
    def table(self) -> Any:
        """The lines as the rows of a C-ordered array or a CSR matrix."""

    @property
    @abstractmethod
    def cells(self) -> Cells: ...

    @abstractmethod
    def sums(self, across: Partition) -> Floats:
        """Each line's sum within each cluster of the other axis, without the missing cells."""

    @abstractmethod
    def times(self, block: Reals) -> Reals:
        """The lines' dot products with the columns of `block`, in its precision."""

    @abstractmethod
    def fingerprint(self, line: int) -> bytes:
        """Bytes that equal lines share."""

    def sums_since(self, before: Partition, sums: Floats, across: Partition) -> Floats | None:
        """`sums(across)` from `sums(before)`, or None if it is as quick to start afresh."""
        return None

    def count_distinct(self, enough: int) -> int:
        """The number of different lines, or `enough` if that is less."""
        seen = set()
        for line in range(self.n_lines):
            seen.add(hash(self.fingerprint(line)))
            if len(seen) == enough:
                break
        return len(seen)

    def totals(self) -> Floats:
        return self.sums(one_cluster(self.length))[:, 0]
