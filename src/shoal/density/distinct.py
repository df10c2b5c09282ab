"""Stands each pile of identical rows in for one weighted row, where a sample shows many copies."""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Indexes, Reals, frozen
from shoal.geometry.backings import make_space
from shoal.geometry.checks import is_sparse
from shoal.geometry.copies import first_copies
from shoal.geometry.space import Space
from shoal.geometry.union_find import number_by_first_row
from shoal.geometry.weights import Quota

_FEWEST_ROWS = 20_000
_COPIES_PER_ROW = 4
# Under the cosine, rounding leaves copies a little apart.
_LEAST_RADIUS = 1e-12


class Distinct(NamedTuple):
    space: Space  # Of the first copies, in their order
    quota: Quota
    numbers: Indexes  # For each row, its place there


def distinct_rows(space: Space, radius: float, quota: Quota) -> Distinct | None:
    """None where that would save little, or copies need not be neighbors."""
    points = space.data
    if space.size < _FEWEST_ROWS or space.metric.formula is None or radius < _LEAST_RADIUS:
        return None
    if is_sparse(points) or not _has_many_copies(points):
        return None
    firsts = first_copies(points)
    numbers, rows = number_by_first_row(firsts), np.flatnonzero(firsts == np.arange(space.size))
    weights = np.zeros(len(rows), np.int64)
    np.add.at(weights, numbers, 1 if quota.weights is None else quota.weights)
    fewer = make_space(points.take(rows, axis=0), space.metric)
    return Distinct(fewer, Quota(weights, quota.enough), numbers)


def _has_many_copies(points: Reals) -> bool:
    """Large piles take up much of a sample, and many small ones show as pairs in it."""
    size = len(points)
    # Evenly spaced rows would miss copies that stand together.
    rows = np.unique(np.random.default_rng(0).integers(size, size=4 * math.isqrt(size)))
    counts = np.bincount(first_copies(frozen(points.take(rows, axis=0))))
    copies_per_row = np.count_nonzero(counts == 2) * 2 * size / len(rows) ** 2
    return bool(2 * counts[counts > 2].sum() > len(rows) or copies_per_row > _COPIES_PER_ROW)
