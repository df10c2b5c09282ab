import math

import numpy as np
from scipy.spatial.distance import cdist


def haversine(a, b):
    north, east = math.sin((a[0] - b[0]) / 2), math.sin((a[1] - b[1]) / 2)
    share = north * north + math.cos(a[0]) * math.cos(b[0]) * east * east
    return 2 * math.asin(math.sqrt(min(1, max(0, share))))


def distance_matrix(X, metric="euclidean", queries=None, **parameters):
    """From each query, or else from each row of X, to each row of X."""
    X = np.asarray(X, float)
    Q = X if queries is None else np.asarray(queries, float)
    if metric == "geographic":
        matrix = cdist(np.radians(Q), np.radians(X), haversine) * 6371.0088
    else:
        name = {"manhattan": "cityblock", "haversine": haversine}.get(metric, metric)
        matrix = cdist(Q, X, name, **parameters)
    if queries is None:
        np.fill_diagonal(matrix, 0)
    return matrix


def gower_matrix(queries, table, kinds, weights):
    """For arrays of numbers whose columns are interval, nominal or asymmetric."""
    sums = shares = 0
    for new, old, kind, weight in zip(queries.T[..., None], table.T, kinds, weights, strict=True):
        gaps, present = np.abs(new - old), old[~np.isnan(old)]
        span = np.ptp(present) if kind == "interval" and len(present) else 0
        counted = ~np.isnan(gaps) & ((kind != "asymmetric") | (new + old > 0))
        sums = sums + np.where(
            counted, weight * (np.minimum(gaps / span, 1) if span else gaps > 0), 0
        )
        shares = shares + counted * weight
    return sums / shares
