"""What the loop asks of its input, dense or sparse."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from shoal.centers.means.cells import ABSOLUTE, SQUARED, SQUARED_WITH_MISSING, TILE, padded
from shoal.engine.arrays import Floats, Indexes, Integers, frozen

SPHERICAL = ("cosine", "geographic")
NO_WEIGHTS = frozen(np.empty(0))


class Assignment(ABC):
    """Each row's nearest center, the lowest on a tie, kept up to date as the centers move.

    Rows stand in tiles, in an order that may change. `changed` holds a bit set for each tile of
    the rows that the last step moved, and `previous` their labels before it. -1 is no label.
    """

    def __init__(self, n_rows: int) -> None:
        size = padded(n_rows, TILE)
        self.n_rows = n_rows
        # The last row fills the last tile.
        self.rows = np.arange(size, dtype=np.int32)
        self.rows[n_rows:] = n_rows - 1
        self.labels = np.full(size, -1, np.int32)
        self.previous = np.empty(size, np.int32)
        self.changed = np.zeros(size // TILE, np.int64)

    @abstractmethod
    def assign(self, centers: Floats) -> int:
        """Move the rows to their nearest centers, and count those that moved."""

    def force(self, rows: Indexes, clusters: Integers) -> None:
        """Move the rows to these clusters instead."""
        places = np.empty(self.n_rows, np.intp)
        places[self.rows[: self.n_rows]] = np.arange(self.n_rows)
        places = places[rows]
        self.previous[places], self.labels[places] = self.labels[places], clusters
        self.changed[:] = 0
        np.bitwise_or.at(self.changed, places // TILE, 1 << places % TILE)

    def renumber(self, sources: Indexes, n_before: int) -> None:
        """Make cluster `sources[i]` the i-th; -1 opens one. Other clusters' rows lose labels."""
        numbers = np.full(n_before + 1, -1, np.int32)
        numbers[sources] = np.arange(len(sources))
        numbers[-1] = -1
        self.labels = numbers.take(self.labels)

    def row_labels(self) -> Integers:
        return self.labels[: self.n_rows].copy()


class Points(ABC):
    """Rows with their weights, under the squared or the absolute cost."""

    largest: float  # The largest gap between a cell and `origin`
    has_missing: bool
    origin: Floats  # A typical row, which stands in for missing cells of a seed

    def __init__(self, data: Any, weights: Floats | None, metric: str) -> None:
        self.data, self.weights, self.metric = data, weights, metric
        self.absolute, self.on_sphere = metric == "manhattan", metric in SPHERICAL
        self.sorted_columns: Any = None  # Kept here for all the runs of k-medians
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]
        self.kernel_weights = NO_WEIGHTS if weights is None else frozen(weights)

    @property
    def code(self) -> int:
        return ABSOLUTE if self.absolute else SQUARED_WITH_MISSING if self.has_missing else SQUARED

    def subset(self, rows: Indexes, weights: Floats | None) -> Self:
        return type(self)(self.data[rows], weights, self.metric)

    def weighted(self, costs: Floats) -> Floats:
        return costs if self.weights is None else costs * self.weights

    @abstractmethod
    def variance(self) -> float:
        """The mean of the columns' weighted variances, which `tol` is relative to."""

    @abstractmethod
    def as_centers(self, rows: Indexes) -> Floats:
        """These rows as dense centers without missing cells."""

    @abstractmethod
    def assignment(self, reach: Floats | None = None, *, once: bool = False) -> Assignment:
        """A fresh assignment. `reach` holds any centers that may lie far outside the rows."""

    @abstractmethod
    def costs(self, centers: Floats, labels: Integers) -> Floats:
        """Each row's cost at its own center, unweighted."""

    @abstractmethod
    def all_costs(self, centers: Floats) -> Floats:
        """Each row's cost at every center."""

    @abstractmethod
    def trial_costs(self) -> Callable[[Indexes, Floats], None]:
        """A function that writes every row's cost at each of a few rows, roughly and in any one
        unit, into the lines of an array whose width is padded to whole tiles."""
