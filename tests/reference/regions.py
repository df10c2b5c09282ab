"""Region discovery by its definitions."""

from itertools import combinations, pairwise

import numpy as np
from scipy.spatial.distance import cdist


def measure(interest, values, rows):
    inside = values[rows]
    if interest in ("high", "low"):
        return (inside.mean() - values.mean()) / values.std() * (1 if interest == "high" else -1)
    if interest == "variance":
        return inside.std() / values.std()
    if interest == "correlation":
        is_defined = len(inside) >= 8 and np.ptp(inside, axis=0).all()
        return abs(np.corrcoef(inside.T)[0, 1]) if is_defined else 0
    shares = [[np.mean(each == kind) for each in (inside, values)] for kind in set(inside)]
    return max((p - P) / np.sqrt((p + P) / 2 * (1 - (p + P) / 2)) for p, P in shares)


def reward(interest, values, rows, beta, threshold):
    if callable(interest):
        return max(interest(values[rows]), 0) * len(values[rows]) ** beta
    return max(measure(interest, values, rows) - threshold, 0) ** 2 * len(values[rows]) ** beta


def gabriel_edges(points, most_neighbors):
    squares = cdist(points, points, "sqeuclidean")
    ranks = squares.argsort(axis=1, kind="stable").argsort(axis=1)
    return {
        (a, b)
        for a, b in combinations(range(len(points)), 2)
        if max(ranks[a, b], ranks[b, a]) <= most_neighbors
        and np.sum(squares[a] + squares[b] <= squares[a, b]) == 2
    }


def best_merger(groups, edges, reward_of):
    """The greatest gain from joining two touching sets of cells, and the two."""
    owner = {cell: group for group in groups for cell in group}
    pairs = {(owner[a], owner[b]) for a, b in edges if owner[a] != owner[b]}
    gains = [(reward_of(a | b) - reward_of(a) - reward_of(b), a, b) for a, b in pairs]
    return max(gains, key=lambda each: each[0], default=(0, None, None))


def greedy_merging(n_cells, edges, reward_of):
    groups = {frozenset([cell]) for cell in range(n_cells)}
    while (best := best_merger(groups, edges, reward_of))[0] > 1e-9:
        groups = groups - set(best[1:]) | {best[1] | best[2]}
    return groups


def is_within(polygons, points):
    """By the parity of the crossings of a ray to the right."""
    inside, (x, y) = np.zeros(len(points), bool), points.T
    for ring in (ring for polygon in polygons for ring in polygon):
        for (x0, y0), (x1, y1) in pairwise(ring):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) / (y1 - y0) * (x1 - x0))
    return inside
