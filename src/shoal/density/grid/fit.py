"""Grid clustering: count the points in each cell, and connect the dense cells that touch."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shoal.density.grid.cells import cells_at, locate, occupied_cells
from shoal.density.grid.choose import Distinct, choose_size, choose_threshold
from shoal.density.grid.coordinates import (
    SpaceName,
    as_coordinates,
    bounds,
    origin_of,
    positive_or_auto,
)
from shoal.density.grid.links import landscape, steps_to_neighbors
from shoal.density.grid.tally import TOLERANCE, Tally
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.threads import threads
from shoal.geometry.checks import as_weights
from shoal.geometry.union_find import connect, number_by_first_row

MOST_COLUMNS = 10
# Chance lifts a few cells over any threshold. Groups under so many times a chosen one are noise.
_SPECK = 5


@dataclass(frozen=True, eq=False)
class GridResult:
    labels: Indexes
    cell_size: float
    min_samples: float
    metric: str
    origin: Floats
    cells: Floats  # The dense ones, heaviest first. A cell starts at origin + index * cell_size.
    cell_weights: Floats
    cell_labels: Indexes
    sparse_weights: Floats  # Of the other occupied cells

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point's cell, or -1 if that is not dense."""
        points = as_coordinates(X, self.metric, len(self.origin))
        homes = locate(cells_at(self.cells), points, np.array(self.origin), self.cell_size)
        return np.append(self.cell_labels, -1)[homes]

    def __repr__(self) -> str:
        return (
            f"GridResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise, cell_size={self.cell_size:g}, "
            f"min_samples={self.min_samples:g})"
        )


def fit_grid(
    X: Any,
    cell_size: float | Literal["auto"] = "auto",
    *,
    min_samples: float | Literal["auto"] = "auto",
    adjacency: Literal["corner", "face"] = "corner",
    metric: SpaceName = "euclidean",
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> GridResult:
    """Cluster the rows of X. `shoal.GridClustering` describes the parameters."""
    size = positive_or_auto(cell_size, "cell_size")
    threshold = positive_or_auto(min_samples, "min_samples")
    if adjacency not in ("corner", "face"):
        raise ValueError(f'adjacency must be "corner" or "face", got {adjacency!r}')
    with threads(n_jobs):
        points = as_coordinates(X, metric)
        weights = as_weights(sample_weight, len(points))
        box = bounds(points if weights is None else frozen(points[weights > 0]))
        steps = _steps(box, adjacency)
        tally = Tally.of(weights)
        distinct = Distinct.of(points, tally) if size is None or threshold is None else None
        if size is None:
            assert distinct is not None
            size = choose_size(distinct, box, steps)
        origin = origin_of(box, size, "cell_size")
        cells, homes = occupied_cells(points, origin, size)

    totals = tally.by_group(homes, len(cells.indexes))
    kept = np.flatnonzero(totals if threshold is None else totals >= threshold * TOLERANCE)
    land, order = landscape(cells.indexes[kept], totals[kept], steps)
    lightest = 0.0
    if threshold is None:
        assert distinct is not None
        threshold, _ = choose_threshold(land, distinct.draw, box)
        lightest = _SPECK * max(threshold, distinct.draw)
    dense = kept[order[land.heights >= threshold * TOLERANCE]]
    is_open = land.sources < len(dense)
    roots = connect(len(dense), land.sources[is_open], land.targets[is_open])
    masses = np.bincount(roots, totals[dense])
    is_kept = masses[roots] >= min(lightest, masses.max(initial=0) / 2)
    groups, dense = np.full(len(totals), -1, np.int32), dense[is_kept]
    groups[dense] = roots[is_kept]
    # Cells are in order of their first rows, so this numbers the clusters by theirs.
    labels = number_by_first_row(groups)
    found = cells.indexes[dense], totals[dense], labels[dense], totals[(labels < 0) & (totals > 0)]
    return GridResult(labels.take(homes), size, threshold, metric, origin, *found)


def _steps(box: Floats, adjacency: str) -> Floats:
    varies = box[0] < box[1]
    if varies.sum() > MOST_COLUMNS:
        raise ValueError(
            f"A grid takes at most {MOST_COLUMNS} columns that vary, got {varies.sum():,}: "
            "in more, nearly every row has a cell to itself. Use fewer columns, HDBSCAN, or "
            "CLIQUE for clusters in some of the columns"
        )
    return steps_to_neighbors(tuple(varies.tolist()), adjacency == "corner")
