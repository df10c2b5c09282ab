"""CLIQUE: connected dense units of a grid, in every subset of the columns.

The paper's optional pruning of subspaces is left out, since it loses clusters. The ranking and the
single label for each row are shoal's own.

Agrawal, Gehrke, Gunopulos and Raghavan (SIGMOD 1998), "Automatic subspace clustering of high
dimensional data for data mining applications".
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shoal.density.clique.clusters import (
    Clusters,
    Sample,
    claim_rows,
    connected,
    label_rows,
)
from shoal.density.clique.description import SubspaceCluster
from shoal.density.clique.intervals import edges_of, intervals_of
from shoal.density.clique.units import RowSets, Units, dense_units
from shoal.density.grid.coordinates import as_coordinates, bounds, positive_or_auto
from shoal.density.grid.tally import TOLERANCE, Tally
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_weights

_MOST_INTERVALS = 10_000
# The automatic intervals leave some rows for an average unit of two columns.
_AUTO_INTERVALS, _ROWS_PER_UNIT = (4, 10), 2
_DEVIATIONS, _MOST_PEAKED = 2.0, 2.0


@dataclass(frozen=True, eq=False)
class CLIQUEResult:
    labels: Indexes
    threshold: float
    names: tuple[str, ...]
    edges: Floats  # For each column, the ends of its intervals
    # The clusters of all subspaces. The first ones are those of the labels.
    units: Integers  # Rows of column * (n_intervals + 1) + interval, padded with -1
    starts: Indexes  # Where each cluster's units begin
    unit_weights: Floats
    surprises: Floats

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def clusters(self) -> list[SubspaceCluster]:
        """One for each label."""
        return [self._describe(cluster) for cluster in range(self.n_clusters)]

    @cached_property
    def all_clusters(self) -> list[SubspaceCluster]:
        """Those, and then the clusters of all other subspaces, by rank."""
        return [self._describe(cluster) for cluster in range(len(self.surprises))]

    def predict(self, X: Any) -> Indexes:
        """The first of `clusters` that holds each new point, or -1."""
        return self._first_holder(X, np.arange(self.n_clusters))

    def members(self, X: Any, cluster: int) -> Flags:
        """Which points lie in one of `all_clusters`, whatever their labels."""
        index = as_integer(cluster, "cluster", 0, len(self.surprises) - 1)
        return self._first_holder(X, np.array([index])) >= 0

    def _first_holder(self, X: Any, chosen: Indexes) -> Indexes:
        points = as_coordinates(X, "euclidean", len(self.edges))
        clusters = Clusters(self.units, self.starts, self.unit_weights).take(chosen)
        items, tally = np.unique(clusters.units[clusters.units >= 0]), Tally.of(None)
        sets = RowSets.of(intervals_of(points, self.edges), items, self.edges.shape[1], tally)
        return claim_rows(clusters, sets, len(points))

    def _describe(self, cluster: int) -> SubspaceCluster:
        rows = slice(self.starts[cluster], self.starts[cluster + 1])
        items = self.units[rows]
        columns, intervals = np.divmod(items[:, items[0] >= 0], self.edges.shape[1])
        return SubspaceCluster(
            tuple(columns[0].tolist()),
            tuple(self.names[column] for column in columns[0]),
            intervals,
            self.edges[columns[0]],
            float(self.unit_weights[rows].sum()),
            float(self.surprises[cluster]),
        )

    def __repr__(self) -> str:
        return (
            f"CLIQUEResult({len(self.labels):,} points, {self.n_clusters:,} clusters of "
            f"{len(self.surprises):,} in all subspaces, "
            f"{np.count_nonzero(self.labels < 0):,} noise, threshold={self.threshold:g})"
        )


def fit_clique(
    X: Any,
    n_intervals: int | Literal["auto"] = "auto",
    *,
    threshold: float | Literal["auto"] = "auto",
    max_dimensions: int | None = None,
    names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> CLIQUEResult:
    """Cluster the rows of X. `shoal.CLIQUE` describes the parameters. `names` names the columns,
    by default as a frame does, or else x0, x1 and so on."""
    if not (isinstance(n_intervals, str) and n_intervals == "auto"):
        n_intervals = as_integer(
            n_intervals, 'n_intervals, unless it is "auto",', 2, _MOST_INTERVALS
        )
    share = positive_or_auto(threshold, "threshold")
    if share is not None and share > 1:
        raise ValueError(f"threshold is a share of the rows, at most 1, got {threshold!r}")
    most = None if max_dimensions is None else as_integer(max_dimensions, "max_dimensions")
    with threads(n_jobs):
        points = as_coordinates(X, "euclidean")
        n, d = points.shape
        column_names = _names(getattr(X, "columns", None) if names is None else names, d)
        weights = as_weights(sample_weight, n)
        tally = Tally.of(weights)
        total = float(tally.by_group(np.zeros(n, np.int32), 1)[0])
        # Weights under 1 are no counts of copies, and each row is still an observation.
        n_draws = float(max(total, n if weights is None else np.count_nonzero(weights)))
        if isinstance(n_intervals, str):
            n_intervals = int(np.clip(math.sqrt(n_draws / _ROWS_PER_UNIT), *_AUTO_INTERVALS))
        edges = edges_of(
            bounds(points if weights is None else frozen(points[weights > 0])), n_intervals
        )
        intervals, stride = intervals_of(points, edges), n_intervals + 1
        # Rows outside the edges have no weight, and fall in the free item after the last.
        totals = np.array([tally.by_group(column % stride, stride) for column in intervals])
        # A constant column would only repeat every cluster.
        varies = edges[:, 0] < edges[:, -1]
        varies[0] |= not varies.any()
        share = share or _auto_threshold(totals[varies] / total, n_intervals, n_draws)
        enough = share * total * TOLERANCE
        items = np.flatnonzero((totals >= enough) & varies[:, None])
        if not len(items):
            nothing = np.empty((0, 1), np.intp), np.zeros(1, np.intp), np.empty(0), np.empty(0)
            return CLIQUEResult(np.full(n, -1, np.intp), share, column_names, edges, *nothing)
        sets = RowSets.of(intervals, items, stride, tally)
        first = Units(items[:, None], totals.ravel()[items])
        clusters = connected(dense_units(first, sets, stride, tally, enough, most or d))

    shares = np.where(varies[:, None], totals / total, 0)
    labels, order, scores = label_rows(clusters, sets, shares, n, Sample(tally, total, n_draws))
    return CLIQUEResult(labels, share, column_names, edges, *clusters.take(order), scores[order])


def _auto_threshold(shares: Floats, n_intervals: int, n_draws: float) -> float:
    """A share that chance gives few units of two uniform columns, or of three typical ones."""
    even = 1 / n_intervals**2
    # A column may peak because of its clusters, so the typical one counts only up to a point.
    chance = float(np.clip(np.median(shares.max(axis=1)) ** 3, even, _MOST_PEAKED * even))
    margin = max(chance / 4, _DEVIATIONS * math.sqrt(chance / n_draws))
    return min(1.0, max(chance + margin, 2 / n_draws))


def _names(given: Any, n_columns: int) -> tuple[str, ...]:
    names = [f"x{j}" for j in range(n_columns)] if given is None else list(map(str, given))
    if len(names) != n_columns:
        raise ValueError(f"names must name each of {n_columns} columns, got {len(names)}")
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name}[{j}]" for j, name in enumerate(names))
