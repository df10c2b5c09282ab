"""Some pairs' distances beside their lengths in a map: the points of a Shepard diagram."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.blas import serial_blas
from shoal.engine.pool import parallel
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_points
from shoal.geometry.formulas import EUCLIDEAN, Formula, distance_tile
from shoal.geometry.metric import Metric
from shoal.geometry.tree.space import TreeSpace
from shoal.scaling.source import Source

_MOST_ROWS = 100
# From this many columns on, and in this range of squares, distances come from matrix products.
_WIDE, _SQUARES = 2000, (1e-200, 1e200)
_DRAWS = np.random.default_rng(0).random(2 * _MOST_ROWS)


@dataclass(frozen=True, eq=False)
class PairSample:
    """All the known pairs of up to 100 points, and up to 10,000 of the pairs of more."""

    given: Floats
    mapped: Floats
    is_whole: bool

    @property
    def stress1(self) -> float:
        """Of these pairs, with the map as it is scaled."""
        return math.hypot(*(self.given - self.mapped)) / (math.hypot(*self.given) or 1.0)


def as_map(points: ArrayLike, size: int, name: str) -> Floats:
    checked = as_points(points, name)
    if len(checked) != size:
        raise ValueError(f"{name} must have a row for each of {size} points, got {len(checked)}")
    return checked.astype(np.float64)


def sample_pairs(source: Source, embedding: Floats) -> PairSample:
    is_whole = source.size <= _MOST_ROWS
    rows = columns = np.arange(min(source.size, _MOST_ROWS))
    if not is_whole:
        count = min(source.size, 2 * _MOST_ROWS)
        # One row from each of so many equal runs.
        edges = np.arange(count + 1) * source.size // count
        chosen = edges[:-1] + (_DRAWS[:count] * (edges[1:] - edges[:-1])).astype(np.intp)
        rows, columns = chosen[::2].copy(), chosen[1::2].copy()
    given = _distances(source, rows, columns)
    # Scaled, since the square of a coordinate may overflow.
    places = embedding[np.concatenate([rows, columns])]
    unit = np.abs(places).max() or 1.0
    places, order = frozen(places / unit), np.arange(len(places))
    mapped = distance_tile(
        Formula(EUCLIDEAN, 1.0), places, order[: len(rows)], places, order[len(rows) :]
    )
    mapped *= unit
    if not is_whole and not np.isnan(given.max()):
        return PairSample(given.ravel(), mapped.ravel(), is_whole)
    kept = ~np.isnan(given) & (rows[:, None] < columns if is_whole else True)
    return PairSample(given[kept], mapped[kept], is_whole)


def _distances(source: Source, rows: Indexes, columns: Indexes) -> Floats:
    space = source.space
    if isinstance(space, TreeSpace) and space.rows.shape[1] >= _WIDE and space.metric == Metric():
        squares = _squares_by_products(space.rows, rows, columns)
        if _SQUARES[0] < squares.max() < _SQUARES[1]:
            return np.sqrt(squares)
    return source.tile(rows, columns)


def _squares_by_products(points: Reals, rows: Indexes, columns: Indexes) -> Floats:
    """Summed over runs of the coordinates, which fit in the cache and which threads share."""
    from shoal.centers.medoids.tiles import Tiles

    some = np.array(list(dict.fromkeys([*rows, *columns])))
    runs, places = np.array_split(points, points.shape[1] // _WIDE, axis=1), np.arange(len(some))
    parts = np.empty((len(runs), len(rows), len(columns)))

    def measure(first: int, last: int) -> None:
        for at in range(first, last):
            with np.errstate(over="ignore", invalid="ignore"):
                tiles = Tiles(make_space(runs[at][some], "sqeuclidean"), places)
                block = tiles.block(places[: len(rows)], places[-len(columns) :])
            parts[at] = block[:, : len(columns)]

    with serial_blas(), np.errstate(over="ignore"):
        parallel(measure, len(runs))
        return np.asarray(parts.sum(axis=0))
