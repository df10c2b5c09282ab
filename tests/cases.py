"""Seeded inputs full of ties and duplicates, for each metric and backing of a `Space`."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from shoal.geometry.metric import ON_SETS
from tests.reference.distances import distance_matrix, gower_matrix


class Case(NamedTuple):
    X: object
    options: dict  # metric and metric_params
    distances: np.ndarray  # By the definition
    queries: object
    query_distances: np.ndarray


def tied_points(rng, n, d):
    """Points of one of several kinds, most with many equal distances."""
    centers = rng.integers(-20, 20, (rng.integers(1, 6), d))
    around = centers[rng.integers(len(centers), size=n)]
    kind = rng.integers(7)
    if kind == 0:
        return rng.integers(0, 4, (n, d)).astype(float)
    if kind == 1:
        return np.round(around + rng.normal(size=(n, d)), 1)
    if kind == 2:
        return around + rng.integers(0, 8, (n, d)) / 10 + 1e9
    if kind == 3:
        return np.where(rng.random((n, 1)) < 0.8, around, around + rng.integers(-2, 3, (n, d)))
    if kind == 4:
        return (around + rng.normal(size=(n, d))).astype(np.float32)
    if kind == 5:
        return rng.standard_cauchy((n, d))
    return around @ rng.normal(size=(d, d)) + rng.integers(0, 3, (n, d)) * 0.1


def places(rng, n):
    """Degrees around the poles, the date line and a city."""
    spots = np.array([[90, 0], [-89.9, 40], [0, 180], [10, -179.9], [48.8, 2.3], [0, 0]])
    points = spots[rng.integers(6, size=n)] + rng.integers(-6, 7, (n, 2)) * rng.choice([1e-6, 0.1])
    return np.clip(points, [-90, -360], [90, 360])


def squared_sum(u, v):
    return float(np.abs(u - v).sum() ** 2)


METRICS = {
    "euclidean": {},
    "sqeuclidean": {},
    "manhattan": {},
    "chebyshev": {},
    "hamming": {},
    "minkowski": {"p": 3},
    "cosine": {},
    "correlation": {},
    "jaccard": {},
}
SCALED = ("weighted", "weighted-minkowski", "standardized", "mahalanobis")
RATIOS = ("canberra", "braycurtis")
KINDS = [
    *(f"{form} {metric}" for form in ("narrow", "wide", "sparse") for metric in METRICS),
    "narrow haversine",
    "narrow geographic",
    *(f"{form} {name}" for form in ("narrow", "wide") for name in (*SCALED, *RATIOS)),
    "wide sets",
    "sparse canberra",
    "narrow callable",
    "mixed gower",
    "given square",
    "given condensed",
    "given graph",
]
ASYMMETRIC_KINDS = ["given asymmetric", "given asymmetric-graph"]


def make_case(kind, seed, most_rows=400):
    """`kind` is one of KINDS or ASYMMETRIC_KINDS."""
    rng = np.random.default_rng(seed)
    form, metric = kind.split()
    if metric in ("haversine", "geographic", "callable"):
        most_rows = min(most_rows, 60 if metric == "callable" else 200)
    n = int(rng.integers(2, 12) if rng.random() < 0.2 else rng.integers(2, most_rows))
    if form == "given":
        return _given_case(rng, n, metric)
    if form == "mixed":
        return _mixed_case(rng, n)
    d = int(rng.integers(1, 17) if form == "narrow" else rng.choice([17, 18, 21, 33, 100]))
    d = max(d, 3) if metric == "correlation" else d
    points = tied_points(rng, n + 20, int(rng.integers(1, 4)) if d < 17 and seed % 2 else d)
    if form == "sparse":
        points = points * (rng.random((6, d)) < 0.15)[rng.integers(6, size=n + 20)]
    if metric == "correlation":
        points = np.column_stack([points, np.zeros((n + 20, 1), points.dtype)])
    if metric == "sets":
        metric, points = ON_SETS[seed % len(ON_SETS)], points > np.median(points, axis=0)
    if metric == "canberra":
        points = points * 10.0 ** rng.integers(-3, 4, points.shape[1])
    if metric in ("cosine", "correlation", "braycurtis", *ON_SETS):
        points[~points.any(axis=1), 0] = 1
    if metric in ("haversine", "geographic"):
        points = places(rng, n + 20) * (np.pi / 180 if metric == "haversine" else 1)
    parameters = dict(METRICS.get(metric, {}))
    if metric == "minkowski":
        parameters["p"] = float(rng.choice([0.5, 1.5, 3]))
    if metric in SCALED:
        metric, parameters = _scaled_metric(rng, metric, points.shape[1])
    metric = squared_sum if metric == "callable" else metric
    X, queries = points[:n], points[n - 2 :]
    wrap = csr_array if form == "sparse" else np.asarray
    return Case(
        wrap(X),
        {"metric": metric, "metric_params": parameters},
        distance_matrix(X, metric, **parameters),
        wrap(queries),
        distance_matrix(X, metric, queries, **parameters),
    )


def _scaled_metric(rng, name, d):
    scales = 2.0 ** rng.integers(-2, 3, d) * rng.choice([1, 0.3], d) * 10.0 ** rng.integers(-9, 9)
    if name == "weighted-minkowski":
        return "minkowski", {"w": scales, "p": float(rng.choice([0.5, 1, 3]))}
    if name != "mahalanobis":
        return ("euclidean", {"w": scales}) if name == "weighted" else ("seuclidean", {"V": scales})
    sample = rng.normal(size=(d + 3, d)) * scales
    return name, {"VI": np.linalg.inv(sample.T @ sample)}


def _mixed_case(rng, n):
    table = np.column_stack([tied_points(rng, n + 20, 2), rng.integers(0, [3, 2], (n + 20, 2))])
    table = table.astype(float)
    table[:, 1:][rng.random((n + 20, 3)) < 0.1] = np.nan
    kinds, weights = ["interval", "interval", "nominal", "asymmetric"], [1, 2, 0.5, 1]
    distances = gower_matrix(table[:n], table[:n], kinds, weights)
    new = gower_matrix(table[n - 2 :], table[:n], kinds, weights)
    options = {"metric": "gower", "metric_params": {"kinds": kinds, "weights": weights}}
    return Case(table[:n], options, distances, table[n - 2 :], new)


def _given_case(rng, n, form):
    points = tied_points(rng, n + 20, 2)
    distances, new = distance_matrix(points[:n]), distance_matrix(points[:n], queries=points[n:])
    if form.startswith("asymmetric"):
        distances = distances * rng.integers(1, 4, (n, n))
    X, queries = distances.copy(), new
    # The diagonal is to be ignored.
    np.fill_diagonal(X, rng.choice([0, 1e12]))
    if form == "condensed":
        X = squareform(distances)
    elif form.endswith("graph"):
        absent = rng.random((n, n)) < 0.7
        absent = absent if form.startswith("asymmetric") else absent & absent.T
        X[absent] = distances[absent] = new[rng.random(new.shape) < 0.5] = np.inf
        np.fill_diagonal(distances, 0)
        X, queries = as_graph(X), as_graph(new)
    return Case(X, {"metric": "precomputed"}, distances, queries, new)


def as_graph(distances):
    """A sparse matrix that stores every finite entry, zeros included."""
    cells = np.nonzero(np.isfinite(distances))
    graph = csr_array((distances[cells], cells), distances.shape)
    # In each row by distance, as graphs of neighbors come.
    order = np.lexsort((graph.data, cells[0]))
    return csr_array((graph.data[order], graph.indices[order], graph.indptr), graph.shape)


def tied_radius(rng, distances):
    """A radius that some pair lies at exactly, or one step short of."""
    values = np.sort(distances[np.isfinite(distances) & (distances > 0)])
    radius = values[int(len(values) * rng.random() ** 4)] if len(values) else 1.0
    return float(radius if rng.random() < 0.7 else np.nextafter(radius, 0))
