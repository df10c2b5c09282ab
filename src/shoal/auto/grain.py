"""Undoes rounding and repetition, either of which would pass for groups.

Copies become one weighted row. Each rounded value is spread over the cell that it stands for, and
where the cells are crowded, the copies are spread over it one by one.
"""

from typing import NamedTuple

import numpy as np

from shoal.auto.graph import NEIGHBORS, neighbor_graph
from shoal.auto.sample import MOST_ROWS, in_proportion
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.backings import make_space
from shoal.geometry.copies import first_copies

# A column with fewer values may be codes, whose gaps are real.
_FEW_VALUES = 5
# In mean weights. A few huge ones would leave no evidence for anything else.
_HEAVIEST = 5.0
_PILE_WEIGHT = 5.0


class Smoothed(NamedTuple):
    points: Floats
    weights: Floats
    origins: Indexes  # The input row that each point came from
    are_piles: bool = False  # Whether there are just a few distinct rows, each with many copies


def smooth(points: Floats, cells: Floats, weights: Floats, rng: np.random.Generator) -> Smoothed:
    """`cells` are the widths that are known beforehand, and 0 for the other columns."""
    origins, copies = np.unique(first_copies(points), return_inverse=True)
    points, weights = points[origins], np.asarray(np.bincount(copies, weights), float)
    if len(points) == 1:
        return Smoothed(points, weights, origins, True)
    distances = np.median(neighbor_graph(make_space(points)).distances, axis=0)
    reach = distances[-1] if len(points) > NEIGHBORS else 0.0
    steps = np.array([_step(column, reach) for column in points.T])
    if reach:
        steps = np.where(cells > 0, cells, steps)
    if distances[1] <= 1.01 * np.linalg.norm(steps):
        drawn = in_proportion(weights, int(np.clip(weights.sum(), len(points), MOST_ROWS)), rng)
        points, weights, origins = points[drawn], np.ones(len(drawn)), origins[drawn]
    elif not reach and weights.min() >= _PILE_WEIGHT:
        return Smoothed(points, weights, origins, True)
    # Without ties there is no rounding to undo, and blurring would hide an even spacing.
    steps[[len(np.unique(column)) == len(points) for column in points.T]] = 0
    points = points + steps * rng.uniform(-0.5, 0.5, points.shape)
    weights = weights / weights.max()
    return Smoothed(points, np.clip(weights / weights.mean(), 1e-6, _HEAVIEST), origins)


def _step(column: Floats, reach: float) -> float:
    """The width of a column's cells. Codes have none, unless neighbors reach across them anyway."""
    gaps = np.diff(np.unique(column))
    step = float(np.quantile(gaps, 0.1, method="lower")) if gaps.size else 0.0
    return step if gaps.size + 1 >= _FEW_VALUES or step <= reach else 0.0
