"""Classical scaling, exact or by landmarks.

With landmarks, a sample is scaled exactly and every point is placed by its distances to it.

De Silva and Tenenbaum (2004), "Sparse multidimensional scaling using landmark points".
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Reals
from shoal.engine.blas import serial_blas
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_queries, first_cell, is_sparse
from shoal.geometry.metric import Metric, MetricName
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.scaling.given import Names, describe_pair
from shoal.scaling.pairs import gather_pairs, require_room
from shoal.scaling.principal import scale_columns, scale_sparse_rows
from shoal.scaling.projection import Projection, Solution, orient, scale_pairs
from shoal.scaling.sample import PairSample, sample_pairs
from shoal.scaling.source import Source, map_rows, new_distances, read_source

MOST_DIMENSIONS = 10_000
# A negative eigenvalue below this share of the largest is rounding.
_ROUNDING = 1e-12
_LAYOUT_ROWS = 1500
_LAYOUT_PAIRS = 2**26
_FEWEST_LAYOUT_LANDMARKS = 64


@dataclass(frozen=True, eq=False)
class ClassicalResult:
    embedding: Floats
    eigenvalues: Floats
    explained: Floats  # Each eigenvalue's share of the sum of them all
    non_euclidean: float  # The size of the most negative eigenvalue, over the largest one
    landmarks: Indexes | None
    sample: PairSample
    projection: Projection
    reference: Reference | None  # None if the projection reads columns

    def transform(self, X: Any) -> Floats:
        """The places of new points, by the rule that placed the fitted ones."""
        with serial_blas():
            if self.reference is None:
                return self.projection(as_queries(X, len(self.projection.center)))
            count, distances = new_distances(self.reference, X)
            source = Source(self.reference.metric, count, lambda rows, _: distances(rows))
            return _project_distances(source, self.reference.rows, self.projection)

    def __repr__(self) -> str:
        size, n_axes = self.embedding.shape
        return (
            f"ClassicalResult({size:,} points in {n_axes} dimensions, "
            f"explained={self.explained.sum():.3g}, non_euclidean={self.non_euclidean:.3g})"
        )


def fit_classical_mds(
    X: Any,
    n_components: int = 2,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_landmarks: int | None = None,
    random_state: RandomSource = 0,
    names: Names = None,
    n_jobs: int | None = None,
) -> ClassicalResult:
    """Map the rows of X. `shoal.ClassicalMDS` describes the parameters; `names` are for errors."""
    count = as_integer(n_components, "n_components", 1, MOST_DIMENSIONS)
    if n_landmarks is not None:
        n_landmarks = as_integer(n_landmarks, "n_landmarks", count + 1)
    if metric == "precomputed" and is_sparse(X):
        raise ValueError(
            "Classical scaling needs every distance, so it takes no sparse matrix of them. Use "
            ".toarray() if absent entries are zeros, or metric MDS if they are unknown"
        )
    with threads(n_jobs):
        source = read_source(X, metric, metric_params, names, check_columns=bool(n_landmarks))
        return _fit(source, count, n_landmarks, as_generator(random_state))


def lay_out(space: Space) -> ClassicalResult:
    """A quick map in two dimensions, for pictures: classical scaling, by landmarks when large.

    Asymmetric distances are averaged, and a pair that a sparse graph leaves
    out counts as twice the graph's longest edge.
    """
    source = Source.of(space)
    if space.metric.name == "precomputed":
        far = (2 * space.data.data.max(initial=0) or 1.0) if is_sparse(space.data) else np.inf

        def tile(rows: Indexes, columns: Indexes) -> Floats:
            there, back = space.tile(rows, columns), space.tile(columns, rows).T
            return np.asarray(np.minimum(there, far) / 2 + np.minimum(back, far) / 2)

        source = replace(source, tile=tile)
    n_landmarks = _LAYOUT_ROWS
    if columns_of(source) is None:
        affordable = _LAYOUT_PAIRS // (space.size * _pair_cost(space))
        n_landmarks = min(n_landmarks, max(affordable, _FEWEST_LAYOUT_LANDMARKS))
    return _fit(source, 2, n_landmarks, np.random.default_rng(0))


def _pair_cost(space: Space) -> int:
    """Roughly, in the time of a distance between rows of a few columns."""
    if callable(space.metric.name) or is_sparse(space.data):
        return 100
    return 1 if space.metric.name == "precomputed" else int(space.data.shape[1]) // 16 + 1


def columns_of(source: Source) -> Reals | None:
    """The points, if they are a dense array under the Euclidean metric."""
    if source.space is None or source.metric != Metric() or is_sparse(source.space.data):
        return None
    points: Reals = source.space.data
    return points


def _fit(
    source: Source, count: int, n_landmarks: int | None, rng: np.random.Generator
) -> ClassicalResult:
    landmarks = None
    if n_landmarks is not None and n_landmarks < source.size:
        landmarks = _choose_landmarks(source, n_landmarks, count + 1, rng)
    with serial_blas():
        if (points := columns_of(source)) is not None:
            solution = scale_columns(points if landmarks is None else points[landmarks], count)
            embedding, reference = solution.projection(points), None
        elif landmarks is None and (found := _scale_sparse(source, count)):
            (solution, embedding), reference = found, None
        else:
            reference = source.reference(np.arange(source.size) if landmarks is None else landmarks)
            solution, embedding = _scale_distances(source, reference.rows, count)
    projection, (values, _, lowest), trace = solution
    signs = orient(embedding)
    with np.errstate(over="ignore"):
        eigenvalues = values * projection.unit * projection.unit
    return ClassicalResult(
        embedding,
        eigenvalues if landmarks is None else np.einsum("ij,ij->j", embedding, embedding),
        values / (trace or 1.0),
        float(-lowest / values[0]) if -lowest > _ROUNDING * values[0] > 0 else 0.0,
        landmarks,
        sample_pairs(source, embedding),
        replace(projection, axes=projection.axes * signs),
        reference,
    )


def _choose_landmarks(source: Source, count: int, n_far: int, rng: np.random.Generator) -> Indexes:
    """A random sample, but for a few points far from each other: a sample of data that is nearly
    all copies of one row might not span the map."""
    drawn = rng.choice(source.size, count, replace=False)
    far, gaps = [drawn[0]], np.full(source.size, np.inf)
    for _ in range(n_far - 1):
        line = map_rows(
            lambda rows: source.tile(np.array(far[-1:]), rows).T, (source.size, 1), 4, source.metric
        )
        far.append(np.fmin(gaps, line[:, 0], out=gaps).argmax())
    return np.sort(list(dict.fromkeys([*far, *drawn]))[:count])


def _scale_sparse(source: Source, count: int) -> tuple[Solution, Floats] | None:
    if source.space is None or source.metric != Metric():
        return None
    solution = scale_sparse_rows(source.space.data, count)
    return solution and (solution, solution.projection(source.space.data))


def _scale_distances(source: Source, rows: Indexes, count: int) -> tuple[Solution, Floats]:
    require_room(len(rows), 8)
    solution = scale_pairs(gather_pairs(replace(source, tile=partial(_known, source)), rows), count)
    if len(rows) == source.size:
        return solution, np.ascontiguousarray(solution.coordinates * solution.projection.unit)
    return solution, _project_distances(source, rows, solution.projection)


def _known(source: Source, rows: Indexes, columns: Indexes) -> Floats:
    tile = source.tile(rows, columns)
    if source.metric.name == "precomputed" and np.isnan(tile.max()):
        at, to = first_cell(np.isnan(tile))
        raise ValueError(
            f"The distance at {describe_pair(rows[at], columns[to], source.names)} is unknown "
            "(NaN), and classical scaling needs it. Fill it in, or use metric MDS, which does not"
        )
    return tile


def _project_distances(source: Source, columns: Indexes, projection: Projection) -> Floats:
    shape = source.size, projection.axes.shape[1]
    return map_rows(
        lambda rows: projection(_known(source, rows, columns)), shape, len(columns), source.metric
    )
