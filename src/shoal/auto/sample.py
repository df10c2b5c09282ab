"""The rows that the choice is made on, as Euclidean coordinates whatever the metric."""

import math
from typing import Any

import numpy as np

from shoal.auto.categories import indicators
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.geometry.checks import densified, is_sparse
from shoal.geometry.space import Space
from shoal.geometry.sphere import unit_vectors

MOST_ROWS = 12_000
# Given distances are copied for the sample, and a callable is slow.
_MOST_COSTLY_ROWS = 4000
_MOST_COLUMNS, _MAP_AXES, _LANDMARKS = 64, 24, 500
# Axes have no cells, so categories keep their columns until each is one among very many.
_MOST_INDICATORS = 256
_POWER_ROUNDS = 5
_NORMS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")
_ANGLES = ("cosine", "correlation")


def draw_rows(space: Space, weights: Floats, rng: np.random.Generator) -> tuple[Indexes, Floats]:
    """Distinct rows, and the weight that each stands for."""
    is_costly = space.metric.name == "precomputed" or callable(space.metric.name)
    rows, most = np.flatnonzero(weights), _MOST_COSTLY_ROWS if is_costly else MOST_ROWS
    if len(rows) <= most:
        return rows, weights[rows]
    rows = rng.permutation(rows)
    drawn, counts = np.unique(rows[in_proportion(weights[rows], most, rng)], return_counts=True)
    return drawn, counts.astype(float)


def in_proportion(weights: Floats, count: int, rng: np.random.Generator) -> Indexes:
    """Indexes, each as often as its weight says, to within one."""
    ends = (weights / weights.max()).cumsum()
    marks = (np.arange(count) + rng.uniform(0.001, 0.999)) * (ends[-1] / count)
    return np.asarray(np.searchsorted(ends, marks))


def coordinates(space: Space, rows: Indexes) -> tuple[Floats, Floats]:
    """Points whose straight distances follow the metric's, at a scale near 1, and for each column
    that stands for a category the width of its cells, or else 0."""
    points, cells = indicators(space, rows) or (_view(space, rows), None)
    if space.metric.name == "precomputed":
        points = _mapped(space.tile(rows, rows), "precomputed")
    elif points is None:
        data = space.data[rows] if is_sparse(space.data) else space.data.take(rows, axis=0)
        points = _mapped(data, space.metric)
    elif points.shape[1] > (_MOST_COLUMNS if cells is None else _MOST_INDICATORS):
        points, cells = _leading_axes(points), None
    points = np.asarray(densified(points), float)
    varies = points.min(axis=0) < points.max(axis=0)
    if not varies.any():
        return frozen(np.zeros((len(rows), 1))), np.zeros(1)
    points, cells = (
        points[:, varies] / 2,
        np.zeros(varies.sum()) if cells is None else cells[varies],
    )
    points -= np.quantile(points, 0.5, axis=0, method="lower")
    shift = -math.frexp(np.abs(points).max())[1]
    return frozen(np.ldexp(points, shift)), np.ldexp(cells / 2, shift)


def _view(space: Space, rows: Indexes) -> Any:
    """The rows as vectors, dense or sparse, if the metric has such a form."""
    name = space.metric.name
    if space.metric.formula is None or name not in (*_NORMS, *_ANGLES, "geographic", "haversine"):
        return None
    points = space.data[rows].astype(float)
    if name in _NORMS:
        return points
    if is_sparse(points) and points.shape[1] > _MOST_COLUMNS:
        if name == "correlation":
            return None
        points = points.multiply(1 / abs(points).max(axis=1).toarray().reshape(-1, 1))
        return points.multiply(1 / np.sqrt(points.power(2).sum(axis=1))[:, None]).tocsr()
    points = space.metric.prepare(densified(points))
    if name in _ANGLES:
        return points / np.linalg.norm(points, axis=1, keepdims=True)
    return _flattened(unit_vectors(points))


def _flattened(vectors: Floats) -> Floats:
    """Places within one hemisphere on Lambert's equal-area map, and others as they are."""
    turned = vectors @ np.linalg.svd(vectors.mean(axis=0, keepdims=True))[2].T
    if turned[:, 0].min() * turned[:, 0].max() <= 0:
        return vectors
    return np.asarray(turned[:, 1:] * np.sqrt(2 / (1 + np.abs(turned[:, :1]))))


def _leading_axes(points: Any) -> Floats:
    """Wide rows, dense or sparse, on their leading axes (Halko, Martinsson and Tropp, 2011)."""
    if not is_sparse(points):
        points = points / 2 - points[0] / 2
    points = points / (abs(points).max() or 1)
    center = points.mean(axis=0)
    # The start is fixed, since it does not change what the axes converge to.
    axes = np.random.default_rng(0).normal(size=(points.shape[1], _MAP_AXES + 8))
    for _ in range(_POWER_ROUNDS):
        scores = points @ axes - center @ axes
        axes = np.linalg.qr(points.T @ scores - np.outer(center, scores.sum(axis=0)))[0]
    scores = points @ axes - center @ axes
    scores = scores @ np.linalg.eigh(scores.T @ scores)[1][:, -_MAP_AXES:]
    return _snapped(scores)


def _snapped(points: Floats) -> Floats:
    """Copies of a row must stay copies, whatever the products' rounding."""
    return np.asarray((points / (np.abs(points).max() or 1)).round(9))


def _mapped(data: Any, metric: Any) -> Floats:
    from shoal.scaling.classical import fit_classical_mds

    n_axes = min(_MAP_AXES, data.shape[0] - 1)
    if not n_axes:
        return np.zeros((1, 1))
    found = fit_classical_mds(data, n_axes, metric=metric, n_landmarks=_LANDMARKS)
    # An axis that is weaker than the most negative one shows only that the metric is not flat.
    least = min(max(found.non_euclidean, 1e-10), 0.1) * found.explained[0]
    return _snapped(found.embedding[:, found.explained >= least])
