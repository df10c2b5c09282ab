"""Groups of any shape: the peaks of the density on the neighbor graph that deep valleys part.

Chazal, Guibas, Oudot and Skraba (2013), "Persistence-based clustering in Riemannian manifolds".
A few neighbors cannot tell a narrow gap from a chance one, so doubtful peaks get a second look,
with more rows.
"""

import math

import numpy as np

from shoal.auto.graph import cheapest_crossings, dimension, effective_share, evenness
from shoal.auto.valleys import valley_depth
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.heap import Neighbors
from shoal.geometry.union_find import connect, number_by_first_row

# How far a peak stands above its pass, in standard errors of a log density.
_DOUBTFUL, _SURE = 4.5, 6.0
# The depth that the second look must find, among any of these many rows on each side.
_CONFIRMED = 5.0
_REACHES = (20, 60, 180)
# It must be this much deeper across a strand, where every row is a chance for a thin place.
_STRAND = 3.0
# A gap is clean if no row has one of this many nearest neighbors across it.
_CLEAN = 3


def density_peaks(graph: Neighbors, weights: Floats, points: Floats | None = None) -> Indexes:
    """Label the rows. Without their coordinates, only sure peaks count."""
    k, own = graph.rows.shape[1] - 1, np.arange(len(weights))
    if k < 2:
        return np.zeros_like(own)
    heights, levels = _log_densities(graph, weights)
    ranks = np.argsort(np.argsort(heights, kind="stable"))
    uphill = (ranks[graph.rows] > ranks[:, None]) & (levels >= heights[:, None])
    parents = np.where(uphill.any(axis=1), graph.rows[own, uphill.argmax(axis=1)], own)
    basins = number_by_first_row(connect(len(own), own, parents).astype(np.intp))
    tops = np.full(basins.max() + 1, -math.inf)
    np.maximum.at(tops, basins, heights)
    sources, targets, costs = cheapest_crossings(graph, basins, -levels)
    passes = np.column_stack([basins[sources], basins[targets]]).tolist()
    steadiness = 1.0 if points is None else math.sqrt(evenness(graph, points.shape[1]))
    error = 1 / (math.sqrt(k * effective_share(weights)) * steadiness)

    def peaks(depth: float) -> Indexes:
        sizes, leaders = np.bincount(basins), np.arange(len(tops))
        for least_size in (0, k + 1):
            for (one, other), level in zip(passes, -costs, strict=True):
                low, high = sorted((leaders[one], leaders[other]), key=tops.__getitem__)
                if low != high and (
                    tops[low] - level < depth * error or min(sizes[low], sizes[high]) < least_size
                ):
                    leaders[leaders == low] = high
                    sizes[high] += sizes[low]
        return number_by_first_row(leaders[basins])

    sure = peaks(_SURE)
    if points is None:
        return sure
    labels = peaks(_DOUBTFUL)
    for *ends, length in zip(*cheapest_crossings(graph, labels, graph.distances), strict=True):
        one, other = labels[ends]
        if one == other:
            continue
        sides = np.flatnonzero(labels == one), np.flatnonzero(labels == other)
        depth, is_strand = _second_look(points, weights, sides, points[ends].mean(axis=0))
        is_clean = length > graph.distances[ends, min(k, _CLEAN)].max()
        if is_clean and sure[ends[0]] != sure[ends[1]] and not is_strand:
            continue
        if depth * steadiness < _CONFIRMED + _STRAND * is_strand:
            labels[sides[0]] = other
    return number_by_first_row(labels)


def _log_densities(graph: Neighbors, weights: Floats) -> tuple[Floats, Floats]:
    """At each row, and along each edge. A long edge is low even where both its ends are high."""
    rows, distances = graph
    known = np.isfinite(distances) & (distances > 0)
    if not known.any():
        return np.zeros(len(rows)), np.zeros(rows.shape)
    distances = np.clip(distances, distances[known].min(), distances[known].max())
    power = dimension(graph)
    masses = np.log(weights[rows].sum(axis=1))
    heights = (masses - power * np.log(distances[:, 1:].mean(axis=1)))[rows].mean(axis=1)
    spans = masses[:, None] - power * np.log(distances)
    return heights, np.minimum(np.minimum(heights[:, None], heights[rows]), spans)


def _second_look(
    points: Floats, weights: Floats, sides: tuple[Indexes, Indexes], middle: Floats
) -> tuple[float, bool]:
    """The depth of the valley where two groups come closest, and whether they meet end to end."""
    ordered = [rows[((points[rows] - middle) ** 2).sum(axis=1).argsort()] for rows in sides]
    depths, is_strand = [], False
    for reach in _REACHES:
        parts = [points[rows[:reach]] for rows in ordered]
        means = np.array([part.mean(axis=0) for part in parts])
        gaps = np.vstack([parts[0] - means[0], parts[1] - means[1]])
        spread = gaps.T @ gaps / len(gaps)
        gap = means[1] - means[0]
        is_strand |= len(gaps) > 2 * _REACHES[0] and gap @ spread @ gap > 0.75 * spread.trace() * (
            gap @ gap
        )
        # Few rows in many columns can always be parted by some direction.
        spread += np.eye(len(spread)) * (0.3 * spread.trace() / len(gaps) + 1e-30)
        rows = np.concatenate([rows[:reach] for rows in ordered])
        depths.append(valley_depth(points[rows], weights[rows], means, spread, rows >= 0))
    return max(depths), bool(is_strand)
