"""A matrix read along one axis. Its rows, or its columns, are the lines.

Each step of co-clustering is written for lines, and so serves both axes, dense or sparse.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Reals


class Partition(NamedTuple):
    """Clusters of lines. A line with the label -1 is in none."""

    labels: Indexes
    n_clusters: int

    def sizes(self) -> Indexes:
        if self.n_clusters == 1:
            return np.array([np.count_nonzero(self.labels == 0)])
        return np.bincount(self.labels + 1, minlength=self.n_clusters + 1)[1:]

    def members(self) -> tuple[Indexes, Indexes]:
        """The lines in order of cluster, and where each cluster's run starts, the end included."""
        keys = self.labels.astype(np.int16) if self.n_clusters < 2**15 else self.labels
        ends = np.bincount(self.labels + 1, minlength=self.n_clusters + 1).cumsum()
        return np.argsort(keys, kind="stable"), ends


Partitions = tuple[Partition, Partition]  # Of the rows, and of the columns


def one_cluster(n_lines: int) -> Partition:
    return Partition(np.zeros(n_lines, np.intp), 1)


class Cells(NamedTuple):
    """Lines for a kernel: CSR's arrays. Dense lines have no `places`, since they store all."""

    starts: Any
    places: Any
    values: Any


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


def grain(cells_per_unit: float) -> int:
    """The units that are too little work to share, at about a nanosecond for each cell."""
    return int(2e5 / max(cells_per_unit, 1)) + 1
