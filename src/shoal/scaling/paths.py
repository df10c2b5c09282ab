"""A classical start when some distances are unknown: shortest paths to a few pivots stand in."""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.progress import report
from shoal.geometry.metric import Metric
from shoal.scaling.given import Names
from shoal.scaling.pairs import LANES, Pairs, empty_lanes, gather_pairs
from shoal.scaling.projection import scale_pairs
from shoal.scaling.source import Source

_SPARE_PIVOTS = 16


def require_connected(pairs: Pairs, names: Names) -> None:
    apart = np.isinf(path_lengths(pairs, 0))
    if apart.any():
        ends = [0, int(apart.argmax())]
        first, other = (f"row {row}" if names is None else str(names[row]) for row in ends)
        raise ValueError(
            f"The known distances leave the points unconnected: no chain of them leads from "
            f"{first} to {other} ({apart.sum():,} of {pairs.size:,} points are out of its reach). "
            "Give a distance between the parts, or map each part on its own"
        )


def scale_paths(pairs: Pairs, count: int) -> Floats:
    """Coordinates in the unit of the pairs, which must be connected."""
    pivots, lines, gaps = [0], [], np.full(pairs.size, math.inf)
    for done in range(n_pivots := min(count + _SPARE_PIVOTS, pairs.size)):
        report("finding paths", done, n_pivots)
        lines.append(path_lengths(pairs, pivots[-1]))
        pivots.append(int(np.minimum(gaps, lines[-1], out=gaps).argmax()))
    distances = np.column_stack(lines)
    among = distances[pivots[:-1]]
    source = Source(Metric(), n_pivots, lambda rows, columns: among[np.ix_(rows, columns)])
    return scale_pairs(gather_pairs(source), count).projection(distances)


def path_lengths(pairs: Pairs, origin: int) -> Floats:
    """By Bellman and Ford's method, which needs few sweeps when most pairs are known."""
    lengths = empty_lanes((), pairs.size) + math.inf
    lengths[origin] = 0
    while _shorten(pairs.values, pairs.starts, lengths):
        pass
    return np.asarray(lengths[: pairs.size])


@kernel
def _shorten(values: Floats, starts: Indexes, lengths: Floats) -> bool:
    changed = False
    for shift in range(1, len(starts) - 1):
        for point in range(0, starts[shift + 1] - starts[shift], LANES):
            edges = simd.load(values, starts[shift] + point, LANES)
            for here, there in ((point, point + shift), (point + shift, point)):
                known = simd.load(lengths, here, LANES)
                offered = simd.load(lengths, there, LANES) + edges
                if offered < known:
                    simd.store(lengths, here, simd.minimum(offered, known))
                    changed = True
    return changed
