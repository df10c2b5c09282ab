"""Chooses the cell size and the threshold.

Sizes are measured by how many distinct rows share the median row's cell, so that copies and
rounded values cannot shrink the cells until they no longer touch.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.density.grid.cells import occupied_cells
from shoal.density.grid.coordinates import is_line, origin_of, readable
from shoal.density.grid.level import Landscape, best_level
from shoal.density.grid.links import landscape
from shoal.density.grid.tally import Tally, typical_weight
from shoal.engine.arrays import Floats, frozen
from shoal.geometry.copies import first_copies

# About four times the noise in the root of a count.
_PROMINENCE = 1.9
_CROWD, _CROWD_POWER, _CROWD_POWER_ON_A_LINE = 0.5, 0.4, 0.6
_FACTORS = tuple(0.5 * 1.15**rung for rung in range(12))
# With more rows, a cell's count is steady enough for one size to serve.
_MOST_ROWS_TO_COMPARE = 50_000
_FEW_ROWS = 100
_MOST_ROUNDS = 64
_LARGEST = 1e308


class Distinct(NamedTuple):
    points: Floats
    tally: Tally
    draw: float  # The weight of one independent observation

    @classmethod
    def of(cls, points: Floats, tally: Tally) -> "Distinct":
        firsts = first_copies(points)
        if not len(tally.units) and (firsts == np.arange(len(points))).all():
            return cls(points, tally, 1.0)
        weights = tally.by_group(firsts, len(points))
        rows = np.flatnonzero(weights)
        weights = weights[rows]
        return cls(frozen(points.take(rows, axis=0)), Tally.of(weights), typical_weight(weights))


def choose_size(rows: Distinct, box: Floats, steps: Floats) -> float:
    n = len(rows.points)
    if n == 1:
        return 1.0
    d, half = int(np.count_nonzero(box[0] < box[1])), float((box[1] / 2 - box[0] / 2).max())
    power = _CROWD_POWER_ON_A_LINE if is_line(box) else _CROWD_POWER
    usual = _size_for(rows.points, box, d, half, min(n / 2, 2 + _CROWD * n**power))
    if n > _MOST_ROWS_TO_COMPARE:
        return readable(usual)
    # In many columns the factors shrink, lest every row have a cell to itself. With few rows
    # the cells grow wide, but two groups and a gap need four along some axis.
    factors = [factor ** min(1, 3 / d) for factor in _FACTORS]
    widest = half / 2 if n < _FEW_ROWS else half
    sizes = sorted({readable(min(usual * factor, widest) or usual) for factor in factors})
    scores = []
    for size in sizes:
        cells, homes = occupied_cells(rows.points, origin_of(box, size, "cell_size"), size)
        land, _ = landscape(cells.indexes, rows.tally.by_group(homes, len(cells.indexes)), steps)
        scores.append(choose_threshold(land, rows.draw, box)[1])
    return sizes[int(np.argmax(scores))]


def choose_threshold(land: Landscape, draw: float, box: Floats) -> tuple[float, float]:
    """The weight of the lightest dense cell, and the score of that choice."""
    level, score = best_level(land, float(land.heights[-1]), _PROMINENCE, draw, is_line(box))
    return float(land.heights[land.heights >= min(level, land.heights[0])][-1]), score


def _size_for(points: Floats, box: Floats, d: int, half: float, crowd: float) -> float:
    """A size at which the median row's cell holds about `crowd` rows. `d` columns vary, the
    widest by twice `half`."""
    size = max(half * float((crowd / len(points)) ** (1 / d)), math.ulp(0))
    small, large = 0.0, max(size, min(2 * half, _LARGEST))
    for _ in range(_MOST_ROUNDS):
        cells, homes = occupied_cells(points, origin_of(box, size, "cell_size"), size)
        counts = np.sort(Tally.of(None).by_group(homes, len(cells.indexes)))
        median = counts[np.searchsorted(counts.cumsum(), len(points) / 2)]
        factor = float(crowd / median) ** (1 / d)
        small, large = (size, large) if factor > 1 else (small, size)
        if 0.75 < factor**d < 1.33 or large < 1.1 * small:
            return size * min(max(factor, 0.8), 1.25)
        # One crowded cell says nothing of how much smaller its contents are.
        size *= 1e-3 if not small and median > len(points) / 2 > 8 else factor
        if not small < size < large:
            size = math.sqrt(small) * math.sqrt(large)
    return size
