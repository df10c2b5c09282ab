"""The distinct rows in one fixed order, and the bandwidth that suits them."""

import numpy as np

from shoal.density.denclue.nearby import nearest
from shoal.density.grid.coordinates import bounds, is_line, readable
from shoal.density.grid.tally import Tally
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.geometry.copies import first_copies

# One thin place parts a line, where a path in the plane could go around it.
_SHARE, _SHARE_ON_A_LINE = 0.6, 1.5
_GROWTH = 0.5
# With few rows, the k-th neighbor often lies across a gap, so narrower kernels get a try.
_FEW_ROWS, _FACTORS = 2000, (1.0, 0.75, 0.55)
# Groups of fewer than k rows show as a leap in the distance from one neighbor to the next.
_LEAP, _FEWEST_BEFORE_A_LEAP = 2.0, 5
_PROBES = 1024
_MOST_NEIGHBORS = 16


def distinct_rows(points: Floats, weights: Floats | None) -> tuple[Floats, Floats, Indexes]:
    """The distinct rows that have weight, sorted; their weights; and each row's place among them,
    or -1. Sums over these have the same bits whatever the order of the input."""
    firsts = first_copies(points)
    totals = Tally.of(weights).by_group(firsts, len(points))
    rows = np.flatnonzero(totals)
    rows = rows[np.argsort(points[rows, 0])]
    ordered = points.take(rows, axis=0)
    repeats = ordered[1:, 0] == ordered[:-1, 0]
    tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    by_rest = tied[np.lexsort(ordered[tied].T[::-1])]
    rows[tied], ordered[tied] = rows[by_rest], ordered[by_rest]
    places = np.full(len(points), -1, np.intp)
    places[rows] = np.arange(len(rows))
    return frozen(ordered), totals[rows], places[firsts]


def bandwidths_to_try(points: Floats, weights: Floats) -> list[float]:
    """A share of the median distance to the k-th distinct neighbor, where k grows as the root of
    the number of rows: more data buys both a steadier density and finer detail."""
    n = len(points)
    if n == 1:
        return [1.0]
    k = min(n / 4, 4 + _GROWTH * n**0.5)
    # The k-th neighbor lies about as far as a nearer one in a thinner sample.
    stride = max(1, int(k / _MOST_NEIGHBORS))
    probes = np.searchsorted(weights.cumsum(), (np.arange(_PROBES) + 0.5) / _PROBES * weights.sum())
    found = nearest(points[::stride], max(1, round(k / stride)) + 1, points[probes])
    share = _SHARE_ON_A_LINE if is_line(bounds(points)) else _SHARE
    reaches = np.median(found.distances, axis=0)
    bandwidth = readable(share * float(reaches[-1]))
    if not 0 < bandwidth < np.inf:
        raise ValueError("The distances in X are too large or small to square: rescale X")
    factors = _FACTORS if n <= _FEW_ROWS else (1.0,)
    reaches = reaches[_FEWEST_BEFORE_A_LEAP:]
    before_leaps = reaches[:-1][(reaches[1:] > _LEAP * reaches[:-1]) & (reaches[:-1] > 0)]
    widths = (share * before_leaps[-1:]).tolist() + [factor * bandwidth for factor in factors]
    return [readable(width) for width in widths]
