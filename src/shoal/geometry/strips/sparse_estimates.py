"""Euclidean and Manhattan distances between sparse rows, with few rows merged.

The sums over the shared columns give every distance, up to cancellation. `sparse_rows` uses that
as a lower bound. It is an upper bound too, which finds the k nearest with about k merges. And where
distances are only averaged, it is the answer itself unless it has lost too many digits.
"""

import math

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.geometry import heap
from shoal.geometry.formulas import EUCLIDEAN, MANHATTAN, Formula
from shoal.geometry.heap import NO_RANKS, Heaps, new_heaps
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import Source
from shoal.geometry.strips.space import StripSpace
from shoal.geometry.strips.sparse_rows import (
    _BOUND_ERROR,
    _Lists,
    _merged,
    _Postings,
    _Side,
    _sum_shared,
)

# Below this share of the two rows' sizes, an estimate has lost too many digits.
_TRUSTED_SHARE = 2.0**-10
_UNKNOWN = -1.0


def quick_source(space: Space) -> Source:
    """The space's own distances. `nearest` is exact, but whole strips may be off by rounding."""
    assert isinstance(space, StripSpace)
    own = space.own
    return _Estimates(own) if isinstance(own, _Postings) and own._formula.code <= MANHATTAN else own


class _Estimates(Source):
    def __init__(self, exact: _Postings) -> None:
        self._index = exact._formula, exact._points, exact._postings, exact._lists
        self.n_rows = self.row_entries = exact.n_rows

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        tile = np.zeros((len(rows), self.row_entries))
        _fill_strip(*self._index, rows, new_heaps(1, k), NO_RANKS, tile)
        return dense_strip(tile)


@kernel
def _fill_strip(
    formula: Formula,
    points: _Side,
    postings: _Lists,
    lists: Indexes,
    rows: Indexes,
    heaps: Heaps,
    no_ranks: Indexes,
    tile: Floats,
) -> None:
    code, sizes = formula.code, points.sizes
    factor = 1.0 if code == MANHATTAN else 2.0
    for line, row in enumerate(rows):
        totals, size = tile[line], sizes[row]
        _sum_shared(code, points, row, postings, lists, totals, totals)
        for other in range(len(sizes)):
            totals[other] = size + sizes[other] - factor * totals[other]
        # A total that overflowed is NaN, which fails each test below and so is merged.
        if heaps.k:
            heap.clear(heaps, 0, math.inf)
            bound = math.inf
            for other in range(len(sizes)):
                if totals[other] < bound:
                    upper = totals[other] + _BOUND_ERROR * (size + sizes[other]) + 1e-300
                    heap.offer(heaps, 0, upper, other, no_ranks)
                    bound = heap.worst(heaps, 0)
            for other in range(len(sizes)):
                is_far = totals[other] - _BOUND_ERROR * (size + sizes[other]) - 1e-300 > bound
                totals[other] = math.inf if is_far else _UNKNOWN
        else:
            for other in range(len(sizes)):
                is_trusted = totals[other] > _TRUSTED_SHARE * (size + sizes[other])
                total = math.sqrt(totals[other]) if code == EUCLIDEAN else totals[other]
                totals[other] = total if is_trusted else _UNKNOWN
        # In a loop of its own, so that those above run in vectors.
        for other in range(len(sizes)):
            if totals[other] == _UNKNOWN:
                totals[other] = _merged(formula, points, row, points, other)
