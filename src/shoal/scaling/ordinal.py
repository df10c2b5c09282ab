"""Kruskal's ordinal loss: the targets are the monotone fit to the map's own lengths.

Equal distances get equal targets (secondary ties), as in scikit-learn. The fit pools adjacent
violators, reading the pairs where they lie: SciPy's would need three more copies of them.

Kruskal (1964), "Nonmetric multidimensional scaling: a numerical method".
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, Reals
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.scaling.pairs import LANES, lengths_at
from shoal.scaling.stress import Stress, Terms

_MOST_KNOTS = 1000
_CHUNK = 2**20
_SUM, _WEIGHT, _END = range(3)


class OrdinalStress:
    """Like `Stress`, with targets of a fixed weighted sum of squares, so that the map cannot gain
    by shrinking. It overwrites the targets of `terms`."""

    def __init__(self, terms: Terms, n_axes: int) -> None:
        self._terms, self._stress = terms, Stress(terms, n_axes)
        targets = terms.targets
        # Sorting is several times as fast without NaN.
        n_known = len(targets) - int(np.count_nonzero(unknown := np.isnan(targets)))
        targets[unknown] = math.inf
        self._order = np.argsort(targets)[:n_known].astype(np.uint32)
        targets[unknown] = math.nan
        self._ends_tie = np.ones(n_known, bool)
        for start in range(0, n_known, _CHUNK):
            ascending = targets[self._order[start : start + _CHUNK + 1]]
            self._ends_tie[start : start + len(ascending) - 1] = ascending[1:] != ascending[:-1]
        ranks = np.linspace(0, n_known - 1, min(n_known, _MOST_KNOTS)).round().astype(np.intp)
        self._knot_distances, firsts = np.unique(targets[self._order[ranks]], return_index=True)
        self._knots = self._order[ranks[firsts]]
        self._pools, self._ends = np.empty((_MOST_KNOTS, 3)), np.array([n_known])

    def __call__(self, lanes: Floats) -> tuple[float, Floats]:
        self.fit_targets(lanes, normalize=True)
        return self._stress(lanes)

    def fit_targets(self, lanes: Floats, normalize: bool) -> None:
        """With `normalize`, the targets get a weighted mean square of 1."""
        terms = self._terms
        parallel(_measure, len(terms.bands) - 1, terms, lanes)
        while (count := _pool(terms, self._order, self._ends_tie, self._ends, self._pools)) < 0:
            self._pools = np.empty((4 * len(self._pools), 3))
        sums, weights, ends = self._pools[:count].T
        levels, self._ends = sums / weights, ends.astype(np.intp)
        if normalize:
            levels /= math.sqrt((levels * sums).sum() / weights.sum())
        task = self._order, self._ends, levels, terms.targets
        parallel(_spread, len(self._order), *task, grain=_CHUNK // 8)

    def rank_targets(self) -> None:
        """Set the targets from the order alone, so that no distortion of the distances matters."""
        _rank(self._order, self._ends_tie, self._terms.targets)

    def curve(self) -> Floats:
        """Some distances in one row, and their present targets in another."""
        return np.array([self._knot_distances, self._terms.targets[self._knots]])


@kernel
def _measure(first: int, last: int, terms: Terms, lanes: Floats) -> None:
    for shift in range(terms.bands[first], terms.bands[last]):
        start = terms.starts[shift]
        for point in range(0, terms.starts[shift + 1] - start, LANES):
            old = simd.load(terms.targets, start + point, LANES)
            lengths = lengths_at(lanes, len(lanes), point, shift)
            simd.store(terms.targets, start + point, simd.select(old >= 0, lengths, old))


@kernel
def _pool(terms: Terms, order: Integers, ends_tie: Flags, runs: Indexes, pools: Floats) -> int:
    """The number of pools, or -1 if they do not fit.

    Inside any run of pairs, a pool can end only where the mean so far is below the run's mean.
    With the last fit's pools as runs that is seldom so, which spares most unpredictable branches.
    """
    count = first = 0
    for end in runs:
        total = weight = 0.0
        for rank in range(first, end):
            total, weight = _add_pair(terms, peek(order, rank), total, weight)
        mean, surplus, total, weight = total / weight, 0.0, 0.0, 0.0
        for rank in range(first, end):
            total, weight = _add_pair(terms, peek(order, rank), total, weight)
            if (surplus + total < mean * weight and ends_tie[rank]) or rank + 1 == end:
                surplus += total - mean * weight
                count = _push(pools, count, total, weight, rank + 1)
                if count < 0:
                    return -1
                total = weight = 0.0
        first = end
    return count


@inline
def _add_pair(terms: Terms, at: int, total: float, weight: float) -> tuple[float, float]:
    own = peek(terms.weights, at) if len(terms.weights) else 1.0
    return total + own * peek(terms.targets, at), weight + own


@inline
def _push(pools: Floats, count: int, total: float, weight: float, end: int) -> int:
    while count and pools[count - 1, _SUM] * weight >= total * pools[count - 1, _WEIGHT]:
        count -= 1
        total += pools[count, _SUM]
        weight += pools[count, _WEIGHT]
    if count == len(pools):
        return -1
    pools[count, _SUM], pools[count, _WEIGHT], pools[count, _END] = total, weight, end
    return count + 1


@kernel
def _spread(
    first: int, last: int, order: Integers, ends: Indexes, levels: Floats, targets: Floats
) -> None:
    pool = 0
    for rank in range(first, last):
        while ends[pool] <= rank:
            pool += 1
        targets[order[rank]] = levels[pool]


@kernel
def _rank(order: Integers, ends_tie: Flags, targets: Reals) -> None:
    first = 0
    for last in range(len(order)):
        if ends_tie[last]:
            # In a plane, the number of pairs within a distance grows as its square.
            level = math.sqrt(0.5 * (first + last + 1) / len(order))
            for rank in range(first, last + 1):
                targets[order[rank]] = level
            first = last + 1
