"""The graph of nearest neighbors, and what it says about how the rows are spread."""

import math

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space

NEIGHBORS = 10
_ROWS_PER_NEIGHBOR = 40


def neighbor_graph(space: Space) -> Neighbors:
    """Each row itself, and then its nearest. A row stands in for neighbors that it lacks."""
    found = space.nearest(min(NEIGHBORS, math.isqrt(space.size), space.size - 1) + 1)
    more = min(3 * NEIGHBORS, space.size // _ROWS_PER_NEIGHBOR)
    # Along a curve there is no way around a chance gap, so the graph must reach across it.
    if more > NEIGHBORS and np.isfinite(found.distances).all() and dimension(found) < 1.2:
        found = space.nearest(more + 1)
    own = np.arange(space.size)[:, None]
    return found._replace(rows=np.where(found.rows < 0, own, found.rows))


def dimension(graph: Neighbors) -> float:
    """The dimension that the rows fill, by Levina and Bickel's estimate (2004), up to 20."""
    distances = graph.distances[:, 1:]
    distances = distances[(distances[:, 0] > 0) & np.isfinite(distances[:, -1])]
    ratios = np.log(distances[:, -1:] / distances[:, :-1])
    return 1 / max(float(ratios.mean()), 0.05) if ratios.size else 1.0


def effective_share(weights: Floats) -> float:
    """What part of their number unequally weighted rows are worth as evidence (Kish, 1965)."""
    return float(weights.mean() ** 2 / (weights**2).mean())


def evenness(graph: Neighbors, n_columns: int) -> float:
    """How many times less the counts of these rows vary than those of random ones: at least 1.

    Rows on a grid keep their nearest neighbors farther off (after Clark and Evans, 1954).
    """
    nearest, farthest = graph.distances[graph.distances[:, -1] > 0][:, [1, -1]].T
    if not nearest.size:
        return 1.0
    ratio = ((nearest / farthest) ** n_columns).mean() * (graph.rows.shape[1] - 1)
    return max(1.0, float(ratio) - 2 / math.sqrt(nearest.size))


def cheapest_crossings(
    graph: Neighbors, groups: Indexes, costs: Floats
) -> tuple[Indexes, Indexes, Floats]:
    """The ends and cost of the cheapest edge between each two groups that touch, cheapest first."""
    sources, places = np.nonzero(groups[graph.rows] != groups[:, None])
    order = np.argsort(costs[sources, places], kind="stable")
    sources, places = sources[order], places[order]
    targets = graph.rows[sources, places]
    low, high = np.sort([groups[sources], groups[targets]], axis=0)
    firsts = np.sort(np.unique(low * len(groups) + high, return_index=True)[1])
    return sources[firsts], targets[firsts], costs[sources, places][firsts]
